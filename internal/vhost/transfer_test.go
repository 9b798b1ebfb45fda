package vhost_test

import (
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

func sample(name string) vhost.Definitions {
	return vhost.Definitions{
		Name: name,
		Edit: func(m *vhost.Metadata) {
			m.Description, m.Tags, m.DefaultQueueType, m.Limits[vhost.MaxQueues] = "sample", []string{"a"}, "quorum", 9
		},
		Policies:  []vhost.Policy{{Name: "p", ApplyTo: "streams", Definition: wire.Table{"max-length": int64(1), "ha-mode": "all"}}},
		Exchanges: []vhost.ExchangeSpec{{Name: "late", Type: "topic", Durable: true, Arguments: wire.Table{"x-delayed-exchange": true}}},
		Queues: []vhost.QueueSpec{
			{Name: "group", Durable: true, Arguments: wire.Table{"x-source-stream": "log"}},
			{Name: "log", Durable: true, Arguments: wire.Table{"x-queue-type": "stream"}},
			{Name: "work", Durable: true},
		},
		Bindings: []vhost.BindingSpec{{Source: "late", Destination: "work", Key: "#"}, {Source: "amq.topic", Destination: "late", ToExchange: true}},
	}
}

type snapshot struct {
	Metadata    vhost.Metadata
	Definitions vhost.Definitions
}

func (h *host) snapshot() (all []snapshot) {
	for _, v := range h.set.All() {
		all = append(all, snapshot{v.Metadata(), v.Export()})
	}
	return all
}

func (h *host) wantSnapshot(want []snapshot) {
	h.t.Helper()
	if diff := cmp.Diff(want, h.snapshot(), cmpopts.EquateEmpty(), cmpopts.IgnoreFields(vhost.Definitions{}, "Edit")); diff != "" {
		h.t.Error(diff)
	}
}

func TestImportOutlivesACrashAndRepeatsWithoutChange(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("older", nil)
	h.must(h.set.Import([]vhost.Definitions{sample("/"), sample("other")}))
	want := h.snapshot()
	if older, work := h.report("older").Type, h.report("work").Type; len(want) != 2 || older != "classic" || work != "quorum" {
		t.Errorf("%d vhosts, with types %s and %s", len(want), older, work)
	}
	h.cutPower()
	h.wantSnapshot(want)
	h.must(h.set.Import([]vhost.Definitions{sample("other"), h.Export()}))
	h.wantSnapshot(want)
	h.declare("older", nil)
}

func TestFailedImportChangesNothing(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.send("events", "a", "b")
	h.must(h.DeclareExchange(h.admin, vhost.ExchangeSpec{Name: "brief", Type: "fanout", Durable: true, AutoDelete: true}))
	want := h.snapshot()
	for _, fault := range []vhost.Definitions{
		{Name: "/", Bindings: []vhost.BindingSpec{{Source: "brief", Destination: "work"}, {Source: "missing", Destination: "work"}}},
		{Name: "/", Queues: []vhost.QueueSpec{{Name: "events", Durable: true}}},
		{Name: "other", Exchanges: []vhost.ExchangeSpec{{Name: "x", Type: "x-random"}}},
		{Name: "other", Policies: []vhost.Policy{{Name: "bad", Definition: wire.Table{"expires": "never"}}}},
		{Name: "other", Edit: func(m *vhost.Metadata) { m.DefaultQueueType = "lazy" }},
		{Name: ""},
	} {
		if h.set.Import([]vhost.Definitions{sample("/"), sample("other"), fault}) == nil {
			t.Fatalf("imported %+v", fault)
		}
		h.wantSnapshot(want)
	}
	h.send("events", "c")
	h.cutPower()
	h.wantSnapshot(want)
	h.wantBodies("events", "a", "b", "c")
}

func TestDeletedVHostComesBackEmpty(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.send("events", "kept")
	h.must(h.set.Import([]vhost.Definitions{sample("other")}))
	other, err := h.set.Get("other")
	h.must(err)
	_, err = other.Send(h.admin, letter("late", "k", "held", wire.Table{"x-delay": int64(1 << 30)}))
	h.must(err)

	protect := func(on bool) {
		_, err := h.set.Put("other", func(m *vhost.Metadata) { m.Protected = on })
		h.must(err)
	}
	protect(true)
	h.wantCode(h.set.Delete("other"), wire.PreconditionFailed)
	protect(false)
	h.must(h.set.Delete("other"))
	_, err = other.Send(h.admin, letter("", "work", "late", nil))
	h.wantCode(err, wire.NotFound)
	_, err = other.DeclareQueue(h.admin, vhost.QueueSpec{Name: "ghost", Durable: true})
	h.wantCode(err, wire.NotFound)

	want := append(h.snapshot(), snapshot{Definitions: vhost.Definitions{Name: "other"}})
	h.cutPower()
	if created, err := h.set.Put("other", nil); !created || err != nil {
		t.Fatalf("created %v, %v", created, err)
	}
	h.wantSnapshot(want)
	h.wantBodies("events", "kept")
}

func TestQueueLimitSparesRedeclares(t *testing.T) {
	h := newHost(t, wire.Table{})
	_, err := h.set.Put("/", func(m *vhost.Metadata) { m.Limits[vhost.MaxQueues] = 2 })
	h.must(err)
	h.declare("second", nil)
	h.declare("second", nil)
	_, err = h.DeclareQueue(h.admin, vhost.QueueSpec{Name: "third"})
	h.wantCode(err, wire.PreconditionFailed)
}

func TestGroupsStartTimeSurvivesAnExportAsText(t *testing.T) {
	h := newHost(t, wire.Table{})
	arguments := wire.Table{"x-source-stream": "events", "x-stream-offset": wire.Timestamp(86400)}
	h.declare("workers", arguments)
	exported := h.Export()
	if got := exported.Queues[1].Arguments["x-stream-offset"]; got != "1970-01-02T00:00:00Z" {
		t.Errorf("exported as %v", got)
	}
	_, err := h.DeleteQueue(h.admin, "workers", false, false)
	h.must(err)
	h.must(h.set.Import([]vhost.Definitions{exported, exported}))
	h.declare("workers", arguments)
}
