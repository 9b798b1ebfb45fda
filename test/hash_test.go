package test

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	hashType = "x-consistent-hash"
	hashKeys = 600
)

// hashed is a consistent-hash exchange and the queues bound to it.
type hashed struct {
	c        *client
	exchange string
	queues   []string
	// message builds the publish whose hashed value is n.
	message func(n int) (key string, message amqp.Publishing)
}

func newHashed(c *client, args amqp.Table, weights ...string) *hashed {
	c.t.Helper()
	h := &hashed{c: c, exchange: c.exchange(hashType, args)}
	h.message = func(n int) (string, amqp.Publishing) { return strconv.Itoa(n), amqp.Publishing{} }
	for _, weight := range weights {
		h.add(weight)
	}
	return h
}

func (h *hashed) add(weight string) {
	h.c.t.Helper()
	h.queues = append(h.queues, h.c.boundQueue(h.exchange, weight))
}

// placement maps each hashed value to the index of its queue.
type placement map[string]int

// place publishes every value once, and finds each in exactly one queue.
func (h *hashed) place() placement {
	h.c.t.Helper()
	for n := range hashKeys {
		key, message := h.message(n)
		message.Body = []byte(strconv.Itoa(n))
		h.c.publish(h.exchange, key, message)
	}
	placed, total := placement{}, 0
	for index, queue := range h.queues {
		h.c.publish("", queue, text("end"))
		consumer := h.c.consumeWith(queue, consumeOptions{autoAck: true})
		for got := consumer.next(); string(got.Body) != "end"; got = consumer.next() {
			placed[string(got.Body)] = index
			total++
		}
		consumer.cancel()
	}
	wantEqual(h.c.t, "messages and distinct values", [2]int{total, len(placed)}, [2]int{hashKeys, hashKeys})
	return placed
}

// wantShares allows each queue half its expected share either way, since the
// queues' names, and with them a ring's points, differ from run to run.
func (p placement) wantShares(t *testing.T, weights ...int) {
	t.Helper()
	counts, total := make([]int, len(weights)), 0
	for _, weight := range weights {
		total += weight
	}
	for _, index := range p {
		counts[index]++
	}
	for index, weight := range weights {
		if share := hashKeys * weight / total; counts[index] < share/2 || counts[index] > share*3/2 {
			t.Fatalf("the split is %v for weights %v", counts, weights)
		}
	}
}

// wantMovesOnly fails if a value changed queues other than to or from one queue.
func (p placement) wantMovesOnly(t *testing.T, after placement, queue int) {
	t.Helper()
	for value, was := range p {
		if now := after[value]; now != was && now != queue && was != queue {
			t.Fatalf("%s moved from queue %d to queue %d", value, was, now)
		}
	}
}

func TestConsistentHash(t *testing.T) {
	t.Parallel()
	for name, args := range map[string]amqp.Table{"default": nil, "ring": {"x-algorithm": "ring"}, "jump": {"x-algorithm": "jump"}} {
		run(t, name+" is stable and moves only a new queue's share", func(t *testing.T, c *client) {
			h := newHashed(c, args, "1", "1", "1", "1")
			before := h.place()
			before.wantShares(t, 1, 1, 1, 1)
			wantEqual(t, "second placement", h.place(), before)
			h.add("1")
			after := h.place()
			after.wantShares(t, 1, 1, 1, 1, 1)
			before.wantMovesOnly(t, after, 4)
		})
		run(t, name+" follows the weights", func(t *testing.T, c *client) {
			newHashed(c, args, "10", "40").place().wantShares(t, 1, 4)
		})
		run(t, name+" takes weights from 0 to 10000", func(t *testing.T, c *client) {
			sluiceOnly(t, "RabbitMQ refuses weight 0")
			h := newHashed(c, args, "0")
			wantEqual(t, "routed with weight 0 alone", c.routes(h.exchange, "key", text("")), false)
			h.add("10000")
			h.place().wantShares(t, 0, 1)
		})
	}
	run(t, "an unbound queue's keys leave and return", func(t *testing.T, c *client) {
		sluiceOnly(t, "RabbitMQ moves most keys")
		h := newHashed(c, nil, "1", "1", "1", "1")
		before := h.place()
		must(t, c.QueueUnbind(h.queues[0], "1", h.exchange, nil))
		without := h.place()
		without.wantShares(t, 0, 1, 1, 1)
		before.wantMovesOnly(t, without, 0)
		c.bind(h.queues[0], h.exchange, "1")
		wantEqual(t, "placement after binding again", h.place(), before)
	})
	run(t, "a queue's oldest binding sets its weight", func(t *testing.T, c *client) {
		h := newHashed(c, nil, "1", "1")
		before := h.place()
		c.bind(h.queues[0], h.exchange, "4")
		wantEqual(t, "placement with a second binding", h.place(), before)

		sluiceOnly(t, "RabbitMQ starves a queue that loses one of two bindings")
		must(t, c.QueueUnbind(h.queues[0], "1", h.exchange, nil))
		h.place().wantShares(t, 4, 1)
	})
	run(t, "no bindings", func(t *testing.T, c *client) {
		wantEqual(t, "routed", c.routes(c.exchange(hashType, nil), "key", text("")), false)
	})
}

