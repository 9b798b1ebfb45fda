package test

import "testing"

func TestPrefetchPerConsumer(t *testing.T) {
	t.Parallel()
	run(t, "each settlement frees one slot", func(t *testing.T, c *client) {
		queue := c.queue(numbers(0, 10)...)
		consumer := c.read(queue, 3, nil)
		got := consumer.want("0", "1", "2")
		c.wantReady(queue, 7)
		must(t, got[1].Ack(false))
		consumer.want("3")
		c.wantReady(queue, 6)
		must(t, got[2].Nack(true, false))
		consumer.want("4", "5")
		c.wantReady(queue, 4)
	})
	run(t, "is fixed when the consumer starts", func(t *testing.T, c *client) {
		left, right := c.queue(numbers(0, 5)...), c.queue(numbers(0, 5)...)
		narrow, wide := c.read(left, 1, nil), c.read(right, 3, nil)
		wide.want("0", "1", "2")
		must(t, narrow.want("0")[0].Ack(false))
		narrow.want("1")
		c.wantReady(left, 3)
		c.wantReady(right, 2)
	})
	run(t, "a full consumer is passed over", func(_ *testing.T, c *client) {
		queue := c.queue("held")
		c.read(queue, 1, nil).want("held")
		free := c.read(queue, 0, nil)
		c.fill(queue, numbers(0, 5)...)
		free.want(numbers(0, 5)...)
	})
	run(t, "get and no-ack are not limited", func(t *testing.T, c *client) {
		queue := c.queue(numbers(0, 5)...)
		c.prefetch(1)
		must(t, c.Qos(1, 0, true))
		c.get(queue)
		c.get(queue)
		c.consumeWith(queue, consumeOptions{autoAck: true}).want("2", "3", "4")
	})
}

func TestPrefetchPerChannel(t *testing.T) {
	t.Parallel()
	run(t, "is shared across queues", func(t *testing.T, c *client) {
		left, right := c.queue("l1", "l2"), c.queue("r1", "r2", "r3", "r4")
		must(t, c.Qos(3, 0, true))
		held := c.consume(left).want("l1", "l2")
		consumer := c.consume(right)
		consumer.want("r1")
		c.wantReady(right, 3)

		must(t, held[0].Ack(false)) // a slot freed on one queue wakes the other
		consumer.want("r2")
		c.wantReady(right, 2)
	})
	run(t, "changes at once", func(t *testing.T, c *client) {
		queue := c.queue(numbers(0, 6)...)
		must(t, c.Qos(1, 0, true))
		consumer := c.consume(queue)
		consumer.want("0")
		must(t, c.Qos(3, 0, true))
		got := consumer.want("1", "2")
		must(t, c.Qos(1, 0, true))
		must(t, got[0].Ack(true))
		c.wantReady(queue, 3)
		must(t, c.Qos(0, 0, true))
		consumer.want("3", "4", "5")
	})
	run(t, "applies together with the consumer's", func(t *testing.T, c *client) {
		left, right := c.queue(numbers(0, 5)...), c.queue(numbers(0, 5)...)
		c.prefetch(2)
		must(t, c.Qos(3, 0, true))
		c.consume(left).want("0", "1")
		c.consume(right).want("0")
		c.wantReady(left, 3)
		c.wantReady(right, 4)
	})
	run(t, "does not reach other channels", func(t *testing.T, c *client) {
		queue := c.queue(numbers(0, 4)...)
		must(t, c.Qos(1, 0, true))
		c.consume(queue).want("0")
		c.channel().consume(queue).want("1", "2", "3")
	})
}
