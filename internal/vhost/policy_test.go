package vhost_test

import (
	"testing"
	"time"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

func TestPolicyAppliesToWhatAQueueHoldsAndOutlivesACrash(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("work", nil)
	h.declare("dead", nil)
	h.send("work", "a", "b", "c")
	h.policy(vhost.Policy{Name: "cap", Pattern: "work", Definition: wire.Table{
		"max-length": int64(2), "dead-letter-exchange": "", "dead-letter-routing-key": "dead",
	}})
	h.wantBodies("dead", "a")

	h.cutPower()
	h.send("work", "d")
	h.wantBodies("dead", "a", "b")

	h.must(h.DeletePolicy("cap", false))
	h.send("work", "e")
	h.take("work", 1, vhost.DeadLetter)
	h.wantBodies("work", "d", "e")
	h.wantBodies("dead", "a", "b")
	h.wantCode(h.DeletePolicy("cap", false), wire.NotFound)

	h.policy(vhost.Policy{Name: "full", Pattern: "work", Definition: wire.Table{"max-length": int64(2), "overflow": "reject-publish"}})
	_, err := h.Send(h.admin, letter("", "work", "f", nil))
	h.wantCode(err, wire.PreconditionFailed)
	h.policy(vhost.Policy{Name: "old", Pattern: "work", Priority: 1, Definition: wire.Table{"message-ttl": int64(0)}})
	h.wantBodies("work")
}

func TestLowestLimitCountsInAQueue(t *testing.T) {
	for name, limits := range map[string][3]int64{"argument": {2, 3, 4}, "policy": {3, 2, 4}, "operator": {4, 3, 2}} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, wire.Table{})
			h.policy(vhost.Policy{Name: "p", Definition: wire.Table{"max-length": limits[1]}})
			h.policy(vhost.Policy{Name: "p", Operator: true, Definition: wire.Table{"max-length": limits[2]}})
			h.declare("work", wire.Table{"x-max-length": limits[0]})
			h.send("work", "a", "b", "c", "d", "e")
			h.wantBodies("work", "d", "e")
			if got := h.report("work").Definition["max-length"]; got != min(limits[1], limits[2]) {
				t.Errorf("the policies together give %v", got)
			}
		})
	}
}

func TestPolicyRaisesAStreamsRetention(t *testing.T) {
	h := newHost(t, wire.Table{"x-max-length-bytes": int64(2)})
	h.policy(vhost.Policy{Name: "more", ApplyTo: "streams", Definition: wire.Table{"max-length-bytes": int64(3)}})
	h.send("events", "a", "b", "c", "d")
	h.cutPower()
	h.wantBodies("events", "b", "c", "d")
	h.must(h.DeletePolicy("more", false))
	h.wantBodies("events", "c", "d")
	if r := h.report("events"); r.Ready != 2 || r.ReadyBytes != 2 || r.Stream.First != 2 || r.Stream.Next != 4 {
		t.Errorf("the stream is reported as %+v, %+v", r.Depth, r.Stream)
	}
}

func TestCatchAllQueuePolicyLeavesStreamsAlone(t *testing.T) {
	h := newHost(t, wire.Table{"x-max-length": int64(1000)})
	h.send("events", "a", "b")
	h.policy(vhost.Policy{Name: "all", Pattern: ".*", Priority: 9, Definition: wire.Table{"max-length": int64(1)}})
	h.policy(vhost.Policy{Name: "ages", Pattern: ".*", Definition: wire.Table{"max-age": "1h"}})
	h.declare("work", nil)
	if stream, queue := h.report("events").Policy, h.report("work").Policy; stream != "ages" || queue != "all" {
		t.Errorf("the stream follows %q and the queue %q", stream, queue)
	}
	h.wantBodies("events", "a", "b")
	h.policy(vhost.Policy{Name: "aimed", Pattern: "^events$", Priority: 1, Definition: wire.Table{"max-length": int64(1)}})
	h.wantBodies("events", "b")
}

func TestPolicyExpiresAQueueUnlessItIsDeletedFirst(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("idle", nil)
	h.declare("spared", nil)
	h.policy(vhost.Policy{Name: "p", Pattern: "spared", Definition: wire.Table{"expires": time.Hour.Milliseconds()}})
	h.policy(vhost.Policy{Name: "p", Pattern: "idle", Definition: wire.Table{"expires": int64(1)}})
	h.eventually("the queue expires", func() bool { return h.Traffic().QueuesDeleted == 1 })
	_, err := h.Queue("idle")
	if h.wantCode(err, wire.NotFound); h.report("spared").Policy != "" {
		t.Error("a queue follows a policy that no longer matches it")
	}
}

