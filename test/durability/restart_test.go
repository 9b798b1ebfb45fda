package durability

import (
	"fmt"
	"testing"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"
)

func (m *machine) restart() *client {
	m.t.Helper()
	must(m.t, m.broker.Close())
	return connect(m.t, m.start())
}

// wantHeld compares bodies, with a star after those that are redelivered.
func wantHeld(c *client, queue string, want ...string) {
	c.t.Helper()
	var got []string
	for _, d := range c.look(queue, false) {
		got = append(got, string(d.Body)+map[bool]string{true: "*"}[d.Redelivered])
	}
	if diff := cmp.Diff(want, got); diff != "" {
		c.t.Errorf("%s:\n%s", queue, diff)
	}
}

func TestRestartKeepsWhatIsDurable(t *testing.T) {
	m := newMachine(t)
	c := connect(t, m.start())
	c.declare("classic", "amq.fanout", "", nil)
	c.declare("quorum", "amq.fanout", "", amqp.Table{"x-queue-type": "quorum"})
	for i, mode := range []uint8{amqp.Persistent, amqp.Persistent, amqp.Transient, amqp.Persistent} {
		c.publish("amq.fanout", "", mode, fmt.Sprint(i))
	}
	var second amqp.Delivery
	for range 2 {
		var err error
		second, _, err = c.Get("classic", false)
		must(t, err)
	}
	must(t, second.Ack(false))
	c.close()

	c = m.restart()
	c.publish("amq.fanout", "", amqp.Transient, "new")
	wantHeld(c, "classic", "0*", "3", "new")
	wantHeld(c, "quorum", "0", "1", "2", "3", "new")
}

func TestRestartForgetsWhatIsNot(t *testing.T) {
	m := newMachine(t)
	c := connect(t, m.start())
	must(t, c.ExchangeDeclare("transient", "fanout", false, false, false, false, nil))
	c.declare("durable", "transient", "", nil)
	_, err := c.QueueDeclare("transient", false, false, false, false, nil)
	must(t, err)
	_, err = c.QueueDeclare("exclusive", true, false, true, false, nil)
	must(t, err)

	c = m.restart()
	// Declaring these with other properties works only if they have gone.
	must(t, c.ExchangeDeclare("transient", "fanout", true, false, false, false, nil))
	c.declare("transient", "", "", nil)
	c.declare("exclusive", "", "", nil)
	c.publish("transient", "", amqp.Persistent, "unbound")
	wantHeld(c, "durable")
}

func TestShutdownSays320AndKeepsAutoDeleteQueues(t *testing.T) {
	m := newMachine(t)
	c := connect(t, m.start())
	_, err := c.QueueDeclare("q", true, true, false, false, nil)
	must(t, err)
	c.publish("", "q", amqp.Persistent, "unacked")
	deliveries, err := c.Consume("q", "", false, false, false, false, nil)
	must(t, err)
	c.next(deliveries)
	closed := c.conn.NotifyClose(make(chan *amqp.Error, 1))

	c = m.restart()
	if reason := <-closed; reason == nil || reason.Code != amqp.ConnectionForced {
		t.Errorf("closed with %v, want 320", reason)
	}
	wantHeld(c, "q", "unacked*")
}

func TestRestartKeepsRoutes(t *testing.T) {
	m := newMachine(t)
	c := connect(t, m.start())
	must(t, c.ExchangeDeclare("front", "headers", true, false, false, false, amqp.Table{"alternate-exchange": "amq.fanout"}))
	must(t, c.ExchangeDeclare("hash", "x-consistent-hash", true, false, true, false, amqp.Table{"x-algorithm": "jump"}))
	must(t, c.ExchangeBind("hash", "", "front", false, amqp.Table{"kind": int16(7)}))
	c.declare("rest", "amq.fanout", "", nil)
	shards := []string{"z", "gone", "a", "m"}
	for _, shard := range shards {
		c.declare(shard, "hash", "1", nil)
	}
	must(t, c.QueueUnbind("gone", "1", "hash", nil))

	route := func() map[string][]string {
		for key := range 60 {
			must(t, c.Publish("front", fmt.Sprint(key), false, false, amqp.Publishing{Headers: amqp.Table{"kind": int64(7 + key%2)}}))
		}
		keys := map[string][]string{}
		for _, queue := range append(shards, "rest") {
			for _, d := range c.look(queue, false) {
				keys[queue] = append(keys[queue], d.RoutingKey)
			}
		}
		return keys
	}
	before := route()
	if len(before) != 4 || len(before["rest"]) != 30 {
		t.Fatalf("routed as %v", before)
	}
	c = m.restart()
	if diff := cmp.Diff(before, route()); diff != "" {
		t.Error(diff)
	}
}

func TestStreamNumberingOutlivesPurgeAndRestart(t *testing.T) {
	m := newMachine(t)
	c := connect(t, m.start())
	c.declare("s", "", "", streamType)
	c.publish("", "s", amqp.Transient, "purged")
	c.publish("", "s", amqp.Transient, "purged")
	_, err := c.QueuePurge("s", false)
	must(t, err)

	c = m.restart()
	c.publish("", "s", amqp.Transient, "kept")
	if all := c.look("s", true); len(all) != 1 || all[0].Headers["x-stream-offset"] != int64(2) {
		t.Errorf("the stream holds %v, want one message at offset 2", all)
	}
}
