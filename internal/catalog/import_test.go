package catalog

import (
	"encoding/json/v2"
	"fmt"
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// RabbitMQ exported the 4.2 files. The others were written in the forms that their
// brokers use.
func TestExportsOfOtherBrokersImport(t *testing.T) {
	shovel, locator, nearby, size := `"shovel" parameter "away"`, `["queue-leader-locator"]`, `exchange "nearby"`, "x-quorum-initial-group-size"
	for name, want := range map[string]struct {
		queues, exchanges, bindings int
		named                       []string
	}{
		"rabbitmq-4.2-http":  {3, 3, 4, []string{shovel, locator, nearby, size}},
		"rabbitmq-4.2-ctl":   {3, 2, 3, []string{shovel, locator, nearby, size, `lacks exchange "inner"`}},
		"rabbitmq-4.2-vhost": {3, 3, 4, []string{shovel, locator, nearby, size}},
		"rabbitmq-3-written": {2, 0, 0, []string{`password of user "bob"`, `["ha-mode"]`, `"x-random"`, `"amq.gen-gone"`}},
		"lavinmq-written":    {1, 1, 1, []string{`queue "mqtt.phone"`}},
	} {
		t.Run(name, func(t *testing.T) {
			r := start(t, Options{})
			named := r.mustImport(sample(t, name), "")
			if len(named) != len(want.named) {
				t.Fatalf("named %q, want %q", named, want.named)
			}
			for i, part := range want.named {
				if !strings.Contains(named[i], part) || strings.Contains(named[i], "secret") {
					t.Errorf("named %q, want %s", named[i], part)
				}
			}
			shop, err := r.vhosts.Get("shop")
			must(t, err)
			got := shop.Export()
			wantEqual(t, "counts", []int{len(got.Queues), len(got.Exchanges), len(got.Bindings)}, []int{want.queues, want.exchanges, want.bindings})
			wantEqual(t, "limits", shop.Metadata().Limits, map[string]int64{vhost.MaxQueues: 50})
			wantEqual(t, "operator policies", shop.Policies(true), []vhost.Policy{
				{Name: "cap", Pattern: ".*", ApplyTo: "queues", Definition: wire.Table{"message-ttl": int64(60000)}, Operator: true},
			})
			orders, err := shop.Queue("orders")
			must(t, err)
			wantEqual(t, "type of orders", orders.Report().Type, "quorum")
			if !strings.HasSuffix(name, "vhost") {
				if ann := r.mustLogIn("ann", "ann-secret"); !ann.HasTag(auth.Monitoring) || !ann.May("shop", auth.Read, "orders") {
					t.Error("ann lacks her rights")
				}
			}

			exported := r.export("")
			wantEqual(t, "after a power cut", r.afterPowerCut(Options{}).export(""), exported)
			r.mustImport(exported, "")
			r.mustImport(sample(t, name), "")
			wantEqual(t, "after importing again", r.export(""), exported)
			wantEqual(t, "in another broker", start(t, Options{Definitions: []byte(exported)}).export(""), exported)
		})
	}
}

func TestOneVHostImportsIntoAnother(t *testing.T) {
	r := start(t, Options{})
	r.mustImport(sample(t, "rabbitmq-4.2-http"), "")
	must(t, errorOf(r.PutVHost("copy", nil, "")))
	r.mustImport(r.export("shop"), "copy")
	wantEqual(t, "the copy", r.export("copy"), strings.Replace(r.export("shop"), `_name": "shop"`, `_name": "copy"`, 1))

	named := r.mustImport(`{"users": [{"name": "eve"}], "queues": [{"name": "q", "vhost": "elsewhere"}]}`, "copy")
	if wantEqual(t, "names", r.names(), "ann guest robot / copy shop"); len(named) != 1 {
		t.Errorf("named %q", named)
	}
	wantRefusal(t, errorOf(r.Import([]byte(`{"queues": [{"name": "q", "vhost": "a"}, {"name": "q", "vhost": "b"}]}`), "copy")),
		wire.PreconditionFailed, "cannot be imported into one")
	wantRefusal(t, errorOf(r.Import([]byte(`{}`), "missing")), wire.NotFound, "missing")
}

func TestARefusedImportChangesNothing(t *testing.T) {
	r := start(t, Options{})
	r.mustImport(sample(t, "rabbitmq-4.2-http"), "")
	before, ann := r.export(""), r.mustLogIn("ann", "ann-secret")
	sound := map[string]string{
		"users":             `{"name": "ann", "tags": "administrator"}, {"name": "new"}`,
		"vhosts":            `{"name": "new"}, {"name": "shop", "description": "changed"}`,
		"permissions":       `{"user": "ann", "vhost": "new", "configure": "", "write": "", "read": ""}`,
		"global_parameters": `{"name": "new", "value": 1}`,
		"parameters":        `{"vhost": "new", "component": "shovel", "name": "new", "value": {}}`,
		"policies":          `{"vhost": "shop", "name": "short", "pattern": "", "definition": {"max-length": 1}}`,
		"exchanges":         `{"vhost": "/", "name": "new", "type": "fanout"}`,
		"queues":            `{"vhost": "/", "name": "new"}`,
		"bindings":          `{"vhost": "shop", "source": "events", "destination": "orders", "destination_type": "queue"}`,
	}
	for _, c := range []struct{ section, entry, want string }{
		{"users", `{"name": ""}`, "the name is empty"},
		{"users", `{"name": "u", "password_hash": "secret!"}`, "not base64"},
		{"users", `{"name": "u", "password": "secret", "password_hash": "secret"}`, "not both"},
		{"users", `{"name": "u", "limits": {"max-queues": 1}}`, "unknown limit"},
		{"vhosts", `{"name": "z", "default_queue_type": "lazy"}`, "lazy"},
		{"permissions", `{"user": "nobody", "vhost": "/", "configure": "", "write": "", "read": ""}`, "no such user"},
		{"permissions", `{"user": "ann", "vhost": "nowhere", "configure": "", "write": "", "read": ""}`, "no such vhost"},
		{"permissions", `{"user": "ann", "vhost": "/", "configure": "", "write": "(", "read": ""}`, "write: pattern '('"},
		{"global_parameters", `{"name": "cluster_name", "value": 1}`, "must be a string"},
		{"parameters", `{"vhost": "/", "component": "operator_policy", "name": "p", "value": {"definition": {"expires": 1}}}`, "must have a pattern"},
		{"policies", `{"vhost": "shop", "name": "p", "pattern": "", "definition": {"max-length": "many"}}`, "max-length"},
		{"exchanges", `{"vhost": "shop", "name": "x", "type": "topik"}`, "topik"},
		{"queues", `{"vhost": "shop", "name": "orders", "arguments": {"x-queue-type": "classic"}}`, "inequivalent"},
		{"queues", `{"name": "q"}`, "names no vhost"},
		{"queues", `{"vhost": "shpo", "name": "q"}`, "no such vhost"},
		{"queues", `{"vhost": "shop", "name": "` + strings.Repeat("q", 256) + `"}`, "255"},
		{"bindings", `{"vhost": "shop", "source": "events", "destination": "odrers", "destination_type": "queue"}`, `no queue "odrers"`},
		{"bindings", `{"vhost": "shop", "source": "events", "destination": "orders", "destination_type": "stream"}`, "queue or exchange"},
		{"bindings", `{"vhost": "shop", "source": "events", "destination": "orders", "destination_type": "queue", "routing_key": "` + strings.Repeat("k", 256) + `"}`, "255"},
		{"bindings", `{"vhost": "shop", "source": "spread", "destination": "urgent", "destination_type": "queue", "routing_key": "heavy"}`, "heavy"},
	} {
		var sections []string
		for name, entries := range sound {
			if name == c.section {
				entries += "," + c.entry
			}
			sections = append(sections, fmt.Sprintf("%q: [%s]", name, entries))
		}
		_, err := r.Import([]byte("{"+strings.Join(sections, ",")+"}"), "")
		if wantRefusal(t, err, wire.PreconditionFailed, c.want); strings.Contains(fmt.Sprint(err), "secret") {
			t.Errorf("the refusal quotes a secret: %v", err)
		}
		wantEqual(t, "after "+c.entry, r.export(""), before)
	}
	must(t, r.SetClusterName("shops")) // a commit after all that
	wantEqual(t, "on disk", r.afterPowerCut(Options{}).export(""), before)
	wantEqual(t, "ann's tags", ann.Tags(), []string{auth.Management, auth.Monitoring})
}

func TestAPlainPasswordImportsOnce(t *testing.T) {
	o := Options{Definitions: []byte(`{"users": [{"name": "ann", "password": "ann-secret"}]}`)}
	r := start(t, o)
	exported := r.export("")
	if strings.Contains(exported, "ann-secret") || !strings.Contains(exported, auth.Argon2id) {
		t.Errorf("exported %s", exported)
	}
	wantEqual(t, "after the next start", r.afterPowerCut(o).export(""), exported)
	start(t, Options{Definitions: []byte(exported)}).mustLogIn("ann", "ann-secret")
}

func largeFile(t testing.TB, queues int) string {
	f := definitions.File{Users: []definitions.User{{Name: "ann"}}, VHosts: []definitions.VHost{{Name: "a"}, {Name: "b"}}}
	for i := range queues {
		q := definitions.Queue{Name: fmt.Sprint("q", i), VHost: f.VHosts[i%2].Name, Durable: true}
		f.Queues = append(f.Queues, q)
		for key := range 10 {
			f.Bindings = append(f.Bindings, definitions.Binding{
				Source: "amq.topic", VHost: q.VHost, Destination: q.Name, DestinationType: definitions.ToQueue, RoutingKey: fmt.Sprintf("%d.%d.*", key, i),
			})
		}
	}
	text, err := json.Marshal(f)
	must(t, err)
	return string(text)
}

func TestAPowerCutLeavesAllOfAnImportOrNone(t *testing.T) {
	var (
		mu        sync.Mutex
		importing bool
		copies    []*vfs.MemFS
	)
	disk, random := vfs.NewCrashableMem(), rand.New(rand.NewPCG(1, 2))
	r, err := tryStart(t, errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
		mu.Lock()
		defer mu.Unlock()
		if importing && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			copies = append(copies, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: 90, RNG: random}))
		}
		return nil
	})), Options{})
	must(t, err)
	watch := func(on bool) {
		mu.Lock()
		defer mu.Unlock()
		importing = on
	}
	before := r.export("")
	watch(true)
	r.mustImport(largeFile(t, 50), "")
	watch(false)
	outcomes := map[string]bool{}
	for _, left := range append(copies, disk.CrashClone(vfs.CrashCloneCfg{})) {
		survivor, err := tryStart(t, left, Options{})
		must(t, err)
		outcomes[survivor.export("")] = true
	}
	wantEqual(t, "what power cuts leave", outcomes, map[string]bool{before: true, r.export(""): true})
}