func TestPolicyGivesAnExchangeAnAlternateAndDelays(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("strays", nil)
	h.bind("amq.fanout", "strays", "")
	h.policy(vhost.Policy{Name: "p", Pattern: "^amq.direct$", Definition: wire.Table{"alternate-exchange": "amq.fanout", "delayed-message": true}})
	for _, m := range []struct {
		body  string
		delay int64
	}{{"later", 300}, {"now", 0}} {
		_, err := h.Send(h.admin, letter("amq.direct", "k", m.body, wire.Table{"x-delay": m.delay}))
		h.must(err)
	}
	// What is held comes out though the policy has stopped delaying, and after a crash.
	h.policy(vhost.Policy{Name: "p", Pattern: "^amq.direct$", Definition: wire.Table{"alternate-exchange": "amq.fanout"}})
	h.cutPower()
	h.eventually("the held message arrives", func() bool { return h.report("strays").Ready == 2 })

	h.must(h.DeletePolicy("p", false))
	if routed, err := h.Send(h.admin, letter("amq.direct", "k", "lost", wire.Table{"x-delay": int64(1)})); routed || err != nil {
		t.Errorf("routed without the policy: %v, %v", routed, err)
	}
}

func TestBadPolicyIsRefused(t *testing.T) {
	h := newHost(t, wire.Table{})
	good := wire.Table{"max-length": int64(1)}
	for _, p := range []vhost.Policy{
		{Name: "p"},
		{Definition: good},
		{Name: "p", Pattern: "(", Definition: good},
		{Name: "p", ApplyTo: "topics", Definition: good},
		{Name: "p", Definition: wire.Table{"max-size": int64(1)}},
		{Name: "p", Definition: wire.Table{"max-length": "1"}},
		{Name: "p", Definition: wire.Table{"max-length": nil}},
		{Name: "p", Definition: wire.Table{"message-ttl": int64(-1)}},
		{Name: "p", Definition: wire.Table{"max-age": "soon"}},
		{Name: "p", Definition: wire.Table{"overflow": "spill"}},
		{Name: "p", Definition: wire.Table{"alternate-exchange": true}},
		{Name: "p", Operator: true, Definition: wire.Table{"dead-letter-exchange": "x"}},
	} {
		_, err := h.PutPolicy(p)
		h.wantCode(err, wire.PreconditionFailed)
	}
	if left := h.Policies(false); len(left) > 0 {
		t.Errorf("kept %v", left)
	}
}

func TestOperatorPolicyDoesNotOverrideAClassicQueuesOverflow(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("work", wire.Table{"x-overflow": "reject-publish"})
	h.policy(vhost.Policy{Name: "p", Operator: true, Definition: wire.Table{"max-length": int64(1), "overflow": "drop-head"}})
	h.send("work", "a")
	_, err := h.Send(h.admin, letter("", "work", "b", nil))
	h.wantCode(err, wire.PreconditionFailed)
	h.wantBodies("work", "a")
}

func TestGroupTakesTheKeysThatSuitIt(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("workers", wire.Table{"x-source-stream": "events"})
	h.declare("dead", nil)
	h.policy(vhost.Policy{Name: "p", Pattern: "workers", Definition: wire.Table{
		"max-length": int64(1), "dead-letter-exchange": "", "dead-letter-routing-key": "dead",
	}})
	h.send("events", "a", "b", "c")
	h.take("workers", 1, vhost.DeadLetter)
	h.wantBodies("dead", "a")
	h.wantBodies("workers", "b", "c")
}

func TestSlowPatternNeverMeetsItsName(t *testing.T) {
	h := newHost(t, wire.Table{})
	slow := vhost.Policy{Name: "p", Pattern: `^(?!amq\.)(\w+-?)+$`, Definition: wire.Table{"max-length": int64(1)}}
	name := "orders-service-payment-events-retry-again!"
	h.declare(name, nil)
	_, err := h.PutPolicy(slow)
	h.wantCode(err, wire.PreconditionFailed)

	_, err = h.DeleteQueue(h.admin, name, false, false)
	h.must(err)
	h.policy(slow)
	h.cutPower()
	_, err = h.DeclareQueue(h.admin, vhost.QueueSpec{Name: name})
	h.wantCode(err, wire.PreconditionFailed)
	if h.declare("orders", nil); h.report("orders").Policy != "p" {
		t.Error("the policy does not apply to a name that it matches quickly")
	}
}
