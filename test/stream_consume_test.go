package test

import (
	"maps"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

func readingStream(args amqp.Table) func(*client) error {
	return func(c *client) error {
		c.prefetch(1)
		return errorOf(c.tryConsume(c.stream(), consumeOptions{args: args}))
	}
}

func TestStreamConsumeRefusals(t *testing.T) {
	t.Parallel()
	consume := func(perConsumer, perChannel int, options consumeOptions) func(*client) error {
		return func(c *client) error {
			c.prefetch(perConsumer)
			if perChannel > 0 {
				must(c.t, c.Qos(perChannel, 0, true))
			}
			return errorOf(c.tryConsume(c.stream(), options))
		}
	}
	const ignoresFlags = "RabbitMQ deletes the stream regardless"
	testRefusals(t, []refusal{
		{"no prefetch", precondition("prefetch"), consume(0, 0, consumeOptions{})},
		{"only a channel prefetch", precondition("prefetch"), consume(0, 5, consumeOptions{})},
		{"no-ack without prefetch", channelError(406), consume(0, 0, consumeOptions{autoAck: true})},
		{"no-ack", connectionError(540), consume(5, 0, consumeOptions{autoAck: true})},
		{"a channel prefetch too", connectionError(540), consume(5, 5, consumeOptions{})},
		{"x-priority", precondition("x-priority"), readingStream(amqp.Table{"x-priority": 1})},
		{"get", connectionError(540), func(c *client) error { return c.tryGet(c.stream("kept")) }},
		{"delete if empty", channelError(406).unlikeRabbitMQ(ignoresFlags), func(c *client) error {
			return errorOf(c.QueueDelete(c.stream("kept"), false, true, false))
		}},
		{"delete if unused", channelError(406).unlikeRabbitMQ(ignoresFlags), func(c *client) error {
			stream := c.stream()
			c.channel().read(stream, 1, nil)
			return errorOf(c.QueueDelete(stream, true, false, false))
		}},
	})
}

func TestStreamConsumers(t *testing.T) {
	t.Parallel()
	run(t, "each has its own position", func(t *testing.T, c *client) {
		stream := c.stream(numbers(0, 5)...)
		stuck, behind, live := c.read(stream, 1, from("first")), connect(t).read(stream, 10, from(3)), c.read(stream, 10, from("next"))
		c.fill(stream, "5", "6")
		live.wantOffsets(5, 7)
		behind.wantOffsets(3, 7)
		stuck.wantOffsets(0, 1)
		stuck.cancel()
	})
	run(t, "exclusive is not enforced", func(_ *testing.T, c *client) {
		stream, options := c.stream("0"), consumeOptions{exclusive: true, args: from("first")}
		c.prefetch(1)
		c.consumeWith(stream, options).wantOffsets(0, 1)
		c.consumeWith(stream, options).wantOffsets(0, 1)
	})
	run(t, "catching up while messages arrive", func(t *testing.T, c *client) {
		const backlog = 300
		stream := c.stream(numbers(0, backlog)...)
		consumer := connect(t).read(stream, 50, from("first"))
		for n := range backlog { // two are read for each one written
			c.publish("", stream, mixed(backlog+n))
			must(t, consumer.wantOffsets(2*n, 2*n+2)[1].Ack(true))
		}
	})
	run(t, "what one leaves unacked goes to no other", func(t *testing.T, c *client) {
		stream, leaver := c.stream("0"), c.channel()
		leaver.read(stream, 1, from("first")).wantOffsets(0, 1)
		other := c.read(stream, 10, from("next"))
		must(t, leaver.Close())
		c.fill(stream, "1")
		other.wantOffsets(1, 2)
	})
	run(t, "one that never reads holds nobody up", func(t *testing.T, c *client) {
		const total = 200
		stream, stalled, body := c.stream(), connectRaw(t), string(noise(64<<10))
		call[*wire.BasicQosOk](stalled, 1, &wire.BasicQos{PrefetchCount: total})
		call[*wire.BasicConsumeOk](stalled, 1, &wire.BasicConsume{Queue: stream})
		healthy := c.read(stream, total, nil)
		for range total {
			c.publish("", stream, text(body))
		}
		for n := range int64(total) {
			wantEqual[fieldValue](t, "offset", healthy.next().Headers["x-stream-offset"], n)
		}
		must(t, stalled.sock.Close())
	})
	for name, settle := range map[string]func(amqp.Delivery) error{
		"ack":    func(d amqp.Delivery) error { return d.Ack(false) },
		"nack":   func(d amqp.Delivery) error { return d.Nack(false, false) },
		"reject": func(d amqp.Delivery) error { return d.Reject(false) },
	} {
		run(t, name+" frees one slot and removes nothing", func(t *testing.T, c *client) {
			stream := c.stream()
			for _, body := range numbers(0, 5) {
				c.fill(stream, body)
			}
			consumer := c.read(stream, 2, from("first"))
			must(t, settle(consumer.wantOffsets(0, 2)[1]))
			held := consumer.wantOffsets(2, 3)[0]
			consumer.cancel()
			must(t, settle(held))
			c.read(stream, 5, from("first")).wantOffsets(0, 5)
		})
	}
}

func TestStreamRequeue(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ treats a requeue as an ack")
	run(t, "sends it again to that consumer alone", func(t *testing.T, c *client) {
		stream := c.stream("0", "1", "2")
		other, consumer := c.channel().read(stream, 10, from("first")), c.read(stream, 2, from("first"))
		consumer.wantOffsets(0, 2)
		must(t, c.Nack(2, true, true))
		again := consumer.want("0*", "1*")[1]
		wantEqual[fieldValue](t, "offset", again.Headers["x-stream-offset"], int64(1))
		must(t, again.Ack(true))
		consumer.wantOffsets(2, 3)
		c.fill(stream, "3")
		other.wantOffsets(0, 4)
	})
	run(t, "moves on after 20 tries", func(t *testing.T, c *client) {
		consumer := c.read(c.stream("poison", "next"), 1, from("first"))
		must(t, consumer.want("poison")[0].Reject(true))
		for range 19 {
			must(t, consumer.want("poison*")[0].Reject(true))
		}
		consumer.want("next")
	})
}

func TestStreamPurge(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ cannot purge a stream")
	c := connect(t)
	stream := c.stream(numbers(0, 5)...)
	midway := c.read(stream, 1, from("first"))
	held := midway.wantOffsets(0, 1)[0]
	c.wantPurged(stream, 5)
	c.wantReady(stream, 0)
	last := c.read(stream, 10, from("last"))

	c.fill(stream, "5", "6")
	c.wantReady(stream, 2)
	last.wantOffsets(5, 7)
	for _, belowTheOldest := range []amqp.Table{from("first"), from(2), from(-4), from("1h")} {
		c.read(stream, 10, belowTheOldest).wantOffsets(5, 7)
	}
	must(t, held.Ack(false))
	midway.wantOffsets(5, 6)
}

func TestStreamKeepsTheMessage(t *testing.T) {
	t.Parallel()
	shortLived := everyProperty()
	shortLived.Expiration = "0"
	withHeaders := func(headers amqp.Table) amqp.Publishing {
		return amqp.Publishing{DeliveryMode: amqp.Transient, Headers: headers}
	}
	for _, tc := range []struct {
		name       string
		sent       amqp.Publishing
		sluiceOnly string
	}{
		{"every property", everyProperty(), ""},
		{"expiration has no effect", shortLived, ""},
		{"the publisher's offset is replaced", withHeaders(amqp.Table{"a": "1", "x-stream-offset": "forged", "z": "2"}), ""},
		{"no delivery mode", amqp.Publishing{}, "RabbitMQ sets it to 1"},
		{"array and table headers", withHeaders(amqp.Table{"list": []any{"a", int32(1)}, "table": amqp.Table{"k": "v"}}), "RabbitMQ drops them"},
		{"decimal header", withHeaders(amqp.Table{"price": amqp.Decimal{Scale: 2, Value: 1999}}), "RabbitMQ answers 541"},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, tc.sluiceOnly)
			exchange, stream := c.exchange("topic", nil), c.stream("earlier")
			c.bind(stream, exchange, "order.#")
			c.publishConfirmed(exchange, "order.eu.created", tc.sent)
			got := c.read(stream, 1, from(1)).next()
			wantEqual(t, "origin", []string{got.Exchange, got.RoutingKey}, []string{exchange, "order.eu.created"})

			want := tc.sent
			want.Headers = amqp.Table{}
			maps.Copy(want.Headers, tc.sent.Headers)
			want.Headers["x-stream-offset"] = int64(1)
			wantEqual(t, "message", asPublished(got), want)
		})
	}
}

func TestStreamBindsToAnyExchange(t *testing.T) {
	t.Parallel()
	c := connect(t)
	stream := c.stream()
	kinds := []string{"direct", "fanout", "topic", "headers", hashType}
	for _, kind := range kinds {
		exchange := c.exchange(kind, nil)
		c.bind(stream, exchange, "1")
		c.publishConfirmed(exchange, "1", text(kind))
	}
	c.read(stream, 10, from("first")).want(kinds...)
}
