package catalog

import (
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
)

func withAdmin(file string) Options {
	o := Options{AdminUser: "admin", AdminPassword: "first"}
	if file != "" {
		o.Definitions = []byte(file)
	}
	return o
}

func TestWhatANewDirectoryHas(t *testing.T) {
	const topology, users = `{"vhosts": [{"name": "shop"}]}`, `{"users": [{"name": "ann"}], "vhosts": [{"name": "shop"}]}`
	for _, c := range []struct {
		options     Options
		want        string
		permissions int
	}{
		{Options{}, "guest /", 1},
		{Options{Definitions: []byte(topology)}, "guest / shop", 2},
		{Options{Definitions: []byte(users)}, "ann shop", 0},
		{Options{Definitions: []byte(`{"users": [{"name": "ann"}], "queues": [{"name": "q", "vhost": "/"}]}`)}, "ann /", 0},
		{withAdmin(""), "admin /", 1},
		{withAdmin(sample(t, "rabbitmq-4.2-http")), "admin ann robot / shop", 3},
		{withAdmin(`{"users": [{"name": "admin", "password_hash": ""}]}`), "admin /", 1},
	} {
		r := start(t, c.options)
		wantEqual(t, "names", r.names(), c.want)
		wantEqual(t, "permissions of "+c.want, len(r.Permissions()), c.permissions)
		wantEqual(t, "after the next start", r.afterPowerCut(c.options).export(""), r.export(""))
		if c.options.AdminUser != "" && !r.mustLogIn("admin", "first").HasTag(auth.Administrator) {
			t.Errorf("%s: admin is no administrator", c.want)
		}
	}
}

func TestWhatIsDeletedStaysDeleted(t *testing.T) {
	for first, o := range map[string]Options{"guest": {}, "admin": withAdmin("")} {
		r := start(t, o)
		must(t, errorOf(r.PutUser(definitions.User{Name: "ann", Tags: definitions.Tags{auth.Administrator}})))
		must(t, r.DeleteUser(first))
		must(t, r.DeleteVHost("/"))
		wantEqual(t, "names", r.afterPowerCut(o).names(), "ann")
	}
}

func TestAFirstAdministratorReplacesGuestLater(t *testing.T) {
	r := startShop(t).afterPowerCut(withAdmin(""))
	wantEqual(t, "names", r.names(), "admin ann robot / shop")
	if !r.mustLogIn("admin", "first").May("shop", auth.Configure, "orders") {
		t.Error("admin lacks guest's rights")
	}
	if named := r.mustImport(sample(t, "rabbitmq-4.2-http"), ""); !strings.Contains(named[0], `"guest" was left out`) {
		t.Errorf("named %q", named)
	}

	must(t, errorOf(r.PutUser(definitions.User{Name: "admin", Password: "second", Tags: definitions.Tags{auth.Administrator}})))
	r = r.afterPowerCut(withAdmin(""))
	r.mustLogIn("admin", "second")
	rescued := r.afterPowerCut(Options{AdminUser: "rescue", AdminPassword: "x"})
	wantEqual(t, "names", rescued.names(), "admin ann rescue robot / shop")
	rescued.afterPowerCut(withAdmin("")).mustLogIn("admin", "second")
	must(t, r.DeleteUser("admin"))
	r.afterPowerCut(withAdmin("")).mustLogIn("admin", "first")
}

func TestAFailedStartLeavesTheDirectoryNew(t *testing.T) {
	disk := vfs.NewCrashableMem()
	_, err := tryStart(t, disk, Options{Definitions: []byte(`{"exchanges": [{"name": "x", "vhost": "/", "type": "topik"}]}`)})
	if err == nil || !strings.Contains(err.Error(), "the definitions file cannot be imported") {
		t.Fatalf("got %v", err)
	}
	r, err := tryStart(t, disk, Options{Definitions: []byte(`{"users": [{"name": "ann"}]}`)})
	must(t, err)
	wantEqual(t, "names", r.names(), "ann /")
}