func TestConsistentHashSources(t *testing.T) {
	t.Parallel()
	inHeader := func(n int) amqp.Publishing { return amqp.Publishing{Headers: amqp.Table{"user": strconv.Itoa(n)}} }
	for _, tc := range []struct {
		name       string
		args       amqp.Table
		message    func(n int) amqp.Publishing
		sluiceOnly string
	}{
		{"hash-header", amqp.Table{"hash-header": "user"}, inHeader, ""},
		{"x-hash-on", amqp.Table{"x-hash-on": "user"}, inHeader, "RabbitMQ ignores this name"},
		{"integer header", amqp.Table{"hash-header": "user"}, func(n int) amqp.Publishing { return amqp.Publishing{Headers: amqp.Table{"user": n}} }, ""},
		{"message_id", amqp.Table{"hash-property": "message_id"}, func(n int) amqp.Publishing { return amqp.Publishing{MessageId: strconv.Itoa(n)} }, ""},
		{"correlation_id", amqp.Table{"hash-property": "correlation_id"}, func(n int) amqp.Publishing { return amqp.Publishing{CorrelationId: strconv.Itoa(n)} }, ""},
		{"timestamp", amqp.Table{"hash-property": "timestamp"}, func(n int) amqp.Publishing { return amqp.Publishing{Timestamp: time.Unix(int64(n+1), 0)} }, ""},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, tc.sluiceOnly)
			h := newHashed(c, tc.args, "1", "1")
			h.message = func(n int) (string, amqp.Publishing) { return "one key", tc.message(n) }
			placed := h.place()
			placed.wantShares(t, 1, 1)

			h.message = func(n int) (string, amqp.Publishing) { return strconv.Itoa(n), tc.message(n) }
			wantEqual(t, "placement under other routing keys", h.place(), placed)

			h.message = func(n int) (string, amqp.Publishing) { return strconv.Itoa(n), amqp.Publishing{} }
			lacking := h.place()
			lacking.wantShares(t, 1-lacking["0"], lacking["0"]) // all in one queue
		})
	}
}

func TestConsistentHashRefusals(t *testing.T) {
	t.Parallel()
	weight := func(key string) func(*client) error {
		return func(c *client) error { return c.QueueBind(c.queue(), key, c.exchange(hashType, nil), false, nil) }
	}
	declare := func(args amqp.Table) func(*client) error {
		return func(c *client) error { return errorOf(c.tryExchange(hashType, args)) }
	}
	testRefusals(t, []refusal{
		{"weight is a word", channelError(406), weight("heavy")},
		{"weight is empty", channelError(406), weight("")},
		{"weight is a fraction", channelError(406), weight("1.5")},
		{"weight is negative", channelError(406), weight("-1")},
		{"weight above 10000", channelError(406).unlikeRabbitMQ("RabbitMQ 4.2 has no cap"), weight("10001")},
		{"unknown property", channelError(406), declare(amqp.Table{"hash-property": "app_id"})},
		{"header and property", channelError(406), declare(amqp.Table{"hash-header": "user", "hash-property": "message_id"})},
		{"unknown algorithm", precondition("x-algorithm").unlikeRabbitMQ("RabbitMQ ignores it"), declare(amqp.Table{"x-algorithm": "dice"})},
	})
}