func BenchmarkImport(b *testing.B) {
	for _, queues := range []int{1000, 10000} {
		b.Run(fmt.Sprint(queues, "-queues"), func(b *testing.B) {
			text := largeFile(b, queues)
			for b.Loop() {
				start(b, Options{}).mustImport(text, "")
			}
		})
	}
}

func TestNamesThatAreNotTextComeBackFromAnExport(t *testing.T) {
	r := start(t, Options{})
	want := vhost.Definitions{
		Name:      vhost.DefaultName,
		Exchanges: []vhost.ExchangeSpec{{Name: "x\xff", Type: "direct", Durable: true}},
		Queues:    []vhost.QueueSpec{{Name: "q\xff", Durable: true, Arguments: wire.Table{"\xfe": "\xfd"}}},
		Bindings:  []vhost.BindingSpec{{Source: "x\xff", Destination: "q\xff", Key: "\xff", Arguments: wire.Table{}}},
	}
	must(t, r.vhosts.Import([]vhost.Definitions{want}))
	other := start(t, Options{})
	other.mustImport(r.export(""), "")
	got := other.vhosts.All()[0].Export()
	wantEqual(t, "queues", got.Queues, want.Queues)
	wantEqual(t, "bindings", got.Bindings, want.Bindings)
}

func TestFileThatCannotBeDefinitionsIsRefused(t *testing.T) {
	r := start(t, Options{})
	wantRefusal(t, errorOf(r.Import([]byte(`{"error": "not_authorized", "reason": "no"}`), "")), wire.PreconditionFailed, "holds no definitions")
	huge := `{"queues": [{"name": "q", "vhost": "/", "arguments": {"a": "` + strings.Repeat("x", 2<<20) + `"}}]}`
	wantRefusal(t, errorOf(r.Import([]byte(huge), "")), wire.PreconditionFailed, "larger than the limit of 2 MiB")
}

func TestOwnExportAddsNoTwinOfABinding(t *testing.T) {
	r := start(t, Options{})
	must(t, r.vhosts.Import([]vhost.Definitions{{Name: vhost.DefaultName, Bindings: []vhost.BindingSpec{{
		Source: "amq.headers", Destination: "amq.fanout", ToExchange: true,
		Arguments: wire.Table{"at": wire.Timestamp(7), "price": wire.Decimal{Scale: 2, Value: 125}},
	}}}}))
	before := r.export("")
	r.mustImport(before, "")
	wantEqual(t, "export", r.export(""), before)
}
