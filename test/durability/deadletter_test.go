package durability

import (
	"maps"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// declareWork declares "work", whose dead letters go to the queue "dead" and the
// stream "archive". It returns where to publish.
func declareWork(c *client, asGroup bool, extra amqp.Table) (inlet string) {
	c.t.Helper()
	c.declare("dead", "amq.fanout", "", nil)
	c.declare("archive", "amq.fanout", "", streamType)
	inlet, arguments := "work", amqp.Table{"x-dead-letter-exchange": "amq.fanout"}
	maps.Copy(arguments, extra)
	if asGroup {
		inlet, arguments["x-source-stream"] = "events", "events"
		c.declare(inlet, "", "", streamType)
	}
	c.declare("work", "", "", arguments)
	return inlet
}

func TestDeadLetteringIsWholeAtEverySync(t *testing.T) {
	t.Parallel()
	const messages = 3
	reject := func(requeue bool) func(*client) {
		return func(c *client) { must(c.t, c.get("work").Reject(requeue)) }
	}
	wait := func(*client) {}
	for name, tc := range map[string]struct {
		asGroup   bool
		arguments amqp.Table
		kill      func(*client)
	}{
		"rejected":            {false, nil, reject(false)},
		"rejected in a group": {true, nil, reject(false)},
		"over-delivered":      {false, amqp.Table{"x-delivery-limit": 0}, reject(true)},
		"expired":             {false, amqp.Table{"x-message-ttl": 1}, wait},
		"expired in a group":  {true, amqp.Table{"x-message-ttl": 1}, wait},
		"overflowed":          {false, amqp.Table{"x-max-length": 0}, wait},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			m := newMachine(t)
			recorder := recordCuts(m)
			c := connect(t, m.start())
			inlet := declareWork(c, tc.asGroup, tc.arguments)
			recorder.set(true, 0)
			for n := range messages {
				c.fill(inlet, n, n+1)
				recorder.set(true, n+1)
				tc.kill(c)
				c.awaitCount("archive", n+1)
			}
			recorder.cut(0)
			recorder.set(false, 0)
			for _, cut := range recorder.cuts {
				cut.wantEachDeadOnce(t, inlet)
			}
		})
	}
}

// The messages expire into a full queue, whose overflow is dead-lettered in turn.
func TestOverflowOfDeadLettersIsWholeAtEverySync(t *testing.T) {
	t.Parallel()
	const messages = 3000
	m := newMachine(t)
	recorder := recordCuts(m)
	c := connect(t, m.start())
	declareWork(c, false, amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish-dlx"})
	c.declare("source", "", "", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "work"})
	c.fill("source", 0, messages)
	taken := c.getAll("source")
	recorder.set(true, messages)
	must(t, taken[messages-1].Nack(true, false))
	c.awaitCount("archive", messages)
	recorder.cut(0)
	recorder.set(false, 0)
	for _, cut := range recorder.cuts {
		c, stop := bootCopy(t, cut.disk)
		if left, dead := c.count("source"), c.count("archive"); left+dead != messages {
			t.Errorf("%d messages are left and %d are dead, of %d", left, dead, messages)
		}
		stop()
	}
}

// wantEachDeadOnce rejects whatever the cut left in the queue, and then a marker.
// A message that was in both places is then dead twice, and one in neither is missing.
func (cut powerCut) wantEachDeadOnce(t *testing.T, inlet string) {
	const marker = -1
	c, stop := bootCopy(t, cut.disk)
	defer stop()
	c.fill(inlet, marker, marker+1)
	eventually(t, "the marker is dead", func() bool {
		for _, d := range c.getAll("work") {
			must(t, d.Reject(false))
		}
		return slices.ContainsFunc(c.look("archive", true), func(d amqp.Delivery) bool { return numberOf(d) == marker })
	})
	var want []int
	for n := range max(cut.committed, c.count("archive")-1) {
		want = append(want, n)
	}
	want = append(want, marker)
	wantNumbers(t, c.look("archive", true), want...)
	wantNumbers(t, c.look("dead", false), want...)
}
