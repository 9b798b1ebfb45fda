package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestBuiltInExchanges(t *testing.T) {
	t.Parallel()
	for name, kind := range map[string]string{
		"amq.direct": "direct", "amq.fanout": "fanout", "amq.topic": "topic", "amq.headers": "headers", "amq.match": "headers",
	} {
		run(t, name, func(t *testing.T, c *client) {
			must(t, c.ExchangeDeclare(name, kind, true, false, false, false, nil))
			key := uniqueName()
			queue := c.boundQueue(name, key)
			c.publishConfirmed(name, key, text("hello"))
			c.wantDrained(queue, "hello")
		})
	}
}

func TestExchangeRefusals(t *testing.T) {
	t.Parallel()
	redeclare := func(kind string, durable, autoDelete, internal bool, args amqp.Table) func(*client) error {
		return func(c *client) error {
			return c.ExchangeDeclare(c.exchange("direct", nil), kind, durable, autoDelete, internal, false, args)
		}
	}
	declare := func(name, kind string) func(*client) error {
		return func(c *client) error { return c.ExchangeDeclare(name, kind, true, false, false, false, nil) }
	}
	missing := uniqueName()
	testRefusals(t, []refusal{
		{"another type", precondition("type"), redeclare("topic", false, false, false, nil)},
		{"another durability", precondition("durable"), redeclare("direct", true, false, false, nil)},
		{"another auto-delete", precondition("auto_delete"), redeclare("direct", false, true, false, nil)},
		{"another internal", precondition("internal"), redeclare("direct", false, false, true, nil)},
		{"another alternate", precondition("alternate-exchange"), redeclare("direct", false, false, false, alternate("other"))},
		{"built-in with another type", precondition("type"), declare("amq.direct", "topic")},
		{"unknown type", precondition("roundabout"), declare(missing, "roundabout")},
		{"reserved prefix", channelError(403), declare("amq."+missing, "direct")},
		{"declare the default", channelError(403), declare("", "direct")},
		{"passive and missing", channelError(404), func(c *client) error { return c.findExchange(missing) }},

		{"delete the default", channelError(403), func(c *client) error { return c.ExchangeDelete("", false, false) }},
		{"delete a built-in", channelError(403), func(c *client) error { return c.ExchangeDelete("amq.direct", false, false) }},
		{"delete if unused", precondition("in use"), func(c *client) error {
			exchange := c.exchange("direct", nil)
			c.boundQueue(exchange, "key")
			return c.ExchangeDelete(exchange, true, false)
		}},

		{"bind to the default", channelError(403), func(c *client) error { return c.QueueBind(c.queue(), "key", "", false, nil) }},
		{"unbind from the default", channelError(403), func(c *client) error { return c.QueueUnbind(c.queue(), "key", "", nil) }},
		{"bind to a missing exchange", channelError(404), func(c *client) error { return c.QueueBind(c.queue(), "", missing, false, nil) }},
		{"bind a missing queue", channelError(404), func(c *client) error { return c.QueueBind(missing, "", "amq.direct", false, nil) }},
		{"default as source", channelError(403), func(c *client) error { return c.ExchangeBind("amq.direct", "", "", false, nil) }},
		{"default as destination", channelError(403), func(c *client) error { return c.ExchangeBind("", "", "amq.direct", false, nil) }},
		{"missing source", channelError(404), func(c *client) error { return c.ExchangeBind("amq.direct", "", missing, false, nil) }},
		{"missing destination", channelError(404), func(c *client) error { return c.ExchangeBind(missing, "", "amq.direct", false, nil) }},

		{"publish to a missing exchange", channelError(404), func(c *client) error { return c.Publish(missing, "", false, false, text("")) }},
		{"publish to a deleted exchange", channelError(404), func(c *client) error {
			exchange := c.exchange("fanout", nil)
			c.publishConfirmed(exchange, "", text(""))
			must(c.t, connect(c.t).ExchangeDelete(exchange, false, false))
			return c.Publish(exchange, "", false, false, text(""))
		}},
	})
}

