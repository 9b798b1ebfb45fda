package test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func declaring(args amqp.Table) func(*client) error {
	return func(c *client) error { return errorOf(c.tryQueue(args)) }
}

func TestQueueRefusals(t *testing.T) {
	t.Parallel()
	redeclare := func(durable, autoDelete, exclusive bool, args amqp.Table) func(*client) error {
		return func(c *client) error {
			return errorOf(c.QueueDeclare(c.queue(), durable, autoDelete, exclusive, false, args))
		}
	}
	quorum := func(durable, autoDelete, exclusive bool) func(*client) error {
		return func(c *client) error {
			return errorOf(c.QueueDeclare(uniqueName(), durable, autoDelete, exclusive, false, amqp.Table{"x-queue-type": "quorum"}))
		}
	}
	missing := uniqueName()
	testRefusals(t, []refusal{
		{"another durability", precondition("durable"), redeclare(false, false, false, nil)},
		{"another auto-delete", precondition("auto_delete"), redeclare(true, true, false, nil)},
		{"another exclusivity", channelError(405), redeclare(true, false, true, nil)},
		{"as a stream", precondition("x-queue-type"), redeclare(true, false, false, streamArgs(nil))},
		{"as a quorum queue", precondition("x-queue-type"), redeclare(true, false, false, amqp.Table{"x-queue-type": "quorum"})},
		{"unknown type", channelError(406), declaring(amqp.Table{"x-queue-type": "steam"})},
		{"type is a number", channelError(406), declaring(amqp.Table{"x-queue-type": 1})},
		{"transient quorum queue", channelError(406), quorum(false, false, false)},
		{"auto-delete quorum queue", channelError(406), quorum(true, true, false)},
		{"exclusive quorum queue", channelError(406), quorum(true, false, true)},
		{"reserved prefix", channelError(403), func(c *client) error { return errorOf(c.QueueDeclare("amq."+missing, true, false, false, false, nil)) }},

		{"passive and missing", channelError(404), func(c *client) error { return errorOf(c.findQueue(missing)) }},
		{"missing, with the longest name", channelError(404), func(c *client) error { return errorOf(c.findQueue(strings.Repeat("n", 255))) }},
		{"get from a missing queue", channelError(404), func(c *client) error { return c.tryGet(missing) }},
		{"consume a missing queue", channelError(404), func(c *client) error { return errorOf(c.tryConsume(missing, consumeOptions{})) }},
		{"purge a missing queue", channelError(404), func(c *client) error { return errorOf(c.QueuePurge(missing, false)) }},
		{"empty name before any declare", channelError(404), func(c *client) error { return c.tryGet("") }},
		{"empty name on another channel", channelError(404), func(c *client) error {
			c.channel().queue()
			return errorOf(c.QueuePurge("", false))
		}},

		{"delete if empty", precondition("not empty"), func(c *client) error { return errorOf(c.QueueDelete(c.queue("kept"), false, true, false)) }},
		{"delete if unused", precondition("in use"), func(c *client) error {
			queue := c.queue()
			c.channel().consume(queue)
			return errorOf(c.QueueDelete(queue, true, false, false))
		}},
	})
}

func (c *client) tryGet(queue string) error {
	_, _, err := c.Get(queue, false)
	return err
}

