package test

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	orderBy    = "x-order-by"
	noKeyOrder = "RabbitMQ has no per-key order"
)

var (
	byRoutingKey = amqp.Table{orderBy: "routing-key"}
	byCustomer   = amqp.Table{orderBy: "header:customer"}
)

// keyed is an ordered queue or group, in which a body's first letter is its key.
type keyed struct {
	*client
	name, exchange string
	byHeader       bool
}

func (k keyed) send(bodies ...string) {
	k.t.Helper()
	for i, body := range bodies {
		// What the order does not go by is different in every message.
		key, customer := body[:1], body
		if k.byHeader {
			key, customer = customer, key
		}
		if message := withHeader("customer", customer, body); i < len(bodies)-1 {
			k.publish(k.exchange, key, message)
		} else {
			k.publishConfirmed(k.exchange, key, message)
		}
	}
}

// wantNothingFree shows that whatever is left waits for a key.
func (k keyed) wantNothingFree() {
	k.t.Helper()
	k.wantDrained(k.name)
}

// runKeyed runs the test on a queue and on a group, for each kind of key.
func runKeyed(t *testing.T, name string, test func(t *testing.T, k keyed)) {
	t.Helper()
	for kind, args := range map[string]amqp.Table{"routing key": byRoutingKey, "header": byCustomer} {
		for _, place := range []string{"queue", "group"} {
			run(t, name+"/"+place+" by "+kind, func(t *testing.T, c *client) {
				k := keyed{client: c, exchange: c.exchange("fanout", nil), byHeader: kind == "header"}
				if place == "group" {
					stream := c.stream()
					c.bind(stream, k.exchange, "")
					k.name = c.group(stream, args)
				} else {
					k.name = c.queueWith(args)
					c.bind(k.name, k.exchange, "")
				}
				test(t, k)
			})
		}
	}
}

func TestKeyOrder(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noKeyOrder)
	runKeyed(t, "one message per key is out", func(t *testing.T, k keyed) {
		k.send("a1", "a2", "b1", "a3", "b2", "c1")
		consumer := k.read(k.name, 10, nil)
		got := consumer.want("a1", "b1", "c1")
		k.wantNothingFree()
		k.wantReady(k.name, 3)
		must(t, got[1].Ack(false))
		consumer.want("b2")
		must(t, got[0].Reject(false))
		must(t, consumer.want("a2")[0].Ack(false))
		consumer.want("a3")
		consumer.cancel()
	})
	runKeyed(t, "keys spread over the consumers", func(t *testing.T, k keyed) {
		workers := []*consumer{k.read(k.name, 1, nil), connect(t).read(k.name, 1, nil), connect(t).read(k.name, 1, nil)}
		k.send("a1", "a2", "a3", "b1", "b2", "c1")
		got := labels([]amqp.Delivery{workers[0].next(), workers[1].next(), workers[2].next()})
		wantEqual(t, "deliveries", slices.Sorted(slices.Values(got)), []string{"a1", "b1", "c1"})
	})
	runKeyed(t, "a requeue holds up only its key", func(t *testing.T, k keyed) {
		k.send("a1", "a2", "b1", "b2")
		consumer := k.read(k.name, 10, nil)
		got := consumer.want("a1", "b1")
		must(t, got[0].Reject(true))
		again := consumer.want("a1*")[0]
		must(t, got[1].Ack(false))
		consumer.want("b2")
		k.wantNothingFree()
		must(t, again.Ack(false))
		consumer.want("a2")
	})
	runKeyed(t, "a dead consumer holds up only its key", func(t *testing.T, k keyed) {
		k.send("a1", "a2", "b1", "b2")
		doomed := connect(t)
		doomed.read(k.name, 1, nil).want("a1")
		survivor := k.read(k.name, 10, nil)
		survivor.work("b1", "b2")
		k.wantNothingFree()
		doomed.die()
		survivor.work("a1*", "a2")
	})
	runKeyed(t, "get takes the key", func(t *testing.T, k keyed) {
		k.send("a1", "a2", "b1", "b2")
		held := k.get(k.name)
		k.wantDrained(k.name, "b1", "b2")
		must(t, held.Ack(false))
		k.wantDrained(k.name, "a2")
	})
	runKeyed(t, "no-ack holds no key", func(_ *testing.T, k keyed) {
		k.send("a1", "a2", "a3")
		k.consumeWith(k.name, consumeOptions{autoAck: true}).want("a1", "a2", "a3")
	})
	runKeyed(t, "a purge drops the waiting and keeps the key", func(t *testing.T, k keyed) {
		k.send("a1", "a2", "a3")
		held := k.get(k.name)
		k.wantNothingFree()
		k.wantPurged(k.name, 2)
		k.send("a4")
		k.wantNothingFree()
		must(t, held.Ack(false))
		k.wantDrained(k.name, "a4")
	})
	runKeyed(t, "a transaction frees the key at its commit", func(_ *testing.T, k keyed) {
		k.send("a1", "a2")
		worker := k.transaction()
		consumer := worker.consume(k.name)
		consumer.work("a1")
		worker.roundTrip()
		k.wantNothingFree()
		worker.commit()
		consumer.want("a2")
	})
	run(t, "messages without the header are unordered", func(_ *testing.T, c *client) {
		queue := c.queueWith(byCustomer)
		c.publishConfirmed("", queue, withHeader("customer", 7, "first"), text("0"), withHeader("customer", 7, "second"), text("1"), text("2"))
		consumer := c.consume(queue)
		consumer.want("first", "0", "1", "2")
		consumer.cancel()
	})
}

func TestKeyOrderLooksAheadSoFar(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noKeyOrder)
	const window, margin = 100_000, 100
	c := connect(t)
	k := keyed{client: c, name: c.queueWith(byRoutingKey), exchange: c.exchange("fanout", nil)}
	c.bind(k.name, k.exchange, "")
	k.send(slices.Concat(slices.Repeat([]string{"a"}, window-margin), []string{"near"}, slices.Repeat([]string{"a"}, 2*margin), []string{"far"})...)

	consumer := c.read(k.name, 10, nil)
	held := consumer.want("a", "near")[0]
	k.wantNothingFree()
	for acked := 0; string(held.Body) != "far"; acked++ {
		if acked > 2*margin {
			t.Fatal("the window does not move on")
		}
		must(t, held.Ack(false))
		if held = consumer.next(); string(held.Body) == "far" && acked < margin/2 {
			t.Fatalf("a message beyond the window came after %d acks", acked)
		}
	}
}

func TestKeyOrderRefusals(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noKeyOrder)
	refusals := []refusal{
		{"on a stream", precondition(orderBy), declaring(streamArgs(byRoutingKey))},
		{"again by another key", precondition(orderBy), func(c *client) error {
			return errorOf(c.QueueDeclare(c.queueWith(byRoutingKey), true, false, false, false, byCustomer))
		}},
	}
	for _, arg := range []argument{{orderBy, "key"}, {orderBy, ""}, {orderBy, "header:"}, {orderBy, true}} {
		refusals = append(refusals, refusal{arg.String(), precondition(orderBy), declaring(arg.table())})
	}
	testRefusals(t, refusals)
}
