package test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const noDelays = "RabbitMQ needs a plugin to delay messages"

func delayedBy(delay fieldValue, body string) amqp.Publishing {
	return withHeader("x-delay", delay, body)
}

func (c *client) delayedExchange(kind string) string {
	c.t.Helper()
	return c.exchange("x-delayed-message", amqp.Table{"x-delayed-type": kind})
}

func TestDelayedExchange(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noDelays)
	for kind, args := range map[string]amqp.Table{"x-delayed-message": {"x-delayed-type": "topic"}, "topic": {"x-delayed-exchange": true}} {
		run(t, "releases by due time/"+kind, func(t *testing.T, c *client) {
			exchange := c.exchange(kind, args)
			must(t, c.ExchangeDeclare(exchange, kind, false, false, false, false, args))
			worker, other, start := c.consume(c.boundQueue(exchange, "order.*")), c.boundQueue(exchange, "user.*"), time.Now()
			c.publishConfirmed(exchange, "order.eu",
				delayedBy(int64(1)<<33, "in months"), delayedBy(6*soon, "c"), delayedBy(int16(soon), "a"), delayedBy(int64(soon), "b"))
			first := worker.want("a")[0]
			wantWaited(t, start, soon)
			wantEqual(t, "origin", []string{first.Exchange, first.RoutingKey}, []string{exchange, "order.eu"})
			wantEqual(t, "headers", first.Headers, nil)
			worker.want("b", "c")
			wantWaited(t, start, 6*soon)
			worker.cancel()
			c.wantDrained(other)
		})
	}
	run(t, "no usable delay", func(_ *testing.T, c *client) {
		exchange := c.delayedExchange("fanout")
		queue := c.boundQueue(exchange, "")
		c.publishConfirmed(exchange, "", text("0"), delayedBy(0, "1"), delayedBy(-never, "2"), delayedBy("3600000", "3"), delayedBy(3.6e6, "4"))
		c.consume(queue).want(numbers(0, 5)...)
	})
	run(t, "uses the bindings of the moment", func(t *testing.T, c *client) {
		exchange, late, stream := c.delayedExchange("fanout"), c.queue(), c.stream()
		early := c.boundQueue(exchange, "")
		c.publishConfirmed(exchange, "", delayedBy(5*soon, "0"))
		must(t, c.QueueUnbind(early, "", exchange, nil))
		c.bind(late, exchange, "")
		c.bind(stream, exchange, "")
		c.consume(late).want("0")
		c.read(stream, 1, from("first")).wantOffsets(0, 1)
		c.wantDrained(early)
	})
	run(t, "a held message counts as routed", func(t *testing.T, c *client) {
		wantEqual(t, "routed", c.routes(c.delayedExchange("direct"), "", delayedBy(never, "")), true)
	})
	run(t, "behind another exchange", func(t *testing.T, c *client) {
		front, exchange, start := c.exchange("fanout", nil), c.delayedExchange("fanout"), time.Now()
		c.link(front, exchange, "")
		direct, queue := c.boundQueue(front, ""), c.boundQueue(exchange, "")
		c.publishConfirmed(front, "", delayedBy(soon, "a"))
		c.consume(queue).want("a")
		wantWaited(t, start, soon)
		c.wantDrained(direct, "a")
	})
	run(t, "in a transaction", func(_ *testing.T, c *client) {
		exchange, tx := c.delayedExchange("fanout"), c.transaction()
		worker := c.consume(c.boundQueue(exchange, ""))
		tx.publish(exchange, "", delayedBy(1, "undone"))
		tx.rollback()
		tx.publish(exchange, "", delayedBy(soon, "a"))
		tx.commit()
		worker.want("a")
	})
	run(t, "a delete drops what is held", func(t *testing.T, c *client) {
		exchange := c.delayedExchange("fanout")
		c.publishConfirmed(exchange, "", delayedBy(3*soon, "dropped"))
		must(t, c.ExchangeDelete(exchange, false, false))
		must(t, c.ExchangeDeclare(exchange, "x-delayed-message", false, false, false, false, amqp.Table{"x-delayed-type": "fanout"}))
		worker := c.consume(c.boundQueue(exchange, ""))
		c.publishConfirmed(exchange, "", delayedBy(3*soon, "a"))
		worker.want("a")
	})
}

func TestDelayedExchangeRefusals(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noDelays)
	declare := func(kind string, args amqp.Table) func(*client) error {
		return func(c *client) error { return errorOf(c.tryExchange(kind, args)) }
	}
	refusals := []refusal{
		{"no type", precondition("x-delayed-type"), declare("x-delayed-message", nil)},
		{"the switch is a number", precondition("x-delayed-exchange"), declare("direct", amqp.Table{"x-delayed-exchange": 1})},
		{"again with another type", channelError(406), func(c *client) error {
			return c.ExchangeDeclare(c.delayedExchange("direct"), "x-delayed-message", false, false, false, false, amqp.Table{"x-delayed-type": "topic"})
		}},
	}
	for _, arg := range []argument{{"x-delayed-type", 1}, {"x-delayed-type", "sideways"}, {"x-delayed-type", "x-delayed-message"}} {
		refusals = append(refusals, refusal{arg.String(), precondition(arg.name), declare("x-delayed-message", arg.table())})
	}
	testRefusals(t, refusals)
}
