package test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const bySegment = "RabbitMQ drops only whole segments"

func TestRetentionBySize(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name          string
		limits        amqp.Table
		total, oldest int // each body is its offset, in decimal
	}{
		{"count", amqp.Table{"x-max-length": 3}, 13, 10},
		{"count just reached", amqp.Table{"x-max-length": 13}, 13, 0},
		{"count in a long stream", amqp.Table{"x-max-length": 777}, 2000, 1223},
		{"bytes that fit exactly", amqp.Table{"x-max-length-bytes": 7}, 13, 9},
		{"bytes with one to spare", amqp.Table{"x-max-length-bytes": 5}, 13, 11},
		{"bytes in a long stream", amqp.Table{"x-max-length-bytes": 4*777 + 3}, 2000, 1223},
		{"the count is tighter", amqp.Table{"x-max-length": 2, "x-max-length-bytes": 7, "x-max-age": "1h"}, 13, 11},
		{"the bytes are tighter", amqp.Table{"x-max-length": 9, "x-max-length-bytes": 7, "x-max-age": "1h"}, 13, 9},
		{"age alone", amqp.Table{"x-max-age": "1Y"}, 13, 0},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, bySegment)
			stream, padding := c.queueWith(streamArgs(tc.limits)), amqp.Table{"padding": string(noise(300))}
			var messages []amqp.Publishing
			for _, body := range numbers(0, tc.total) {
				messages = append(messages, amqp.Publishing{Headers: padding, Body: []byte(body)})
			}
			c.publishConfirmed("", stream, messages...)
			c.wantReady(stream, tc.total-tc.oldest)
			for _, start := range []fieldValue{"first", 0, -tc.total, "1h"} {
				wantSkipped(t, c.read(stream, tc.total, from(start)).wantOffsets(tc.oldest, tc.total), 0)
			}
		})
	}
	run(t, "a body over the limit", func(t *testing.T, c *client) {
		sluiceOnly(t, bySegment)
		stream := c.queueWith(streamArgs(amqp.Table{"x-max-length-bytes": 4}))
		c.fill(stream, "0", "too large")
		c.wantReady(stream, 0)
		c.fill(stream, "2")
		c.read(stream, 10, from("first")).wantOffsets(2, 3)
	})
}

func TestRetentionByAgeOnAnIdleStream(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, bySegment)
	const maxAge = 2 * time.Second
	c := connect(t)
	stream := c.queueWith(streamArgs(amqp.Table{"x-max-age": "2s"}))
	group, start := c.group(stream, nil), time.Now()
	c.fill(stream, "0", "1")
	<-time.After(maxAge / 2) // the next message has to be younger
	c.fill(stream, "2")

	c.awaitReady(stream, 1)
	if age := time.Since(start); age < maxAge {
		t.Fatalf("messages were dropped after %v", age)
	}
	c.read(stream, 10, from("first")).wantOffsets(2, 3)
	c.awaitReady(stream, 0)
	c.awaitReady(group, 0)
	c.fill(stream, "3")
	wantSkipped(t, c.read(group, 10, nil).wantOffsets(3, 4), 3)
}

// wantSkipped expects x-stream-skipped on the first delivery only, or on none if
// the count is 0.
func wantSkipped(t *testing.T, deliveries []amqp.Delivery, count int64) {
	t.Helper()
	for i, delivery := range deliveries {
		var want fieldValue
		if i == 0 && count > 0 {
			want = count
		}
		wantEqual(t, "x-stream-skipped on "+string(delivery.Body), delivery.Headers["x-stream-skipped"], want)
	}
}