func TestQueueDeclare(t *testing.T) {
	t.Parallel()
	run(t, "again reports the counts", func(t *testing.T, c *client) {
		queue := c.queue("a", "b", "c")
		c.read(queue, 1, nil).want("a")
		for _, args := range []amqp.Table{nil, {"x-queue-type": "classic"}, {"unknown": "not compared"}} {
			got, err := c.QueueDeclare(queue, true, false, false, false, args)
			must(t, err)
			wantEqual(t, "queue", got, amqp.Queue{Name: queue, Messages: 2, Consumers: 1})
		}
	})
	run(t, "server-named", func(t *testing.T, c *client) {
		first, second := c.exclusiveQueue(), c.exclusiveQueue()
		if first == second || !strings.HasPrefix(first, "amq.gen-") {
			t.Fatalf("the names are %q and %q", first, second)
		}
		c.fill(first, "hello")
		c.wantDrained(first, "hello")
	})
	run(t, "transient outlives its connection", func(t *testing.T, c *client) {
		queue := queueName(t)
		must(t, errorOf(c.QueueDeclare(queue, false, false, false, false, nil)))
		c.fill(queue, "kept")
		must(t, c.conn.Close())
		connect(t).wantDrained(queue, "kept")
	})
	run(t, "quorum is a durable queue", func(t *testing.T, c *client) {
		args := amqp.Table{"x-queue-type": "quorum"}
		queue := c.queueWith(args)
		must(t, errorOf(c.QueueDeclare(queue, true, false, false, false, args)))
		c.fill(queue, "a", "b")
		c.wantDrained(queue, "a", "b")
	})
	run(t, "the empty name means the last one", func(t *testing.T, c *client) {
		exchange, earlier, last := c.exchange("direct", nil), c.queue("earlier"), c.queue("a", "b")
		wantEqual(t, "get", string(c.get("").Body), "a")
		c.wantPurged("", 1)

		c.bind("", exchange, "") // an empty key then stands for the queue's name too
		c.publish(exchange, last, text("c"))
		consumer := c.consume("")
		consumer.want("c")
		consumer.cancel()
		must(t, c.QueueUnbind("", "", exchange, nil))
		wantEqual(t, "routed after the unbind", c.routes(exchange, last, text("")), false)

		must(t, errorOf(c.QueueDelete("", false, false, false)))
		wantEqual(t, "exists", c.hasQueue(last), false)
		c.wantDrained(earlier, "earlier")
	})
}

func (c *client) wantPurged(queue string, count int) {
	c.t.Helper()
	purged, err := c.QueuePurge(queue, false)
	must(c.t, err)
	wantEqual(c.t, "purged messages", purged, count)
}

func TestPurgeSparesUnackedMessages(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.queue(numbers(0, 6)...)
	acked, held, requeued := c.get(queue), c.get(queue), c.get(queue)
	must(t, requeued.Reject(true))
	c.wantPurged(queue, 4)
	c.fill(queue, "later")
	must(t, acked.Ack(false))
	must(t, held.Reject(true))
	c.wantDrained(queue, "1*", "later")
}

