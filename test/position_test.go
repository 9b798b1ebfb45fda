package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

const (
	tracking    = "x-stream-automatic-offset-tracking"
	noPositions = "RabbitMQ stores no positions"
)

// readAs consumes a stream under the given tag, on a channel of its own.
func (c *client) readAs(tag, stream string, prefetch int, args amqp.Table) *consumer {
	c.t.Helper()
	own := c.channel()
	own.prefetch(prefetch)
	deliveries, err := own.Consume(stream, tag, false, false, false, false, args)
	must(c.t, err)
	return &consumer{client: own, tag: tag, deliveries: deliveries}
}

// leave closes the consumer's channel.
func (c *consumer) leave() {
	c.client.t.Helper()
	must(c.client.t, c.client.Close())
}

// die drops the connection, once the broker has handled all that was sent.
func (c *client) die() {
	c.t.Helper()
	c.roundTrip()
	must(c.t, c.sock.Close())
}

func TestWhichConsumersAreTracked(t *testing.T) {
	t.Parallel()
	const oldest, next, stored, nextOnReturn = 0, 2, 3, 6
	for _, tc := range []struct {
		name, tag     string
		args          amqp.Table
		start, resume int
	}{
		{"a name", "billing", nil, next, stored},
		{"a void offset", "billing", from(nil), next, stored},
		{"a server's tag", "amq.ctag-1", nil, next, nextOnReturn},
		{"pika's tag", "ctag1.5f", nil, next, nextOnReturn},
		{"Bunny's tag", "bunny-17", nil, next, nextOnReturn},
		{"an offset", "billing", from("first"), oldest, oldest},
		{"next", "billing", from("next"), next, nextOnReturn},
		{"switched on", "billing", amqp.Table{"x-stream-offset": "first", tracking: true}, oldest, stored},
		{"switched on by a string", "billing", amqp.Table{"x-stream-offset": 1, tracking: "true"}, 1, stored},
		{"switched on for a library's tag", "ctag1.5f", amqp.Table{tracking: true}, next, stored},
		{"switched off", "billing", amqp.Table{tracking: false}, next, nextOnReturn},
		{"switched off by a string", "billing", amqp.Table{tracking: "false"}, next, nextOnReturn},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, noPositions)
			stream := c.stream("0", "1")
			consumer := c.readAs(tc.tag, stream, 10, tc.args)
			c.fill(stream, "2", "3", "4")
			must(t, consumer.wantOffsets(tc.start, 5)[stored-1-tc.start].Ack(true))
			consumer.leave()

			c.fill(stream, "5")
			consumer = c.readAs(tc.tag, stream, 10, tc.args)
			c.fill(stream, "6")
			consumer.wantOffsets(tc.resume, 7)
		})
	}
	run(t, "an empty tag", func(t *testing.T, c *client) {
		sluiceOnly(t, noPositions)
		stream, r, on := c.stream(), connectRaw(t), amqp.Table{tracking: true}
		call[*wire.BasicQosOk](r, 1, &wire.BasicQos{PrefetchCount: 1})
		tag := call[*wire.BasicConsumeOk](r, 1, &wire.BasicConsume{Queue: stream}).ConsumerTag
		c.fill(stream, "0")
		consumer := c.readAs(tag, stream, 1, on)
		c.fill(stream, "1")
		consumer.wantOffsets(1, 2)
		must(t, r.sock.Close())
	})
}

