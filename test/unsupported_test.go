package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

// A feature that Sluice lacks is refused, because a client that asked for it
// would otherwise rely on it. Its rows leave this file when it is built.

func TestUnsupportedArguments(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ has these features, or ignores them")
	onExchange := func(args amqp.Table) func(*client) error {
		return func(c *client) error { return errorOf(c.tryExchange("direct", args)) }
	}
	onConsumer := func(args amqp.Table) func(*client) error {
		return func(c *client) error { return errorOf(c.tryConsume(c.queue(), consumeOptions{args: args})) }
	}
	onMessage := func(headers amqp.Table) func(*client) error {
		return func(c *client) error {
			return c.Publish("", c.queue(), false, false, amqp.Publishing{Headers: headers})
		}
	}
	var refusals []refusal
	for _, group := range []struct {
		place string
		use   func(amqp.Table) func(*client) error
		args  []argument
	}{
		{"queue", declaring, []argument{
			{"x-max-length", 10}, {"x-max-length-bytes", 1000}, {"x-message-ttl", 1000}, {"x-expires", 60_000},
			{"x-dead-letter-exchange", "dead"}, {"x-dead-letter-routing-key", "dead"}, {"x-overflow", "reject-publish"},
			{"x-max-priority", 5}, {"x-single-active-consumer", true}, {"x-delivery-limit", 3},
			{"x-delayed-retry-type", "all"}, {"x-delayed-retry-min", 100}, {"x-delayed-retry-max", 1000},
		}},
		{"exchange", onExchange, []argument{{"x-delayed-exchange", true}, {"x-delayed-type", "direct"}}},
		{"consumer", onConsumer, []argument{{"x-priority", 1}, {"x-priority", -1}}},
		{"header", onMessage, []argument{{"CC", []any{"other"}}, {"BCC", []any{"other"}}}},
	} {
		for _, arg := range group.args {
			refusals = append(refusals, refusal{group.place + " " + arg.String(), precondition(arg.name), group.use(arg.table())})
		}
	}
	testRefusals(t, refusals)
}

func TestUnsupportedFeatures(t *testing.T) {
	t.Parallel()
	const supported, directReplyTo = "RabbitMQ supports it", "amq.rabbitmq.reply-to"
	notImplemented := connectionError(540)
	publishing := func(message amqp.Publishing) func(*client) error {
		return func(c *client) error { return c.Publish("", c.queue(), false, false, message) }
	}
	testRefusals(t, []refusal{
		{"delayed exchange", precondition("x-delayed-"), func(c *client) error {
			return errorOf(c.tryExchange("x-delayed-message", amqp.Table{"x-delayed-type": "direct"}))
		}},
		{"expiration", precondition("expiration").unlikeRabbitMQ(supported), publishing(amqp.Publishing{Expiration: "1000"})},
		{"asking for a direct reply", channelError(406), publishing(amqp.Publishing{ReplyTo: directReplyTo})},
		{"consuming direct replies", precondition(directReplyTo).unlikeRabbitMQ(supported), func(c *client) error {
			return errorOf(c.tryConsume(directReplyTo, consumeOptions{autoAck: true}))
		}},
		{"immediate", notImplemented, func(c *client) error { return c.Publish("", c.queue(), false, true, text("")) }},
		{"pausing the flow", notImplemented, func(c *client) error { return c.Flow(false) }},
	})
}

func TestUnsupportedMethodsThatTheLibraryAvoids(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]wire.Method{
		"prefetch size":           &wire.BasicQos{PrefetchSize: 1024},
		"recover without requeue": &wire.BasicRecover{},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := connectRaw(t)
			r.send(method(1, request))
			r.wantRefused(connectionError(540))
		})
	}
}

func TestRefusedExpirationReachesNoDestination(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ supports expiration")
	c := connect(t)
	exchange, stream, publisher := c.exchange("fanout", nil), c.stream(), c.channel()
	c.bind(stream, exchange, "")
	queue := c.boundQueue(exchange, "")
	publisher.wantRefused(publisher.Publish(exchange, "", false, false, amqp.Publishing{Expiration: "1000"}), precondition("expiration"))
	c.publishConfirmed(exchange, "", text("0"))
	c.wantDrained(queue, "0")
	c.read(stream, 1, from("first")).wantOffsets(0, 1)
}

func TestConsumerPriorityZeroIsTheDefault(t *testing.T) {
	t.Parallel()
	c := connect(t)
	c.read(c.queue("hello"), 1, amqp.Table{"x-priority": 0}).want("hello")
}
