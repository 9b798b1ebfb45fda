package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func alternate(exchange string) amqp.Table { return amqp.Table{"alternate-exchange": exchange} }

func TestAlternateExchange(t *testing.T) {
	t.Parallel()
	for argument, reason := range map[string]string{"alternate-exchange": "", "x-alternate-exchange": "RabbitMQ ignores this name"} {
		run(t, argument+" takes what is unbound", func(t *testing.T, c *client) {
			sluiceOnly(t, reason)
			spare := c.exchange("topic", nil)
			exchange := c.exchange("direct", amqp.Table{argument: spare})
			bound, caught := c.boundQueue(exchange, "eu.bound"), c.boundQueue(spare, "eu.*")
			for key, routed := range map[string]bool{"eu.bound": true, "eu.stray": true, "us.stray": false} {
				wantEqual(t, key+" routed", c.routes(exchange, key, text(key)), routed)
			}
			got := c.get(caught)
			wantEqual(t, "origin", []string{got.Exchange, got.RoutingKey}, []string{exchange, "eu.stray"})
			c.wantDrained(caught)
			c.wantDrained(bound, "eu.bound")
		})
		run(t, argument+" must be a string", func(t *testing.T, c *client) {
			sluiceOnly(t, reason)
			c.wantRefused(errorOf(c.tryExchange("direct", amqp.Table{argument: 1})), precondition(argument))
		})
	}
	run(t, "missing until declared", func(t *testing.T, c *client) {
		spare := exchangeName(t)
		exchange := c.exchange("direct", alternate(spare))
		wantEqual(t, "routed while missing", c.routes(exchange, "key", text("")), false)
		must(t, c.ExchangeDeclare(spare, "fanout", false, false, false, false, nil))
		c.boundQueue(spare, "")
		wantEqual(t, "routed once declared", c.routes(exchange, "key", text("")), true)
	})
	run(t, "loops are unroutable", func(t *testing.T, c *client) {
		self, left, right := exchangeName(t), exchangeName(t), exchangeName(t)
		for name, spare := range map[string]string{self: self, left: right, right: left} {
			must(t, c.ExchangeDeclare(name, "direct", false, false, false, false, alternate(spare)))
		}
		wantEqual(t, "routed by itself", c.routes(self, "key", text("")), false)
		wantEqual(t, "routed by a pair", c.routes(left, "key", text("")), false)
	})
	run(t, "chains", func(_ *testing.T, c *client) {
		last := c.exchange("fanout", nil)
		queue := c.boundQueue(last, "")
		c.publish(c.exchange("direct", alternate(c.exchange("topic", alternate(last)))), "key", text("passed on"))
		c.wantDrained(queue, "passed on")
	})
	run(t, "unused when a binding leads nowhere", func(t *testing.T, c *client) {
		spare := c.exchange("fanout", nil)
		c.boundQueue(spare, "")
		exchange := c.exchange("direct", alternate(spare))
		c.link(exchange, c.exchange("fanout", nil), "key")
		wantEqual(t, "routed", c.routes(exchange, "key", text("")), false)
	})
	run(t, "used further down although a queue matched", func(_ *testing.T, c *client) {
		front, spare := c.exchange("fanout", nil), c.exchange("fanout", nil)
		c.link(front, c.exchange("direct", alternate(spare)), "")
		matched, caught := c.boundQueue(front, ""), c.boundQueue(spare, "")
		c.publish(front, "key", text("both"))
		c.wantDrained(matched, "both")
		c.wantDrained(caught, "both")
	})
}
