package tls_test

import (
	"crypto/tls"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
)

func TestRenewalBehindASymbolicLink(t *testing.T) {
	w := newWorld(t)
	live := filepath.Join(t.TempDir(), "live")
	swapIn := func(name string) {
		dir, h := t.TempDir(), issue(t, w.authority, name, time.Hour)
		w.write(filepath.Join(dir, "both.pem"), "\ufeff"+strings.ReplaceAll(h.certPEM+h.keyPEM, "\n", "\r\n"))
		must(t, os.Symlink(dir, live+".new"))
		must(t, os.Rename(live+".new", live))
	}
	swapIn("first")
	w.cfg.TLSCert, w.cfg.TLSKey = filepath.Join(live, "both.pem"), ""
	conn, err := w.start().dial(w.client(nil))
	must(t, err)

	swapIn("second")
	eventually(t, "both listeners show the new certificate", func() bool {
		return w.shown(w.broker.AMQPSAddr()) == "second" && w.shown(w.broker.HTTPSAddr()) == "second"
	})
	must(t, errorOf(conn.Channel()))
}

func TestUnsoundFilesKeepTheOldOnes(t *testing.T) {
	w := newWorld(t).start()
	next, expired := issue(t, w.authority, "second", time.Hour), issue(t, w.authority, "expired", -time.Hour)
	for cause, files := range map[string]holder{
		"does not match":     {certPEM: next.certPEM, keyPEM: expired.keyPEM},
		"cut short":          {certPEM: next.certPEM + w.authority.certPEM[:100], keyPEM: next.keyPEM},
		"no -----BEGIN":      {keyPEM: next.keyPEM},
		"no private key":     {certPEM: next.certPEM},
		"passphrase":         {certPEM: next.certPEM, keyPEM: strings.ReplaceAll(next.keyPEM, "PRIVATE", "ENCRYPTED PRIVATE")},
		"want PEM":           {certPEM: string(next.Leaf.Raw), keyPEM: next.keyPEM},
		"certificate expire": *expired,
	} {
		w.install(&files)
		wantError(t, w.broker.ReloadCertificates(), cause)
		w.awaitLog(cause)
		if shown := w.shown(w.broker.AMQPSAddr()); shown != "first" {
			t.Fatalf("after %q the broker shows %q", cause, shown)
		}
		if files.Leaf == nil {
			wantError(t, errorOf(broker.Start(w.cfg)), cause)
		}
	}

	// A fault in one setting does not hold up another.
	must(t, os.Remove(w.cfg.TLSClientCA))
	w.install(next)
	wantError(t, w.broker.ReloadCertificates(), "tls-client-ca")
	if shown := w.shown(w.broker.AMQPSAddr()); shown != "second" {
		t.Fatalf("the broker shows %q", shown)
	}
	must(t, errorOf(w.dial(w.client(issue(t, w.authority, "till", time.Hour)), new(amqp.ExternalAuth))))
}

func TestAReplacedAuthorityVouchesForNobody(t *testing.T) {
	w := newWorld(t).start()
	external, former := new(amqp.ExternalAuth), w.client(issue(t, w.authority, "till", time.Hour))
	former.ClientSessionCache = tls.NewLRUClientSessionCache(1)
	must(t, errorOf(w.dial(former, external)))
	resumed, err := w.dial(former, external)
	if must(t, err); !resumed.ConnectionState().DidResume {
		t.Fatal("the session was not resumed")
	}

	successor := issue(t, nil, "successor", time.Hour)
	w.write(w.cfg.TLSClientCA, successor.certPEM)
	must(t, w.broker.ReloadCertificates())
	wantError(t, errorOf(w.dial(former, external)), "")
	must(t, errorOf(w.dial(w.client(issue(t, successor, "till", time.Hour)), external)))
}
