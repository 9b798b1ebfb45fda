package catalog

import (
	"errors"
	"fmt"
	"net/netip"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

func startShop(t *testing.T) *running {
	return start(t, Options{Definitions: []byte(sample(t, "rabbitmq-4.2-http"))})
}

func TestWhoMayLogIn(t *testing.T) {
	r := startShop(t)
	must(t, errorOf(r.PutUser(definitions.User{Name: auth.GuestUser, Password: "changed"})))
	for _, c := range []struct {
		user, password string
		local          bool
		want           error
	}{
		{"ann", "ann-secret", false, nil},
		{"ann", "wrong", true, auth.ErrBadLogin},
		{"nobody", "", true, auth.ErrBadLogin},
		{"robot", "", true, auth.ErrBadLogin},
		{"guest", "changed", true, nil},
		{"guest", "guest", true, auth.ErrBadLogin},
		{"guest", "changed", false, auth.ErrRemoteGuest},
		{"guest", "wrong", false, auth.ErrRemoteGuest},
	} {
		if account, err := r.Login(t.Context(), c.user, c.password, netip.Addr{}, c.local); !errors.Is(err, c.want) || (account == nil) == (err == nil) {
			t.Errorf("%+v: got %v, %v", c, account, err)
		}
	}
	for user, want := range map[string]error{"robot": nil, "nobody": auth.ErrBadLogin, "guest": auth.ErrRemoteGuest} {
		if _, err := r.LoginExternal(user, false); !errors.Is(err, want) {
			t.Errorf("%s by certificate: got %v", user, err)
		}
	}
}

func TestAChangeIsInForceBeforeItIsAnnounced(t *testing.T) {
	r := startShop(t)
	ann := r.mustLogIn("ann", "ann-secret")
	var seen []string
	r.OnAccessChange(func() {
		connections, _ := ann.Limits()
		seen = append(seen, fmt.Sprint(ann.May("shop", auth.Read, "orders"), ann.LimitsTopics("shop", "events"), connections, ann.Deleted()))
	})
	must(t, errorOf(r.PutPermission(definitions.Permission{User: "ann", VHost: "shop"})))
	must(t, r.DeleteTopicPermissions("ann", "shop", ""))
	must(t, r.ClearUserLimit("ann", auth.MaxConnections))
	must(t, r.SetClusterName("nobody's rights"))
	must(t, r.DeleteUser("ann"))
	wantEqual(t, "announcements", seen, []string{"false true 5 false", "false false 5 false", "false false -1 false", "false false -1 true"})
}

func TestNamesakesInheritNothing(t *testing.T) {
	for _, remake := range []func(r *running) error{
		func(r *running) error {
			return errors.Join(r.DeleteUser("ann"), errorOf(r.PutUser(definitions.User{Name: "ann"})))
		},
		func(r *running) error {
			err := errors.Join(r.DeleteVHost("shop"), errorOf(r.PutVHost("shop", nil, "robot")))
			wantEqual(t, "parameters", len(r.Parameters()), 0)
			return errors.Join(err, errorOf(r.Permission("robot", "shop")))
		},
	} {
		r := startShop(t)
		must(t, remake(r))
		for _, r := range []*running{r, r.afterPowerCut(Options{})} {
			if ann, err := r.LoginExternal("ann", false); err != nil || ann.MayEnter("shop") || ann.LimitsTopics("shop", "events") {
				t.Errorf("ann has kept a permission: %v", err)
			}
		}
	}
}

func TestARefusedDeletionKeepsPermissions(t *testing.T) {
	r := startShop(t)
	must(t, errorOf(r.PutVHost("shop", func(m *vhost.Metadata) { m.Protected = true }, "robot")))
	before := r.export("")
	wantRefusal(t, r.DeleteVHost("shop"), wire.PreconditionFailed, "protected")
	wantEqual(t, "definitions", r.export(""), before)
	wantRefusal(t, errorOf(r.Permission("robot", "shop")), wire.NotFound, "robot")
}

func TestLimitsAndOperatorPoliciesAreParameters(t *testing.T) {
	r := start(t, Options{})
	for _, p := range []definitions.Parameter{
		{VHost: "/", Component: definitions.LimitsComponent, Name: "limits", Value: []byte(`{"max-queues":1}`)},
		{VHost: "/", Component: definitions.OperatorPolicyComponent, Name: "cap",
			Value: []byte(`{"pattern":"a","apply-to":"queues","definition":{"expires":1000},"priority":1}`)},
	} {
		for _, isNew := range []bool{true, false} {
			created, err := r.PutParameter(p)
			must(t, err)
			wantEqual(t, "created", created, isNew)
		}
		wantEqual(t, "parameters", r.Parameters(), []definitions.Parameter{p})
		must(t, r.DeleteParameter(p.VHost, p.Component, p.Name))
		wantRefusal(t, r.DeleteParameter(p.VHost, p.Component, p.Name), wire.NotFound, p.Name)
	}
	wantRefusal(t, errorOf(r.PutParameter(definitions.Parameter{VHost: "/", Component: "shovel", Name: "s", Value: []byte("{}")})),
		wire.PreconditionFailed, "not supported")
	wantRefusal(t, r.SetVHostLimit("missing", vhost.MaxQueues, 1), wire.NotFound, "missing")
}

func TestWhatUsersStoreIsBounded(t *testing.T) {
	r := start(t, Options{})
	put := func(name string, size int) error {
		return errorOf(r.PutGlobalParameter(definitions.GlobalParameter{Name: name, Value: encode(strings.Repeat("x", size))}))
	}
	wantRefusal(t, put(strings.Repeat("n", 256), 1), wire.PreconditionFailed, "255 bytes")
	wantRefusal(t, put("\xff", 1), wire.PreconditionFailed, "UTF-8")
	wantRefusal(t, put("large", maxEntryBytes), wire.PreconditionFailed, "1 MiB")
	const size = 1000
	must(t, put("0", size))
	r.globals.bytes = maxTableBytes - size/2 // as if many more were there
	wantRefusal(t, put("last", size), wire.PreconditionFailed, "global parameters would take more than the limit of 16 MiB")
	must(t, errorOf(r.PutUser(definitions.User{Name: "ann"})))
	must(t, r.DeleteGlobalParameter("0"))
	must(t, put("last", size))
}

func TestStoredForm(t *testing.T) {
	r := startShop(t)
	stored := map[string]string{}
	must(t, r.vhosts.Store().Definitions(func(d store.Definition, damage error) error {
		stored[string(d.Name)] = string(d.Value)
		return damage
	}))
	for name, want := range map[string]string{
		"g\x00\x00\x00\x05owner":         `{"name":"owner","value":{"team":"shop"}}`,
		"i\x00\x00\x00\x00":              `{"administrator":""}`,
		"p\x05guest\x01/\x00\x00":        `{"user":"guest","vhost":"/","configure":".*","write":".*","read":".*"}`,
		"t\x03ann\x04shop\x00\x06events": `{"user":"ann","vhost":"shop","exchange":"events","write":"^{username}\\.","read":""}`,
		"u\x05robot\x00\x00\x00":         `{"name":"robot","password_hash":"","hashing_algorithm":"rabbit_password_hashing_sha256","tags":[],"limits":{}}`,
	} {
		wantEqual(t, fmt.Sprintf("%q", name), stored[name], want)
	}
}

func TestADamagedUserIsRefusedAndSalvaged(t *testing.T) {
	r := startShop(t)
	s := r.vhosts.Store()
	must(t, s.Wait(s.Apply(store.Definition{Name: userKey("ann").encode(), Value: []byte(`{"password_hash": 54321}`)})))
	const finding = `user "ann" cannot be loaded: it is not the JSON that was stored`
	if _, err := tryStart(t, r.synced(), Options{}); !errors.Is(err, store.ErrDamaged) || !strings.Contains(err.Error(), finding) {
		t.Fatalf("got %v", err)
	}

	disk := r.synced()
	var findings []string
	e, err := store.Examine(store.ExamineOptions{Dir: dataDir, FS: disk, SalvageDir: "salvaged", Found: func(f string) { findings = append(findings, f) }})
	must(t, err)
	must(t, errorOf(Examine(e)))
	wantEqual(t, "the first finding", findings[0], finding)
	salvaged := vfs.NewCrashableMem()
	must(t, errorOf(vfs.Clone(disk, salvaged, "salvaged", dataDir)))
	r, err = tryStart(t, salvaged, Options{})
	must(t, err)
	wantEqual(t, "names", r.names(), "guest robot / shop")
	wantEqual(t, "permissions", []int{len(r.Permissions()), len(r.TopicPermissions())}, []int{2, 0})
}
