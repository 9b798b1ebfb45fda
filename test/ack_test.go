package test

import (
	"errors"
	"math/rand/v2"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestSettling(t *testing.T) {
	t.Parallel()
	type list = []string
	// Each case starts with 1 to 5 delivered under those tags, and 6 still ready.
	for _, tc := range []struct {
		name        string
		settle      func(c *client) error
		ready, held list // what is in the queue at once, and after the channel closes
	}{
		{"nothing", func(*client) error { return nil }, list{"6"}, list{"1*", "2*", "3*", "4*", "5*"}},
		{"ack out of order", func(c *client) error { return errors.Join(c.Ack(4, false), c.Ack(1, false), c.Ack(3, false)) }, list{"6"}, list{"2*", "5*"}},
		{"ack multiple", func(c *client) error { return c.Ack(3, true) }, list{"6"}, list{"4*", "5*"}},
		{"ack multiple over a gap", func(c *client) error { return errors.Join(c.Ack(2, false), c.Ack(4, true)) }, list{"6"}, list{"5*"}},
		{"ack all", func(c *client) error { return errors.Join(c.Ack(0, true), c.Ack(0, true)) }, list{"6"}, nil},
		{"reject", func(c *client) error { return c.Reject(2, false) }, list{"6"}, list{"1*", "3*", "4*", "5*"}},
		{"nack multiple", func(c *client) error { return c.Nack(4, true, false) }, list{"6"}, list{"5*"}},
		{"requeue out of order", func(c *client) error {
			return errors.Join(c.Reject(4, true), c.Nack(1, false, true), c.Reject(5, true), c.Reject(2, true))
		}, list{"1*", "2*", "4*", "5*", "6"}, list{"3*"}},
		{"requeue multiple over a gap", func(c *client) error { return errors.Join(c.Ack(2, false), c.Nack(3, true, true)) }, list{"1*", "3*", "6"}, list{"4*", "5*"}},
		{"requeue all", func(c *client) error { return c.Nack(0, true, true) }, list{"1*", "2*", "3*", "4*", "5*", "6"}, nil},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			queue, worker := c.queue(numbers(1, 7)...), c.channel()
			consumer := worker.read(queue, 5, nil)
			consumer.want(numbers(1, 6)...)
			consumer.cancel()
			must(t, tc.settle(worker))
			worker.wantDrained(queue, tc.ready...)
			must(t, worker.Close())
			c.awaitReady(queue, len(tc.held))
			c.wantDrained(queue, tc.held...)
		})
	}
}

func TestSettlingRefusals(t *testing.T) {
	t.Parallel()
	unknown := precondition("unknown delivery tag")
	holdingTwo := func(settle func(c *client) error) func(*client) error {
		return func(c *client) error {
			queue := c.queue("1", "2")
			c.get(queue)
			c.get(queue)
			return settle(c)
		}
	}
	testRefusals(t, []refusal{
		{"ack of a future tag", unknown, holdingTwo(func(c *client) error { return c.Ack(3, false) })},
		{"multiple ack of a future tag", unknown, holdingTwo(func(c *client) error { return c.Ack(1<<63, true) })},
		{"ack of tag 0", unknown, holdingTwo(func(c *client) error { return c.Ack(0, false) })},
		{"nack of a future tag", unknown, holdingTwo(func(c *client) error { return c.Nack(3, false, true) })},
		{"reject of a future tag", unknown, holdingTwo(func(c *client) error { return c.Reject(3, true) })},
		{"double ack", unknown, holdingTwo(func(c *client) error { return errors.Join(c.Ack(2, false), c.Ack(2, false)) })},
		{"multiple ack of a settled tag", unknown, holdingTwo(func(c *client) error { return errors.Join(c.Ack(2, false), c.Ack(2, true)) })},
		{"ack after requeue", unknown, holdingTwo(func(c *client) error { return errors.Join(c.Reject(1, true), c.Ack(1, false)) })},
		{"ack on another channel", unknown, func(c *client) error { return c.Ack(c.channel().get(c.queue("1")).DeliveryTag, false) }},
		{"ack of a no-ack delivery", unknown, func(c *client) error {
			return c.consumeWith(c.queue("1"), consumeOptions{autoAck: true}).next().Ack(false)
		}},
	})
}

func TestUnackedMessagesComeBack(t *testing.T) {
	t.Parallel()
	for name, leave := range map[string]func(*client) error{
		"channel error":     func(c *client) error { return c.Ack(99, false) },
		"connection close":  func(c *client) error { return c.conn.Close() },
		"broken connection": func(c *client) error { return c.sock.Close() },
	} {
		run(t, name, func(t *testing.T, c *client) {
			queue, gone, worker := c.queue("a", "b", "c"), c.queue("no-ack"), connect(t)
			worker.consumeWith(gone, consumeOptions{autoAck: true}).want("no-ack")
			worker.consume(queue).want("a", "b", "c")
			heir := c.consume(queue)
			must(t, leave(worker))
			heir.want("a*", "b*", "c*")
			c.wantDrained(gone)
		})
	}
}

func TestRequeueToTheSameConsumer(t *testing.T) {
	t.Parallel()
	c := connect(t)
	consumer := c.read(c.queue("stubborn", "next"), 1, nil)
	got := consumer.want("stubborn")[0]
	for range 30 { // more often than a stream would try
		must(t, got.Reject(true))
		got = consumer.want("stubborn*")[0]
	}
	must(t, got.Ack(false))
	consumer.want("next")
}

func TestOneAckSettlesSeveralQueues(t *testing.T) {
	t.Parallel()
	c := connect(t)
	left, right, worker := c.queue("l1", "l2"), c.queue("r1", "r2"), c.channel()
	for _, queue := range []string{left, right, left, right} {
		worker.get(queue)
	}
	must(t, worker.Ack(2, true))
	must(t, worker.Nack(4, true, true))
	worker.wantDrained(left, "l2*")
	worker.wantDrained(right, "r2*")
}

func TestScatteredAcksOverALongBacklog(t *testing.T) {
	t.Parallel()
	const total = 3000
	c := connect(t)
	queue, worker, padding := c.queue(), c.channel(), amqp.Table{"padding": noise(200)}
	var messages []amqp.Publishing
	var left []string
	for n, body := range numbers(0, total) {
		messages = append(messages, amqp.Publishing{DeliveryMode: amqp.Persistent, Headers: padding, Body: []byte(body)})
		if n%701 == 0 {
			left = append(left, body+"*")
		}
	}
	c.publishConfirmed("", queue, messages...)
	got := worker.consume(queue).want(numbers(0, total)...)
	for _, n := range rand.New(rand.NewPCG(1, 2)).Perm(total) {
		if n%701 != 0 {
			must(t, got[n].Ack(false))
		}
	}
	must(t, worker.Close())
	c.awaitReady(queue, len(left))
	c.wantDrained(queue, left...)
}
