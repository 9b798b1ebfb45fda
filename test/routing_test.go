package test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestRoutingByKey(t *testing.T) {
	t.Parallel()
	type keys = []string
	longKey := strings.Repeat("a.", 120)
	for _, tc := range []struct {
		kind, binding string
		takes, misses keys
	}{
		{"direct", "order", keys{"order"}, keys{"Order", "order.eu", ""}},
		{"direct", "", keys{""}, keys{"order"}},
		{"direct", "#", keys{"#"}, keys{"order"}},
		{"fanout", "ignored", keys{"", "anything"}, nil},
		{"topic", "order.*", keys{"order.created", "order.", "order.*"}, keys{"order.eu.created", "order", "orders.created"}},
		{"topic", "order.#", keys{"order.eu.created", "order.created"}, keys{"orders", "eu.order"}},
		{"topic", "eu.#", keys{"eu", "eu."}, keys{"", "europe"}},
		{"topic", "*.*.alert", keys{"eu.disk.alert", "..alert"}, keys{"eu.alert", "a.b.c.alert"}},
		{"topic", "#", keys{"", ".", "a", "a.b.c", longKey}, nil},
		{"topic", "*", keys{"a", "#"}, keys{"", "a.b", "."}},
		{"topic", "", keys{""}, keys{"a", "."}},
		{"topic", "#.z", keys{"z", "a.b.z", "z.z"}, keys{"z.a"}},
		{"topic", "a.#.z", keys{"a.z", "a.b.c.z", "a.z.z"}, keys{"a", "a.z.b"}},
		{"topic", "#.*.#", keys{"a", "a.b.c"}, keys{""}},
		{"topic", "a..b", keys{"a..b"}, keys{"a.b", "a.x.b"}},
		{"topic", "a*.b#", keys{"a*.b#"}, keys{"ax.bx", "a.b"}},
		{"topic", "a.b", keys{"a.b"}, keys{"a.*", "#", "a.b."}},
	} {
		run(t, tc.kind+" "+tc.binding, func(_ *testing.T, c *client) {
			exchange := c.exchange(tc.kind, nil)
			queue := c.boundQueue(exchange, tc.binding)
			for _, key := range append(tc.misses, tc.takes...) {
				c.publish(exchange, key, text(key))
			}
			c.wantDrained(queue, tc.takes...)
		})
	}
}

func TestTopicPatternsThatInviteBacktracking(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "these patterns could tie up another broker for good")
	c := connect(t)
	exchange, key := c.exchange("topic", nil), strings.Repeat("a.", 126)
	queue := c.boundQueue(exchange, strings.Repeat("#.", 100)+"z", strings.Repeat("#.a.", 50)+"z", strings.Repeat("#.*.", 50)+"z")
	c.publish(exchange, key+"y", text("miss"))
	c.publish(exchange, key+"z", text("hit"))
	c.wantDrained(queue, "hit")
}

func TestBindings(t *testing.T) {
	t.Parallel()
	run(t, "each queue gets one copy", func(_ *testing.T, c *client) {
		exchange := c.exchange("topic", nil)
		many, one := c.boundQueue(exchange, "#", "a.*", "*.b", "a.b"), c.boundQueue(exchange, "a.b")
		c.publish(exchange, "a.b", text("once"))
		c.wantDrained(many, "once")
		c.wantDrained(one, "once")
	})
	for _, kind := range []string{"direct", "fanout", "topic", "headers", hashType} {
		run(t, kind+" bindings differ by their arguments", func(t *testing.T, c *client) {
			exchange, args := c.exchange(kind, nil), amqp.Table{"x-note": "second"}
			queue := c.boundQueue(exchange, "1", "1")
			must(t, c.QueueBind(queue, "1", exchange, false, args))
			if kind == hashType {
				sluiceOnly(t, "RabbitMQ starves a queue that loses one of two bindings")
			}
			must(t, c.QueueUnbind(queue, "1", exchange, nil))
			wantEqual(t, "routed with one left", c.routes(exchange, "1", text("")), true)
			must(t, c.QueueUnbind(queue, "1", exchange, args))
			wantEqual(t, "routed with none left", c.routes(exchange, "1", text("")), false)
		})
	}
	run(t, "unbinding a pattern spares its neighbours", func(t *testing.T, c *client) {
		exchange := c.exchange("topic", nil)
		queue := c.boundQueue(exchange, "a", "a.b", "a.b.c")
		must(t, c.QueueUnbind(queue, "a.b", exchange, nil))
		for _, key := range []string{"a", "a.b", "a.b.c"} {
			c.publish(exchange, key, text(key))
		}
		c.wantDrained(queue, "a", "a.b.c")
	})
	run(t, "a publisher sees another connection's changes", func(t *testing.T, c *client) {
		admin := connect(t)
		exchange := admin.exchange("topic", nil)
		wantEqual(t, "routed before the bind", c.routes(exchange, "key", text("")), false)
		queue := admin.boundQueue(exchange, "*")
		wantEqual(t, "routed after the bind", c.routes(exchange, "key", text("")), true)
		must(t, errorOf(admin.QueueDelete(queue, false, false, false)))
		wantEqual(t, "routed after the delete", c.routes(exchange, "key", text("")), false)
	})
}

func TestExchangeToExchange(t *testing.T) {
	t.Parallel()
	run(t, "each hop filters and the message keeps its origin", func(t *testing.T, c *client) {
		first, second := c.exchange("topic", nil), c.exchange("topic", nil)
		c.link(first, second, "order.*")
		queue := c.boundQueue(second, "*.paid")
		for _, key := range []string{"order.sent", "invoice.paid", "order.paid"} {
			c.publish(first, key, text(key))
		}
		got := c.get(queue)
		wantEqual(t, "origin", []string{got.Exchange, got.RoutingKey}, []string{first, "order.paid"})

		must(t, c.ExchangeUnbind(second, "order.*", first, false, nil))
		wantEqual(t, "routed after the unbind", c.routes(first, "order.paid", text("")), false)
		c.wantDrained(queue)
	})
	run(t, "cycles and diamonds give one copy", func(_ *testing.T, c *client) {
		exchanges := []string{c.exchange("fanout", nil), c.exchange("fanout", nil), c.exchange("fanout", nil)}
		everywhere, atTheEnd := c.queue(), c.boundQueue(exchanges[2], "")
		for _, source := range exchanges {
			c.bind(everywhere, source, "")
			for _, destination := range exchanges {
				c.link(source, destination, "")
			}
		}
		c.publish(exchanges[0], "", text("once"))
		c.wantDrained(everywhere, "once")
		c.wantDrained(atTheEnd, "once")
	})
	run(t, "a queue and an exchange may share a name", func(t *testing.T, c *client) {
		source, name := c.exchange("fanout", nil), c.exchange("fanout", nil)
		deleteQueueLater(t, name)
		must(t, errorOf(c.QueueDeclare(name, true, false, false, false, nil)))
		c.bind(name, source, "")
		c.link(source, name, "")
		behind := c.boundQueue(name, "")
		c.publish(source, "", text("both"))
		c.wantDrained(name, "both")
		c.wantDrained(behind, "both")
	})
}