func TestQueueDelete(t *testing.T) {
	t.Parallel()
	run(t, "a missing queue", func(t *testing.T, c *client) {
		count, err := c.QueueDelete(uniqueName(), true, true, false)
		must(t, err)
		wantEqual(t, "deleted messages", count, 0)
	})
	run(t, "unacked messages count as empty and unused", func(t *testing.T, c *client) {
		queue := c.queue("held")
		c.get(queue)
		must(t, errorOf(c.QueueDelete(queue, true, true, false)))
		wantEqual(t, "exists", c.hasQueue(queue), false)
	})
	run(t, "nothing passes to a new queue of that name", func(t *testing.T, c *client) {
		exchange, queue := c.exchange("fanout", nil), c.queue(numbers(0, 5)...)
		c.bind(queue, exchange, "")
		acked, requeued := c.get(queue), c.get(queue)
		count, err := c.QueueDelete(queue, false, false, false)
		must(t, err)
		wantEqual(t, "deleted messages", count, 3)

		must(t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
		wantEqual(t, "routed by the old binding", c.routes(exchange, "", text("")), false)
		c.fill(queue, "a", "b")
		must(t, acked.Ack(false))
		must(t, requeued.Reject(true))
		c.wantDrained(queue, "a", "b")
	})
	for kind, args := range map[string]amqp.Table{"queue": nil, "stream": streamArgs(nil)} {
		run(t, "cancels the consumers of a "+kind, func(t *testing.T, c *client) {
			queue, cancelled := c.queueWith(args), c.NotifyCancel(make(chan string, 1))
			consumer := c.read(queue, 1, nil)
			must(t, errorOf(connect(t).QueueDelete(queue, false, false, false)))
			wantEqual(t, "cancelled tag", await(t, "basic.cancel", cancelled), consumer.tag)
			must(t, errorOf(c.Consume(c.queue(), consumer.tag, false, false, false, false, nil)))
		})
	}
}

func (c *client) exclusiveQueue() string {
	c.t.Helper()
	queue, err := c.QueueDeclare("", false, false, true, false, nil)
	must(c.t, err)
	return queue.Name
}

func TestExclusiveQueue(t *testing.T) {
	t.Parallel()
	for name, use := range map[string]func(c *client, queue string) error{
		"declare": func(c *client, q string) error { return errorOf(c.QueueDeclare(q, false, false, true, false, nil)) },
		"inspect": func(c *client, q string) error { return errorOf(c.findQueue(q)) },
		"bind":    func(c *client, q string) error { return c.QueueBind(q, q, "amq.direct", false, nil) },
		"unbind":  func(c *client, q string) error { return c.QueueUnbind(q, q, "amq.direct", nil) },
		"get":     (*client).tryGet,
		"consume": func(c *client, q string) error { return errorOf(c.tryConsume(q, consumeOptions{})) },
		"purge":   func(c *client, q string) error { return errorOf(c.QueuePurge(q, false)) },
		"delete":  func(c *client, q string) error { return errorOf(c.QueueDelete(q, false, false, false)) },
	} {
		run(t, "only its connection may "+name, func(t *testing.T, owner *client) {
			queue, stranger := uniqueName(), connect(t)
			must(t, errorOf(owner.QueueDeclare(queue, false, false, true, false, nil)))
			owner.bind(queue, "amq.direct", queue)
			stranger.wantRefused(use(stranger, queue), channelError(405))
			must(t, use(owner.channel(), queue))
		})
	}
	for name, leave := range map[string]func(*client) error{
		"closes": func(c *client) error { return c.conn.Close() },
		"breaks": func(c *client) error { return c.sock.Close() },
	} {
		run(t, "lasts until its connection "+name, func(t *testing.T, owner *client) {
			queue, stranger := owner.exclusiveQueue(), connect(t)
			must(t, owner.Close())
			stranger.fill(queue, "anyone may publish")
			owner.channel().wantDrained(queue, "anyone may publish")
			must(t, leave(owner))
			eventually(t, "the queue is gone", func() bool { return !stranger.hasQueue(queue) })
		})
	}
	run(t, "its owner may not make it shared", func(t *testing.T, c *client) {
		queue := uniqueName()
		must(t, errorOf(c.QueueDeclare(queue, false, false, true, false, nil)))
		c.wantRefused(errorOf(c.QueueDeclare(queue, false, false, false, false, nil)), channelError(405))
	})
	run(t, "a former owner does not take its successor along", func(t *testing.T, former *client) {
		queue, witness, c := queueName(t), former.exclusiveQueue(), connect(t)
		must(t, errorOf(former.QueueDeclare(queue, false, false, true, false, nil)))
		must(t, errorOf(former.QueueDelete(queue, false, false, false)))
		must(t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
		must(t, former.conn.Close())
		eventually(t, "the former owner's queues are gone", func() bool { return !c.hasQueue(witness) })
		wantEqual(t, "exists", c.hasQueue(queue), true)
	})
}

func TestAutoDeleteQueueGoesWithItsLastConsumer(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*consumer) error{
		"cancel":            func(c *consumer) error { return c.client.Cancel(c.tag, false) },
		"channel close":     func(c *consumer) error { return c.client.Close() },
		"connection close":  func(c *consumer) error { return c.client.conn.Close() },
		"broken connection": func(c *consumer) error { return c.client.sock.Close() },
	} {
		run(t, name, func(t *testing.T, c *client) {
			queue, declarer := queueName(t), c.channel()
			must(t, errorOf(declarer.QueueDeclare(queue, true, true, false, false, nil)))
			declarer.fill(queue, "a get is no consumer")
			declarer.wantDrained(queue, "a get is no consumer")
			must(t, declarer.Close())

			first, last := connect(t).consume(queue), connect(t).consume(queue)
			must(t, leave(first))
			eventually(t, "one consumer is left", func() bool { return c.inspect(queue).Consumers == 1 })
			must(t, leave(last))
			eventually(t, "the queue is gone", func() bool { return !c.hasQueue(queue) })
		})
	}
}
