package durability

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Durations in milliseconds: one that outlasts a restart, and one that outlasts the test.
const (
	soon  = 400
	never = 3_600_000
)

// onQueueAndGroup is afterEachStop for what declareWork declares.
func onQueueAndGroup(t *testing.T, arguments amqp.Table, test func(t *testing.T, c *client, inlet string, restart func() *client)) {
	t.Parallel()
	for name, asGroup := range map[string]bool{"queue": false, "group": true} {
		t.Run(name, func(t *testing.T) {
			afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
				test(t, c, declareWork(c, asGroup, arguments), restart)
			})
		})
	}
}

// flush gets a confirm, which covers what the channel has settled.
func (c *client) flush() {
	c.t.Helper()
	c.declare("elsewhere", "", "", nil)
	c.fill("elsewhere", 0, 1)
}

func wantWaited(t *testing.T, since time.Time, milliseconds int) {
	t.Helper()
	if waited := time.Since(since); waited < time.Duration(milliseconds-1)*time.Millisecond {
		t.Fatalf("it took %v, want at least %d ms", waited, milliseconds)
	}
}

func wantHeader[T comparable](t *testing.T, d amqp.Delivery, name string, want T) {
	t.Helper()
	if got, ok := d.Headers[name].(T); !ok || got != want {
		t.Fatalf("%s of message %s is %#v, want %#v", name, d.Body, d.Headers[name], want)
	}
}

func TestMessageTTLGoesOn(t *testing.T) {
	onQueueAndGroup(t, amqp.Table{"x-message-ttl": soon}, func(t *testing.T, c *client, inlet string, restart func() *client) {
		start := time.Now()
		c.fill(inlet, 0, 3)

		c = restart()
		c.awaitCount("dead", 3)
		wantWaited(t, start, soon)

		c = restart()
		wantNumbers(t, c.getAll("work"))
		wantNumbers(t, c.look("dead", false), 0, 1, 2)
		wantHeader(t, c.get("dead"), "x-first-death-reason", "expired")
	})
}

func TestExpirationIsNotRenewedByARestart(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	c := connect(t, m.start())
	declareWork(c, false, nil)
	for n, expiration := range []int{soon, never} {
		message := numbered(n)
		message.Expiration = strconv.Itoa(expiration)
		must(t, c.confirmed("", "work", message))
	}
	// No broker lives long enough to see the whole of it.
	eventually(t, "the message expires", func() bool {
		c = m.restart()
		return c.count("dead") == 1
	})
	wantNumbers(t, c.getAll("work"), 1)
}

func TestUnusedQueuesStillExpire(t *testing.T) {
	afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
		c.declare("short", "", "", amqp.Table{"x-expires": soon})
		c.declare("long", "", "", amqp.Table{"x-expires": never})
		c.fill("long", 0, 1)

		c = restart()
		// Asking for the queue would count as using it, but publishing does not.
		returns := c.NotifyReturn(make(chan amqp.Return, 1))
		eventually(t, "the queue is gone", func() bool {
			confirmation, err := c.PublishWithDeferredConfirm("", "short", true, false, amqp.Publishing{})
			must(t, err)
			return confirmation.Wait() && len(returns) > 0
		})
		c.flush()

		c = restart()
		c.declare("short", "", "", nil) // refused if the old one is back
		wantNumbers(t, c.getAll("long"), 0)
	})
}

func TestLimitsGoOn(t *testing.T) {
	t.Parallel()
	for _, limit := range []string{"x-max-length", "x-max-length-bytes"} {
		t.Run(limit, func(t *testing.T) {
			afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
				declareWork(c, false, amqp.Table{limit: 3, "x-message-ttl": never})
				c.declare("refusing", "", "", amqp.Table{limit: 3, "x-overflow": "reject-publish"})
				c.fill("work", 0, 5)
				c.awaitCount("dead", 2)
				c.fill("refusing", 0, 3)
				must(t, c.get("refusing").Ack(false))
				c.publish("", "refusing", amqp.Transient, "x")
				c.flush()

				c = restart()
				c.fill("work", 5, 6)
				c.awaitCount("dead", 3)
				wantNumbers(t, c.getAll("dead"), 0, 1, 2)
				wantNumbers(t, c.getAll("work"), 3, 4, 5)
				c.fill("refusing", 3, 4)
				if c.confirmed("", "refusing", numbered(4)) == nil {
					t.Error("a full queue took a message")
				}
				wantNumbers(t, c.getAll("refusing"), 1, 2, 3)
			})
		})
	}
}