func TestExchangeLifecycle(t *testing.T) {
	t.Parallel()
	run(t, "redeclaring keeps the bindings", func(t *testing.T, c *client) {
		exchange := c.exchange("direct", nil)
		c.boundQueue(exchange, "key")
		must(t, c.ExchangeDeclare(exchange, "direct", false, false, false, false, amqp.Table{"unknown": "not compared"}))
		must(t, c.ExchangeDeclarePassive(exchange, "topic", true, true, true, false, nil))
		wantEqual(t, "routed", c.routes(exchange, "key", text("")), true)
	})
	run(t, "removing what is not there succeeds", func(t *testing.T, c *client) {
		must(t, c.ExchangeDelete(uniqueName(), false, false))
		must(t, c.QueueUnbind(c.queue(), "key", "amq.direct", nil))
		must(t, c.QueueUnbind(uniqueName(), "key", uniqueName(), nil))
		must(t, c.ExchangeUnbind(uniqueName(), "key", uniqueName(), false, nil))
	})
	run(t, "deleting drops the bindings at both ends", func(t *testing.T, c *client) {
		upstream, exchange := c.exchange("fanout", nil), c.exchange("fanout", nil)
		c.link(upstream, exchange, "")
		queue := c.boundQueue(exchange, "")
		wantEqual(t, "routed at first", c.routes(upstream, "", text("")), true)

		must(t, c.ExchangeDelete(exchange, false, false))
		must(t, c.ExchangeDeclare(exchange, "fanout", false, false, false, false, nil))
		wantEqual(t, "routed from it", c.routes(exchange, "", text("")), false)
		c.bind(queue, exchange, "")
		wantEqual(t, "routed to it", c.routes(upstream, "", text("")), false)
	})
	run(t, "being a destination is not being in use", func(t *testing.T, c *client) {
		exchange := c.exchange("fanout", nil)
		c.link(c.exchange("fanout", nil), exchange, "")
		must(t, c.ExchangeDelete(exchange, true, false))
		wantEqual(t, "exists", c.hasExchange(exchange), false)
	})
	run(t, "internal takes messages only from exchanges", func(t *testing.T, c *client) {
		front, internal := c.exchange("fanout", nil), exchangeName(t)
		must(t, c.ExchangeDeclare(internal, "fanout", false, false, true, false, nil))
		c.link(front, internal, "")
		queue := c.boundQueue(internal, "")
		c.publish(front, "", text("indirect"))
		c.wantDrained(queue, "indirect")
		c.wantRefused(c.Publish(internal, "", false, false, text("direct")), channelError(403))
	})
}

func TestAutoDeleteExchange(t *testing.T) {
	t.Parallel()
	declare := func(c *client) string {
		name := exchangeName(c.t)
		must(c.t, c.ExchangeDeclare(name, "direct", false, true, false, false, nil))
		return name
	}
	run(t, "goes with its last binding", func(t *testing.T, c *client) {
		exchange, queue := declare(c), c.queue()
		must(t, c.QueueUnbind(queue, "never bound", exchange, nil))
		wantEqual(t, "exists before any binding", c.hasExchange(exchange), true)
		c.bind(queue, exchange, "a")
		c.bind(queue, exchange, "b")
		must(t, c.QueueUnbind(queue, "a", exchange, nil))
		wantEqual(t, "exists with one binding", c.hasExchange(exchange), true)
		must(t, c.QueueUnbind(queue, "b", exchange, nil))
		wantEqual(t, "exists with none", c.hasExchange(exchange), false)
	})
	run(t, "outlives its source", func(t *testing.T, c *client) {
		source, exchange := c.exchange("direct", nil), declare(c)
		c.link(source, exchange, "")
		must(t, c.ExchangeDelete(source, false, false))
		wantEqual(t, "exists", c.hasExchange(exchange), true)
	})
	run(t, "cascades from the last consumer", func(t *testing.T, c *client) {
		shared, top, bottom, queue := declare(c), declare(c), declare(c), queueName(t)
		must(t, errorOf(c.QueueDeclare(queue, true, true, false, false, nil)))
		c.boundQueue(shared, "other")
		c.link(shared, top, "")
		c.link(top, bottom, "")
		c.bind(queue, bottom, "")
		c.consume(queue).cancel()
		eventually(t, "the chain is gone", func() bool { return !c.hasQueue(queue) && !c.hasExchange(bottom) && !c.hasExchange(top) })
		wantEqual(t, "the exchange with another binding exists", c.hasExchange(shared), true)
	})
}
