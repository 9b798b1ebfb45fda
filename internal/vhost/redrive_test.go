package vhost_test

import (
	"errors"
	"math"
	"strconv"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

// declareMortal declares a queue whose dead letters go to "dead".
func (h *host) declareMortal(name string, arguments wire.Table) {
	h.t.Helper()
	arguments["x-dead-letter-exchange"], arguments["x-dead-letter-routing-key"] = "", "dead"
	h.declare("dead", nil)
	h.declare(name, arguments)
}

func (h *host) wantRedrive(most, wantMoved, wantLeft uint64) {
	h.t.Helper()
	if moved, left, err := h.Redrive(h.t.Context(), h.admin, "dead", most); moved != wantMoved || left != wantLeft || err != nil {
		h.t.Fatalf("moved %d and left %d, want %d and %d: %v", moved, left, wantMoved, wantLeft, err)
	}
}

func TestRedriveGoesOnlyToWhereEachDied(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declareMortal("billing", wire.Table{"x-message-deduplication": true})
	h.declareMortal("shipping", wire.Table{})
	h.bind("amq.topic", "billing", "#")
	h.bind("amq.topic", "shipping", "#")
	for _, body := range []string{"a", "b"} {
		_, err := h.Send(h.admin, letter("amq.topic", "order.new", body, wire.Table{"x-deduplication-header": body}))
		h.must(err)
	}
	_, err := h.Send(h.admin, letter("", "dead", "forged", wire.Table{"x-death": []any{wire.Table{"queue": "billing"}}}))
	h.must(err)
	h.take("billing", 2, vhost.DeadLetter)
	h.wantBodies("dead", "forged", "a", "b")

	_, _, err = h.Redrive(t.Context(), h.client("", "shipping", "dead"), "dead", 9)
	h.wantCode(err, wire.AccessRefused)
	h.wantRedrive(1, 1, 2)
	h.wantRedrive(9, 1, 1)
	h.cutPower()
	h.wantBodies("billing", "a", "b")
	h.wantBodies("shipping", "a", "b")
	h.wantBodies("dead", "forged")
	if m := h.browse("billing")[0]; string(m.Exchange) != "amq.topic" || string(m.RoutingKey) != "order.new" {
		t.Errorf("it came back through %q with %q", m.Exchange, m.RoutingKey)
	}
}

func TestRedriveLeavesWhatHasNoPlace(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declareMortal("gone", wire.Table{})
	h.declareMortal("small", wire.Table{"x-max-length": int64(2), "x-overflow": "reject-publish"})
	h.send("gone", "a")
	h.take("gone", 1, vhost.DeadLetter)
	_, err := h.DeleteQueue(h.admin, "gone", false, false)
	h.must(err)
	h.send("small", "b", "c")
	h.take("small", 2, vhost.DeadLetter)
	h.wantBodies("dead", "a", "b", "c")
	h.send("small", "d")

	h.wantRedrive(math.MaxUint64, 1, 2)
	h.wantBodies("small", "d", "b")
	h.wantBodies("dead", "a", "c")
}

func TestRedriveToAGroupAddsNothingToItsStream(t *testing.T) {
	h := newHost(t, wire.Table{"x-max-length": int64(3)})
	h.declareMortal("workers", wire.Table{"x-source-stream": "events"})
	h.send("events", "a", "b", "c")
	h.take("workers", 2, vhost.DeadLetter)
	h.take("workers", 1, vhost.Remove)
	h.wantBodies("dead", "a", "b")
	h.send("events", "d")

	h.wantRedrive(9, 1, 1)
	h.wantBodies("workers", "b", "d")
	h.cutPower()
	h.wantBodies("workers", "b", "d")
	h.wantBodies("events", "b", "c", "d")
	h.wantBodies("dead", "a")
}

func TestCrashDuringARedriveLeavesEachMessageInOnePlace(t *testing.T) {
	const count = 3000
	h := newHost(t, wire.Table{})
	h.declareMortal("work", wire.Table{})
	p := h.NewPublisher(h.admin)
	for i := range count {
		_, err := p.Publish(letter("", "work", strconv.Itoa(i)+strings.Repeat(" ", 2000), nil), &vhost.Origin{})
		h.must(err)
	}
	h.must(h.Store().Wait(p.Submit(nil)))
	h.take("work", count, vhost.DeadLetter)
	h.eventually("all have died", func() bool { return h.report("dead").Ready == count })

	done := make(chan error, 1)
	go func() {
		_, _, err := h.Redrive(t.Context(), h.admin, "dead", count)
		done <- err
	}()
	var cuts []*vfs.MemFS
	for step := range uint64(5) {
		h.eventually("the redrive goes on", func() bool { return h.report("work").Ready >= step*count/4 })
		cuts = append(cuts, h.disk.CrashClone(vfs.CrashCloneCfg{}))
	}
	h.must(<-done)
	for _, h.disk = range cuts {
		h.cutPower()
		all := append(h.browse("work"), h.browse("dead")...)
		for i, m := range all {
			if got := strings.TrimSpace(string(m.Body)); got != strconv.Itoa(i) {
				t.Fatalf("message %d is %s", i, got)
			}
		}
		if len(all) != count {
			t.Fatalf("%d messages of %d", len(all), count)
		}
	}
}

func TestRedriveEvictsNothing(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declareMortal("work", wire.Table{"x-max-length": int64(2)})
	h.send("work", "a", "b", "c")
	h.wantBodies("dead", "a")
	h.wantRedrive(9, 0, 1)
	h.wantBodies("work", "b", "c")
}

func TestRedriveEmptiesAQueueThatKeepsKeysInOrder(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("dead", wire.Table{"x-order-by": "routing-key"})
	h.declare("work", wire.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	h.send("work", "a", "b", "c")
	h.take("work", 3, vhost.DeadLetter)
	h.wantBodies("dead", "a", "b", "c")
	h.wantRedrive(9, 3, 0)
	h.wantBodies("work", "a", "b", "c")
}

func TestRedriveKeepsALetterThatItsGroupWouldNotDeliver(t *testing.T) {
	again := func(h *host, name string, arguments wire.Table) {
		_, err := h.DeleteQueue(h.admin, name, false, false)
		h.must(err)
		h.declare(name, arguments)
	}
	for name, change := range map[string]func(*host){
		"filtered": func(h *host) {
			again(h, "workers", wire.Table{"x-source-stream": "events", "x-stream-topic": "other"})
		},
		"expired": func(h *host) {
			again(h, "workers", wire.Table{"x-source-stream": "events", "x-message-ttl": int64(0)})
		},
		"another stream": func(h *host) {
			again(h, "events", wire.Table{"x-queue-type": "stream"})
			h.declare("workers", wire.Table{"x-source-stream": "events"})
			h.send("events", "ping")
		},
	} {
		t.Run(name, func(t *testing.T) {
			h := newHost(t, wire.Table{})
			h.declareMortal("workers", wire.Table{"x-source-stream": "events"})
			h.send("events", "ping")
			h.take("workers", 1, vhost.DeadLetter)
			h.wantBodies("dead", "ping")
			change(h)
			h.wantRedrive(9, 0, 1)
		})
	}
}

func TestBrowsingPassesOverWhatIsSettledMeanwhile(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("work", nil)
	large := strings.Repeat("x", 300<<10)
	h.send("work", "held", large, large, large)
	held, err := h.Take(h.admin, "work", 1, func(*queue.Seen, uint64) bool { return true })
	h.must(err)
	h.take("work", 3, vhost.Requeue)
	seen := 0
	h.must(h.Browse(h.admin, "work", 0, func(*queue.Seen) bool {
		seen++
		h.take("work", 3, vhost.Remove)
		return true
	}))
	if h.must(errors.Join(held.Finish(vhost.Remove), h.Store().Health())); seen != 1 {
		t.Errorf("saw %d messages", seen)
	}
}

func TestRedrivenMessageMayDieTheSameWayAgain(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("work", nil)
	h.declare("dead", nil)
	h.declare("parking", nil)
	expire := func(from, to string) {
		h.policy(vhost.Policy{Name: "p", Pattern: from, Definition: wire.Table{
			"message-ttl": int64(0), "dead-letter-exchange": "", "dead-letter-routing-key": to,
		}})
		h.wantBodies(to, "a")
		h.must(h.DeletePolicy("p", false))
	}
	h.send("work", "a")
	for range 2 {
		expire("work", "dead")
		expire("dead", "parking")
		_, _, err := h.Redrive(t.Context(), h.admin, "parking", 1)
		h.must(err)
		h.wantRedrive(1, 1, 0)
		h.wantBodies("work", "a")
	}
}