func TestOvertakenReadersAreTold(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, bySegment)
	// Each reader starts at offset 0, and returns the way to start it again.
	type reader func(c *client, stream string) func() *consumer
	grouped := func(args amqp.Table) reader {
		return func(c *client, stream string) func() *consumer {
			group := c.group(stream, args)
			return func() *consumer { return c.channel().read(group, 1, nil) }
		}
	}
	readers := map[string]reader{
		"named consumer": func(c *client, stream string) func() *consumer {
			return func() *consumer {
				return c.readAs("billing", stream, 1, amqp.Table{"x-stream-offset": "first", tracking: true})
			}
		},
		"group":         grouped(nil),
		"ordered group": grouped(byRoutingKey),
	}
	// Each cause takes a stream that holds offset 0, and leaves it with 7 to 9.
	causes := map[string]func(c *client, stream string){
		"retention": func(c *client, stream string) { c.fill(stream, numbers(1, 10)...) },
		"a purge": func(c *client, stream string) {
			c.fill(stream, numbers(1, 7)...)
			c.wantPurged(stream, 3)
			c.fill(stream, numbers(7, 10)...)
		},
	}
	for name, reader := range readers {
		for cause, overtake := range causes {
			for _, state := range []string{"busy", "away"} {
				run(t, state+" "+name+" and "+cause, func(t *testing.T, c *client) {
					stream := c.queueWith(streamArgs(amqp.Table{"x-max-length": 3}))
					c.fill(stream, "0")
					start := reader(c, stream)
					consumer := start()
					held := consumer.wantOffsets(0, 1)[0]
					if state == "busy" {
						overtake(c, stream)
						must(t, held.Ack(false))
					} else {
						must(t, held.Ack(false))
						consumer.leave()
						overtake(c, stream)
						consumer = start()
					}
					wantSkipped(t, consumer.work("7", "8", "9"), 6)
				})
			}
		}
	}
	run(t, "untracked consumer", func(t *testing.T, c *client) {
		stream := c.queueWith(streamArgs(amqp.Table{"x-max-length": 3}))
		c.fill(stream, "0")
		consumer := c.read(stream, 1, from("first"))
		held := consumer.wantOffsets(0, 1)[0]
		c.fill(stream, numbers(1, 10)...)
		must(t, held.Ack(false))
		wantSkipped(t, consumer.work("7", "8", "9"), 6)
	})
	run(t, "a publisher cannot forge it", func(t *testing.T, c *client) {
		stream := c.stream()
		c.publishConfirmed("", stream, amqp.Publishing{Headers: amqp.Table{"x-stream-skipped": int64(5)}, Body: []byte("0")})
		wantSkipped(t, c.read(stream, 1, from("first")).wantOffsets(0, 1), 0)
		wantSkipped(t, c.read(c.group(stream, nil), 1, nil).wantOffsets(0, 1), 0)
	})
}

func TestRetentionRefusals(t *testing.T) {
	t.Parallel()
	changing := func(name string, before, after fieldValue) func(*client) error {
		return func(c *client) error {
			stream := c.queueWith(streamArgs(amqp.Table{name: before}))
			must(c.t, errorOf(c.QueueDeclare(stream, true, false, false, false, streamArgs(amqp.Table{name: before}))))
			return errorOf(c.QueueDeclare(stream, true, false, false, false, streamArgs(amqp.Table{name: after})))
		}
	}
	testRefusals(t, []refusal{
		{"negative count", precondition("x-max-length"), declaring(streamArgs(amqp.Table{"x-max-length": -1}))},
		{"count as a string", precondition("x-max-length"), declaring(streamArgs(amqp.Table{"x-max-length": "10"}))},
		{"age on a classic queue", precondition("x-max-age"), declaring(amqp.Table{"x-max-age": "1h"})},
		{"again with another age", precondition("x-max-age"), changing("x-max-age", "1h", "2h")},
		{"again with other bytes", precondition("x-max-length-bytes"), changing("x-max-length-bytes", 1000, 2000)},
		{"again with another count", precondition("x-max-length").unlikeRabbitMQ("RabbitMQ has no count"), changing("x-max-length", 10, 20)},
	})
}
