package access

import (
	"encoding/base64"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

// logsIn tries both protocols, which must agree.
func (s *server) logsIn(t *testing.T, as login, vhost string) bool {
	t.Helper()
	status, _ := s.request(t, as, "GET /api/whoami", "")
	conn, err := s.dial(as, vhost)
	if err == nil {
		must(t, conn.Close())
	}
	if succeeded(status) != (err == nil) {
		t.Errorf("%s: HTTP says %d and AMQP says %v", as.user, status, err)
	}
	return err == nil
}

func TestARefusalDoesNotTellWhichUsersExist(t *testing.T) {
	s := embed(t, config.Ephemeral()).stock(t)
	answers := map[string]bool{}
	for _, as := range []login{{member.name, "wrong"}, {member.name, ""}, {"nobody", "wrong"}} {
		status, answer := s.request(t, as, "GET /api/whoami", "")
		_, err := s.dial(as, shop)
		wantCode(t, as.user, err, amqp.AccessRefused)
		answers[fmt.Sprint(status, answer, err)] = true
	}
	if len(answers) != 1 {
		t.Errorf("the answers differ: %v", answers)
	}
}

func TestGuestAndOtherSitesOverHTTP(t *testing.T) {
	s := embed(t, config.Ephemeral()).stock(t)
	for _, c := range []struct {
		header, value  string
		guest, another int
	}{
		{"Host", "localhost", http.StatusOK, http.StatusOK},
		{"Origin", s.api, http.StatusOK, http.StatusOK},
		{"Host", "broker.example", http.StatusUnauthorized, http.StatusOK},
		{"Host", "localhost.example", http.StatusUnauthorized, http.StatusOK},
		{"X-Forwarded-For", "127.0.0.1", http.StatusUnauthorized, http.StatusOK},
		{"Forwarded", "for=192.0.2.1", http.StatusUnauthorized, http.StatusOK},
		{"Origin", "https://site.example", http.StatusForbidden, http.StatusForbidden},
		{"Sec-Fetch-Site", "same-site", http.StatusForbidden, http.StatusForbidden},
	} {
		for as, want := range map[login]int{guest: c.guest, administrator.login(): c.another} {
			if got, _ := s.request(t, as, "GET /api/users", "", c.header, c.value); got != want {
				t.Errorf("%s with %s: %s: got %d, want %d", as.user, c.header, c.value, got, want)
			}
		}
	}
}

func TestUsersOutliveARestartAndAPowerCut(t *testing.T) {
	disk := vfs.NewCrashableMem()
	s := embed(t, config.Ephemeral(), broker.WithFS(disk)).stock(t)
	s.operate(t, "PUT /api/users/member", `{"tags": "management", "password": "changed"}`)
	s.operator = administrator.login()
	s.operate(t, "DELETE /api/users/guest", "")
	want := s.operate(t, "GET /api/definitions", "")
	synced := disk.CrashClone(vfs.CrashCloneCfg{})
	must(t, s.embedded.Close())
	for name, disk := range map[string]*vfs.MemFS{"restart": disk, "power cut": synced} {
		next := embed(t, config.Ephemeral(), broker.WithFS(disk))
		next.operator = s.operator
		if got := next.operate(t, "GET /api/definitions", ""); got != want {
			t.Errorf("after a %s:\n got %s\nwant %s", name, got, want)
		}
		if !next.logsIn(t, login{member.name, "changed"}, shop) || next.logsIn(t, member.login(), shop) || next.logsIn(t, guest, "/") {
			t.Errorf("after a %s the wrong passwords work", name)
		}
	}
}

func TestAFirstAdministratorLeavesNoGuestAndNoSecretInTheLog(t *testing.T) {
	const secret = "hunter2"
	cfg := config.Ephemeral()
	cfg.AdminUser, cfg.AdminPassword = "admin", secret+"-first"
	cfg.LoadDefinitions = filepath.Join(t.TempDir(), "definitions.json")
	must(t, os.WriteFile(cfg.LoadDefinitions, []byte(`{
		"users": [{"name": "ann", "password": "hunter2-ann", "tags": "management"}, {"name": "guest", "password_hash": "`+fastHash("guest")+`"}],
		"permissions": [{"user": "ann", "vhost": "/", "configure": "", "write": "", "read": ""}],
		"parameters": [{"vhost": "/", "component": "shovel", "name": "s", "value": {"src-uri": "amqp://ann:hunter2@broker.example"}}]
	}`), 0o600))
	core, log := observer.New(zap.DebugLevel)
	s := embed(t, cfg, broker.WithLogger(zap.New(core)))
	s.operator = login{"admin", secret + "-first"}
	for as, want := range map[login]bool{
		s.operator: true, {"ann", secret + "-ann"}: true, guest: false, {"ann", secret}: false, {secret, "ann"}: false,
	} {
		if s.logsIn(t, as, "/") != want {
			t.Errorf("%s logs in: %v", as.user, !want)
		}
	}
	var answers []string
	for _, body := range []string{
		`{"tags": "", "password": "hunter2"}`, `{"tags": "", "password": hunter2}`, `{"tags": "", "password": ["hunter2"]}`,
		`{"tags": "", "password_hash": "hunter2!"}`, `{"tags": "", "password_hash": "` + fastHash(secret) + `"}`,
	} {
		_, byPut := s.request(t, s.operator, "PUT /api/users/bob", body)
		_, byImport := s.request(t, s.operator, "POST /api/definitions", `{"users": [{"name": "bob", `+body[1:]+`]}`)
		answers = append(answers, byPut, byImport)
	}
	conn, err := s.dial(s.operator, "/")
	must(t, err)
	must(t, conn.UpdateSecret(secret, "renewal"))
	must(t, conn.Close())
	must(t, s.embedded.Close())

	if log.FilterMessageSnippet("first administrator").Len() != 1 {
		t.Error("the log does not mention the first administrator")
	}
	for _, entry := range log.All() {
		answers = append(answers, fmt.Sprint(entry.Message, entry.ContextMap()))
	}
	for _, text := range answers {
		for _, form := range []string{secret, fastHash(secret), base64.StdEncoding.EncodeToString([]byte("admin:" + secret))[:16]} {
			if strings.Contains(text, form) {
				t.Errorf("a secret is in %s", text)
			}
		}
	}
}