func TestPositionIsTheLowestUnsettledOffset(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name   string
		settle func(c *consumer, got []amqp.Delivery) error
		resume int
	}{
		{"nothing settled", func(*consumer, []amqp.Delivery) error { return nil }, 0},
		{"acks up to one", func(_ *consumer, got []amqp.Delivery) error { return got[2].Ack(true) }, 3},
		{"all acked", func(_ *consumer, got []amqp.Delivery) error { return got[4].Ack(true) }, 5},
		{"a gap", func(c *consumer, got []amqp.Delivery) error { return c.client.ack(got[4], got[0], got[2]) }, 1},
		{"a gap that closes", func(c *consumer, got []amqp.Delivery) error { return c.client.ack(got[2], got[1], got[0]) }, 3},
		{"nack", func(_ *consumer, got []amqp.Delivery) error { return got[1].Nack(true, false) }, 2},
		{"reject", func(_ *consumer, got []amqp.Delivery) error { return got[0].Reject(false) }, 1},
		{"requeue", func(c *consumer, got []amqp.Delivery) error {
			must(c.client.t, got[1].Reject(true))
			c.want("1*")
			return got[4].Ack(true)
		}, 1},
		{"an ack after the cancel", func(c *consumer, got []amqp.Delivery) error {
			c.cancel()
			return got[3].Ack(true)
		}, 4},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, noPositions)
			stream := c.stream()
			consumer := c.readAs("billing", stream, 10, nil)
			c.fill(stream, numbers(0, 5)...)
			must(t, tc.settle(consumer, consumer.wantOffsets(0, 5)))
			consumer.leave()
			c.fill(stream, "5")
			c.readAs("billing", stream, 10, nil).wantOffsets(tc.resume, 6)
		})
	}
}

func TestStoredPositions(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noPositions)
	fromFirst := amqp.Table{"x-stream-offset": "first", tracking: true}
	// advance starts a named consumer, acks the offsets [first, end) and leaves.
	advance := func(c *client, tag, stream string, first, end int) {
		c.t.Helper()
		consumer := c.readAs(tag, stream, 100, fromFirst)
		must(c.t, consumer.wantOffsets(first, end)[end-first-1].Ack(true))
		consumer.leave()
	}
	run(t, "a consumer that acks 40 of 100 and dies resumes at the 41st", func(t *testing.T, c *client) {
		stream := c.stream(numbers(0, 200)...)
		consumer := connect(t).readAs("billing", stream, 100, fromFirst)
		must(t, consumer.client.ack(consumer.wantOffsets(0, 100)[:40]...))
		consumer.client.die()
		c.readAs("billing", stream, 100, nil).wantOffsets(40, 140)
	})
	run(t, "belong to one tag on one stream", func(_ *testing.T, c *client) {
		left, right := c.stream(numbers(0, 9)...), c.stream(numbers(0, 9)...)
		advance(c, "billing", left, 0, 3)
		advance(c, "audit", left, 0, 5)
		advance(c, "billing", right, 0, 7)
		advance(c, "billing", left, 3, 9)
		advance(c, "audit", left, 5, 9)
		advance(c, "billing", right, 7, 9)
	})
	run(t, "are untouched by an untracked replay", func(t *testing.T, c *client) {
		stream := c.stream(numbers(0, 9)...)
		advance(c, "billing", stream, 0, 3)
		replay := c.readAs("billing", stream, 10, from("first"))
		must(t, replay.wantOffsets(0, 9)[8].Ack(true))
		replay.leave()
		advance(c, "billing", stream, 3, 9)
	})
	run(t, "pass to the newer of two consumers", func(t *testing.T, c *client) {
		stream := c.stream(numbers(0, 5)...)
		older, newer := c.readAs("billing", stream, 10, fromFirst), c.readAs("billing", stream, 10, nil)
		c.fill(stream, "5")
		must(t, newer.wantOffsets(0, 6)[1].Ack(true))
		newer.leave()
		must(t, older.wantOffsets(0, 6)[5].Ack(true))
		older.leave()
		advance(c, "billing", stream, 2, 6)
	})
	run(t, "go with the stream", func(t *testing.T, c *client) {
		stream := c.stream(numbers(0, 5)...)
		advance(c, "billing", stream, 0, 3)
		must(t, errorOf(c.QueueDelete(stream, false, false, false)))
		must(t, errorOf(c.QueueDeclare(stream, true, false, false, false, streamArgs(nil))))
		c.fill(stream, numbers(0, 5)...)
		advance(c, "billing", stream, 0, 5)
	})
	run(t, "never give up on a message", func(t *testing.T, c *client) {
		consumer := c.readAs("billing", c.stream("poison", "next"), 1, fromFirst)
		must(t, consumer.want("poison")[0].Reject(true))
		for range 30 {
			must(t, consumer.want("poison*")[0].Reject(true))
		}
	})
}
