package test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// argument is one entry of an arguments table.
type argument struct {
	name  string
	value fieldValue
}

func (a argument) table() amqp.Table { return amqp.Table{a.name: a.value} }
func (a argument) String() string    { return fmt.Sprintf("%s=%#v", a.name, a.value) }

func TestStreamDeclareRefusals(t *testing.T) {
	t.Parallel()
	flags := func(durable, autoDelete, exclusive bool) func(*client) error {
		return func(c *client) error {
			return errorOf(c.QueueDeclare(uniqueName(), durable, autoDelete, exclusive, false, streamArgs(nil)))
		}
	}
	redeclare := func(args amqp.Table) func(*client) error {
		return func(c *client) error { return errorOf(c.QueueDeclare(c.stream(), true, false, false, false, args)) }
	}
	refusals := []refusal{
		{"transient", precondition("durable"), flags(false, false, false)},
		{"auto-delete", precondition("auto-delete"), flags(true, true, false)},
		{"exclusive", precondition("exclusive"), flags(true, false, true)},
		{"again without a type", precondition("x-queue-type"), redeclare(nil)},
		{"again as classic", precondition("x-queue-type"), redeclare(amqp.Table{"x-queue-type": "classic"})},
		{"again with retention", precondition("x-max-age"), redeclare(streamArgs(amqp.Table{"x-max-age": "1h"}))},
		{
			"x-message-ttl points to x-max-age", precondition("x-max-age").unlikeRabbitMQ("RabbitMQ gives no hint"),
			declaring(streamArgs(amqp.Table{"x-message-ttl": 1000})),
		},
	}
	for _, arg := range []argument{
		{"x-dead-letter-exchange", "dead"}, {"x-dead-letter-routing-key", "dead"}, {"x-expires", 60_000},
		{"x-delivery-limit", 3}, {"x-overflow", "reject-publish"}, {"x-single-active-consumer", true},
		{"x-max-priority", 5}, {"x-message-ttl", 1000}, {"x-max-length-bytes", -1}, {"x-max-length-bytes", "1000"},
		{"x-max-age", "7d"}, {"x-max-age", "100"}, {"x-max-age", "1h30m"}, {"x-max-age", "0s"}, {"x-max-age", 100},
	} {
		refusals = append(refusals, refusal{arg.String(), precondition(arg.name), declaring(streamArgs(arg.table()))})
	}
	testRefusals(t, refusals)
}

func TestStreamArgumentsWithoutEffect(t *testing.T) {
	t.Parallel()
	const refuses = "RabbitMQ refuses it"
	for arg, reason := range map[argument]string{
		{"x-stream-max-segment-size-bytes", 1_000_000}:            "",
		{"x-stream-max-segment-size-bytes", int64(4_000_000_000)}: refuses,
		{"x-stream-filter-size-bytes", 32}:                        "",
		{"x-stream-filter-size-bytes", 8}:                         refuses,
		{"x-queue-mode", "lazy"}:                                  refuses,
		{"x-initial-cluster-size", 1}:                             "",
		{"x-queue-leader-locator", "balanced"}:                    "",
		{"x-unheard-of", true}:                                    "",
	} {
		run(t, arg.String(), func(t *testing.T, c *client) {
			sluiceOnly(t, reason)
			stream := c.queueWith(streamArgs(arg.table()))
			c.fill(stream, "kept")
			c.read(stream, 1, from("first")).want("kept")
		})
	}
}

func TestStreamDeclare(t *testing.T) {
	t.Parallel()
	run(t, "again keeps the messages", func(t *testing.T, c *client) {
		stream := c.stream("kept")
		must(t, errorOf(c.QueueDeclare(stream, true, false, false, false, streamArgs(amqp.Table{"x-unheard-of": 1}))))
		c.read(stream, 1, from("first")).want("kept")
	})
	run(t, "server-named", func(t *testing.T, c *client) {
		sluiceOnly(t, "RabbitMQ wants a name")
		stream, err := c.QueueDeclare("", true, false, false, false, streamArgs(nil))
		must(t, err)
		deleteQueueLater(t, stream.Name)
		c.fill(stream.Name, "kept")
		c.read(stream.Name, 1, from("first")).want("kept")
	})
	run(t, "reports exact counts", func(t *testing.T, c *client) {
		sluiceOnly(t, "RabbitMQ's counts lag")
		stream := c.stream(numbers(0, 10)...)
		must(t, c.read(stream, 10, from("first")).want(numbers(0, 10)...)[9].Ack(true))
		wantEqual(t, "stream", c.inspect(stream), amqp.Queue{Name: stream, Messages: 10, Consumers: 1})
	})
	run(t, "after a delete starts from nothing", func(t *testing.T, c *client) {
		stream := c.stream("old", "older")
		must(t, errorOf(c.QueueDelete(stream, false, false, false)))
		must(t, errorOf(c.QueueDeclare(stream, true, false, false, false, streamArgs(nil))))
		c.fill(stream, "0")
		c.read(stream, 1, from("first")).wantOffsets(0, 1)
	})
}
