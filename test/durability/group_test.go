package durability

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// afterEachStop runs the test with a clean restart, and with a power cut that
// keeps only what was synced.
func afterEachStop(t *testing.T, test func(t *testing.T, c *client, restart func() *client)) {
	t.Parallel()
	t.Run("restart", func(t *testing.T) {
		m := newMachine(t)
		test(t, connect(t, m.start()), m.restart)
	})
	t.Run("power cut", func(t *testing.T) {
		m := newMachine(t)
		test(t, connect(t, m.start()), func() *client {
			m.cutPower(0, nil)
			return connect(t, m.start())
		})
	})
}

func TestGroupsKeepTheirPlace(t *testing.T) {
	afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
		c.declare("s", "", "", streamType)
		c.fill("s", 0, 4)
		groups := map[string]amqp.Table{
			"worked":   {"x-source-stream": "s"},
			"purged":   {"x-source-stream": "s"},
			"late":     {"x-source-stream": "s", "x-stream-offset": "next"},
			"filtered": {"x-source-stream": "s", "x-stream-filter": amqp.Table{"x-deduplication-header": "4"}},
		}
		for name, arguments := range groups {
			c.declare(name, "", "", arguments)
		}
		got := []amqp.Delivery{c.get("worked"), c.get("worked"), c.get("worked"), c.get("worked")}
		ackEach(t, []amqp.Delivery{got[2], got[0]})
		_, err := c.QueuePurge("purged", false)
		must(t, err)
		c.fill("s", 4, 5)

		c = restart()
		for name, arguments := range groups {
			c.declare(name, "", "", arguments)
		}
		c.fill("s", 5, 6)
		wantNumbers(t, c.look("worked", false), 1, 3, 4, 5)
		wantNumbers(t, c.look("purged", false), 4, 5)
		wantNumbers(t, c.look("late", false), 4, 5)
		wantNumbers(t, c.getAll("filtered"), 4)
	})
}

func TestDeletingAStreamLeavesNothingBehind(t *testing.T) {
	afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
		c.declare("s", "", "", streamType)
		c.declare("group", "", "", amqp.Table{"x-source-stream": "s"})
		c.fill("s", 0, 2)
		must(t, c.next(c.mustConsume("s", "billing", 1, trackedFromFirst)).Ack(false))
		_, err := c.QueueDelete("s", false, false, false)
		must(t, err)

		c = restart()
		c.declare("group", "", "", nil) // refused if the group is still there
		c.declare("s", "", "", streamType)
		c.fill("s", 0, 2)
		must(t, wantPosition(numberOf(c.next(c.mustConsume("s", "billing", 1, trackedFromFirst))), 0, 0))
	})
}

func TestRetentionGoesOn(t *testing.T) {
	for name, limit := range map[string]int{"x-max-length": 3, "x-max-length-bytes": 3} {
		t.Run(name, func(t *testing.T) {
			afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
				c.declare("s", "", "", amqp.Table{"x-queue-type": "stream", name: limit})
				c.declare("group", "", "", amqp.Table{"x-source-stream": "s"})
				c.mustConsume("s", "billing", 1, nil)
				must(t, c.Cancel("billing", false))
				c.fill("s", 0, 8)

				c = restart()
				wantNumbers(t, c.look("s", true), 5, 6, 7)
				c.fill("s", 8, 9)
				wantNumbers(t, c.look("s", true), 6, 7, 8)
				for reader, d := range map[string]amqp.Delivery{"group": c.get("group"), "consumer": c.next(c.mustConsume("s", "billing", 1, nil))} {
					if skipped := d.Headers["x-stream-skipped"]; numberOf(d) != 6 || skipped != int64(6) {
						t.Errorf("the %s got %s with x-stream-skipped %v, want 6 and 6", reader, d.Body, skipped)
					}
				}
			})
		})
	}
}

func TestMessagesAgeAcrossARestart(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	c := connect(t, m.start())
	c.declare("short", "amq.fanout", "", amqp.Table{"x-queue-type": "stream", "x-max-age": "1s"})
	c.declare("long", "amq.fanout", "", amqp.Table{"x-queue-type": "stream", "x-max-age": "1h"})
	must(t, c.confirmed("amq.fanout", "", numbered(0)))

	c = m.restart()
	c.awaitCount("short", 0)
	wantNumbers(t, c.look("long", true), 0)
}

func TestKeyOrderGoesOn(t *testing.T) {
	afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
		c.declare("s", "amq.fanout", "", streamType)
		c.declare("group", "", "", amqp.Table{"x-source-stream": "s", "x-order-by": "routing-key"})
		c.declare("queue", "amq.fanout", "", amqp.Table{"x-order-by": "routing-key"})
		for n, key := range []string{"a", "a", "b", "b", "b"} {
			must(t, c.confirmed("amq.fanout", key, numbered(n)))
		}
		for _, name := range []string{"group", "queue"} {
			held := c.getAll(name)
			wantNumbers(t, held, 0, 2)
			ackEach(t, held[1:])
		}
		must(t, c.confirmed("amq.fanout", "c", numbered(5)))

		c = restart()
		for _, name := range []string{"group", "queue"} {
			held := c.getAll(name)
			wantNumbers(t, held, 0, 3, 5)
			ackEach(t, held)
			wantNumbers(t, c.getAll(name), 1, 4)
		}
	})
}
