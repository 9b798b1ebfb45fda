package catalog

import (
	"encoding/json/jsontext"
	"encoding/json/v2"
	"errors"
	"net/netip"
	"os"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/google/go-cmp/cmp"
	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const dataDir = "data"

// running is a catalog on a disk whose power can be cut.
type running struct {
	*Catalog
	t    testing.TB
	disk vfs.FS
}

func start(t testing.TB, o Options) *running {
	t.Helper()
	r, err := tryStart(t, vfs.NewCrashableMem(), o)
	must(t, err)
	return r
}

func tryStart(t testing.TB, disk vfs.FS, o Options) (*running, error) {
	s, err := store.Load(store.Options{Dir: dataDir, FS: disk, Logger: zap.NewNop(), TransientBytes: 1 << 20})
	must(t, err)
	o.TopologyBytes = 1 << 30
	c, err := Open(s, o)
	if err != nil {
		return nil, errors.Join(err, s.Close())
	}
	t.Cleanup(func() {
		c.Close()
		must(t, s.Close())
	})
	return &running{c, t, disk}, nil
}

func (r *running) synced() *vfs.MemFS { return r.disk.(*vfs.MemFS).CrashClone(vfs.CrashCloneCfg{}) }

// afterPowerCut starts another catalog on what is synced.
func (r *running) afterPowerCut(o Options) *running {
	r.t.Helper()
	next, err := tryStart(r.t, r.synced(), o)
	must(r.t, err)
	return next
}

func (r *running) mustImport(text, into string) []string {
	r.t.Helper()
	unsupported, err := r.Import([]byte(text), into)
	must(r.t, err)
	return unsupported
}

func (r *running) export(vhost string) string {
	r.t.Helper()
	file, err := r.Export(vhost)
	must(r.t, err)
	text, err := json.Marshal(file, json.Deterministic(true), jsontext.Multiline(true))
	must(r.t, err)
	return string(text)
}

func (r *running) login(user, password string) (*auth.Account, error) {
	return r.Login(r.t.Context(), user, password, netip.IPv6Loopback(), true)
}

func (r *running) mustLogIn(user, password string) *auth.Account {
	r.t.Helper()
	account, err := r.login(user, password)
	must(r.t, err)
	return account
}

// names lists the users, and then the vhosts.
func (r *running) names() string {
	var names []string
	for _, u := range r.Users() {
		names = append(names, u.Name)
	}
	for _, v := range r.vhosts.All() {
		names = append(names, v.Name())
	}
	return strings.Join(names, " ")
}

func sample(t testing.TB, name string) string {
	text, err := os.ReadFile("testdata/" + name + ".json")
	must(t, err)
	return string(text)
}

func errorOf[T any](_ T, err error) error { return err }

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func wantEqual[T any](t testing.TB, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Errorf("%s (-want +got):\n%s", what, diff)
	}
}

func wantRefusal(t testing.TB, err error, code wire.ReplyCode, text string) {
	t.Helper()
	if refusal, ok := errors.AsType[*wire.Error](err); !ok || refusal.Code != code || !strings.Contains(refusal.Reason, text) {
		t.Errorf("got %v, want %s with %q", err, code, text)
	}
}
