package test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// wantOffsets expects the offsets [first, end) of a stream in which each body is
// its own offset.
func (c *consumer) wantOffsets(first, end int) []amqp.Delivery {
	c.client.t.Helper()
	deliveries := c.want(numbers(first, end)...)
	for i, delivery := range deliveries {
		if got := delivery.Headers["x-stream-offset"]; got != int64(first+i) {
			c.client.t.Fatalf("x-stream-offset is %T %[1]v, want int64 %d", got, first+i)
		}
	}
	return deliveries
}

func TestWhereAConsumerStarts(t *testing.T) {
	t.Parallel()
	const (
		next     = 10 // the stream holds offsets 0 to 9
		waits    = "RabbitMQ waits until that offset exists"
		fromZero = "RabbitMQ starts at the oldest"
	)
	hourAgo := time.Now().Add(-time.Hour)
	for _, tc := range []struct {
		name       string
		args       amqp.Table
		start      int
		sluiceOnly string
	}{
		{"absent", nil, next, ""},
		{"void", from(nil), next, "RabbitMQ answers 541"},
		{"first", from("first"), 0, ""},
		{"next", from("next"), next, ""},
		{"last", from("last"), next - 1, "RabbitMQ starts at its last write batch"},
		{"zero", from(0), 0, ""},
		{"int8", from(int8(1)), 1, ""},
		{"uint8", from(uint8(2)), 2, ""},
		{"int16", from(int16(3)), 3, ""},
		{"uint16", from(uint16(4)), 4, ""},
		{"int32", from(int32(5)), 5, ""},
		{"uint32", from(uint32(6)), 6, ""},
		{"int64", from(int64(9)), 9, ""},
		{"the end", from(next), next, ""},
		{"past the end", from(1000), next, waits},
		{"Unix time as an integer", from(hourAgo.Unix()), next, waits},
		{"the last one", from(-1), next - 1, fromZero},
		{"the last three", from(int8(-3)), next - 3, fromZero},
		{"more than there are", from(-1000), 0, ""},
		{"the most negative", from(int64(-1 << 63)), 0, ""},
		{"timestamp before the oldest", from(hourAgo), 0, ""},
		{"timestamp in the future", from(time.Now().Add(time.Hour)), next, ""},
		{"timestamp beyond 64 bits of nanoseconds", from(time.Unix(1<<40, 0)), next, ""},
		{"seconds", from("600s"), 0, ""},
		{"minutes", from("10m"), 0, ""},
		{"hours", from("1h"), 0, ""},
		{"days", from("7D"), 0, ""},
		{"months", from("1M"), 0, ""},
		{"years", from("1Y"), 0, ""},
		{"tracking switched off", amqp.Table{"x-stream-offset": 4, "x-stream-automatic-offset-tracking": false}, 4, ""},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, tc.sluiceOnly)
			stream := c.stream(numbers(0, next)...)
			consumer := c.read(stream, 100, tc.args)
			c.fill(stream, numbers(next, next+2)...)
			consumer.wantOffsets(tc.start, next+2)
		})
	}
}

func TestStartingOnAnEmptyStream(t *testing.T) {
	t.Parallel()
	c := connect(t)
	stream := c.stream()
	var consumers []*consumer
	for _, args := range []amqp.Table{nil, from("first"), from("last"), from("next"), from(0), from(-1), from("1h"), from(time.Unix(1, 0))} {
		consumers = append(consumers, c.read(stream, 10, args))
	}
	c.fill(stream, "0", "1")
	for _, consumer := range consumers {
		consumer.wantOffsets(0, 2)
	}
}

func TestSeekingInALongStream(t *testing.T) {
	t.Parallel()
	const total = 4000
	c := connect(t)
	stream, padding := c.stream(), amqp.Table{"padding": string(noise(300))}
	var messages []amqp.Publishing
	for _, body := range numbers(0, total) {
		messages = append(messages, amqp.Publishing{Headers: padding, Body: []byte(body)})
	}
	c.publishConfirmed("", stream, messages...)
	for start := 1; start < total-3; start += 199 {
		consumer := c.read(stream, 3, from(start))
		consumer.wantOffsets(start, start+3)
		consumer.cancel()
	}
	c.read(stream, total, from("first")).wantOffsets(0, total)
}

func TestSeekingByArrivalTime(t *testing.T) {
	t.Parallel()
	c := connect(t)
	stream := c.stream()
	// The timestamp properties point the wrong way, to show that they play no part.
	c.publishConfirmed("", stream, amqp.Publishing{Body: []byte("0"), Timestamp: time.Now().Add(time.Hour)})
	between := time.Now().Truncate(time.Second).Add(time.Second)

	// AMQP counts time in seconds, so real ones have to pass.
	<-time.After(time.Until(between.Add(time.Second)))
	recent := c.read(stream, 10, from("1s"))
	c.publishConfirmed("", stream, amqp.Publishing{Body: []byte("1"), Timestamp: time.Unix(1, 0)}, text("2"))
	recent.wantOffsets(1, 3)
	c.read(stream, 10, from(between)).wantOffsets(1, 3)
}

func TestStreamOffsetRefusals(t *testing.T) {
	t.Parallel()
	refused := precondition("x-stream-offset")
	refusals := []refusal{
		{`"5"`, channelError(406), readingStream(from("5"))},
		{"on a classic queue", refused, func(c *client) error {
			c.prefetch(1)
			return errorOf(c.tryConsume(c.queue(), consumeOptions{args: from("first")}))
		}},
	}
	for _, offset := range []fieldValue{"FIRST", "oldest", "", true, 1.5} {
		refusals = append(refusals, refusal{fmt.Sprintf("%#v", offset), refused.unlikeRabbitMQ("RabbitMQ answers 541"), readingStream(from(offset))})
	}
	testRefusals(t, refusals)
}