func TestPrioritiesGoOn(t *testing.T) {
	afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
		c.declare("q", "", "", amqp.Table{"x-max-priority": 9})
		send := func(numbers ...int) {
			for _, n := range numbers {
				message := numbered(n)
				message.Priority = uint8(n / 10)
				must(t, c.confirmed("", "q", message))
			}
		}
		send(10, 50, 0, 51, 52, 53, 11)
		held := []amqp.Delivery{c.get("q"), c.get("q"), c.get("q")}
		must(t, held[1].Ack(false))
		must(t, held[2].Reject(true))
		c.flush()

		c = restart()
		send(30, 54, 90)
		all := c.getAll("q")
		wantNumbers(t, all, 90, 50, 52, 53, 54, 30, 10, 11, 0)
		if !all[1].Redelivered || !all[2].Redelivered {
			t.Error("a message came back without the redelivered flag")
		}
	})
}

func TestDeliveryCountsGoOn(t *testing.T) {
	onQueueAndGroup(t, amqp.Table{"x-delivery-limit": 2}, func(t *testing.T, c *client, inlet string, restart func() *client) {
		c.fill(inlet, 0, 1)
		for range 2 {
			must(t, c.get("work").Reject(true))
		}
		c.flush()

		c = restart()
		last := c.get("work")
		wantHeader(t, last, "x-delivery-count", int64(2))
		must(t, last.Reject(true))
		c.awaitCount("dead", 1)
		wantHeader(t, c.get("dead"), "x-first-death-reason", "delivery_limit")
	})
}

func backOff(milliseconds int) amqp.Table {
	return amqp.Table{"x-order-by": "header:key", "x-delayed-retry-type": "returned", "x-delayed-retry-min": milliseconds}
}

// failFirst publishes a message for each key, and sends the first into back-off.
func (c *client) failFirst(inlet string, keys ...string) {
	c.t.Helper()
	for n, key := range keys {
		message := numbered(n)
		message.Headers["key"] = key
		must(c.t, c.confirmed("", inlet, message))
	}
	must(c.t, c.get("work").Nack(false, true))
	c.flush()
}

func TestBackOffKeepsHoldingItsKey(t *testing.T) {
	onQueueAndGroup(t, backOff(never), func(t *testing.T, c *client, inlet string, restart func() *client) {
		c.failFirst(inlet, "a", "a", "b")

		c = restart()
		wantNumbers(t, c.getAll("work"), 2)
		c.awaitCount("work", 2)
	})
}

func TestBackOffEnds(t *testing.T) {
	onQueueAndGroup(t, backOff(soon), func(t *testing.T, c *client, inlet string, restart func() *client) {
		start := time.Now()
		c.failFirst(inlet, "a", "a")

		c = restart()
		deliveries := c.mustConsume("work", "", 2, nil)
		retried := c.next(deliveries)
		wantWaited(t, start, soon)
		wantHeader(t, retried, "x-delivery-count", int64(1))
		must(t, retried.Ack(false))
		wantNumbers(t, []amqp.Delivery{retried, c.next(deliveries)}, 0, 1)
	})
}

func TestDelayedMessagesAreReleasedOnce(t *testing.T) {
	afterEachStop(t, func(t *testing.T, c *client, restart func() *client) {
		must(t, c.ExchangeDeclare("later", "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "direct"}))
		c.declare("q", "later", "k", nil)
		send := func(n, delay int) {
			message := numbered(n)
			message.Headers["x-delay"] = delay
			must(t, c.confirmed("later", "k", message))
		}
		start := time.Now()
		send(0, never)
		send(1, 2*soon)
		send(2, 1)
		c.awaitCount("q", 1)

		c = restart()
		c.awaitCount("q", 2)
		wantWaited(t, start, 2*soon)

		c = restart()
		send(3, 1)
		c.awaitCount("q", 3)
		wantNumbers(t, c.getAll("q"), 2, 1, 3)
	})
}
