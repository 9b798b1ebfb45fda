package test

import (
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	messageTTL = "x-message-ttl"
	expires    = "x-expires"
)

func expiring(milliseconds int, body string) amqp.Publishing {
	message := persistent(body)
	message.Expiration = strconv.Itoa(milliseconds)
	return message
}

func TestMessageTTL(t *testing.T) {
	t.Parallel()
	runKinds(t, "on an idle queue", everyKind, amqp.Table{messageTTL: soon}, func(t *testing.T, s subject) {
		start := time.Now()
		s.put("a", "b")
		s.wantDead("expired", "a", "b")
		wantWaited(t, start, soon)
		s.wantDrained(s.name)
	})
	runKinds(t, "not before its time", everyKind, amqp.Table{messageTTL: never}, func(_ *testing.T, s subject) {
		s.put("a")
		s.letPass(soon)
		s.wantDrained(s.name, "a")
	})
	runKinds(t, "spares what is unacked, and runs on through a requeue", everyKind, amqp.Table{messageTTL: 3 * soon}, func(t *testing.T, s subject) {
		worker := s.read(s.name, 2, nil)
		s.put("acked", "requeued", "waiting")
		held := worker.want("acked", "requeued")
		worker.cancel()
		s.wantDead("expired", "waiting")
		must(t, held[0].Ack(false))
		must(t, held[1].Reject(true))
		s.wantDead("expired", "requeued")
	})
	runKinds(t, "zero without a consumer", everyKind, amqp.Table{messageTTL: 0}, func(_ *testing.T, s subject) {
		s.put("a")
		s.wantDead("expired", "a")
	})
	runKinds(t, "zero reaches only a consumer with room", onlyClassic, amqp.Table{messageTTL: 0}, func(_ *testing.T, s subject) {
		worker := s.read(s.name, 2, nil)
		s.put("a", "b", "c")
		worker.want("a", "b")
		s.wantDead("expired", "c")
	})
	run(t, "without a dead-letter exchange", func(_ *testing.T, c *client) {
		queue := c.queueWith(amqp.Table{messageTTL: soon})
		c.fill(queue, numbers(0, 500)...)
		c.awaitReady(queue, 0)
		c.wantDrained(queue)
	})
	runKinds(t, "leaves a group's stream alone", []queueKind{consumerGroup}, amqp.Table{messageTTL: 1}, func(_ *testing.T, s subject) {
		s.put("a")
		s.wantDead("expired", "a")
		s.wantDrained(s.group(s.inlet, nil), "a")
	})
}

func TestExpirationProperty(t *testing.T) {
	t.Parallel()
	for name, tc := range map[string]struct {
		args       amqp.Table
		expiration int
	}{
		"alone":                    {nil, soon},
		"zero":                     {nil, 0},
		"shorter than the queue's": {amqp.Table{messageTTL: never}, soon},
		"longer than the queue's":  {amqp.Table{messageTTL: soon}, never},
	} {
		runKinds(t, name, realQueues, tc.args, func(t *testing.T, s subject) {
			start := time.Now()
			s.send(expiring(tc.expiration, "a"))
			letter := s.wantDead("expired", "a")[0]
			wantWaited(t, start, min(tc.expiration, soon))
			wantEqual(t, "expiration", letter.Expiration, "")
			wantEqual(t, "original expiration", deaths(t, letter)[0].Expiration, strconv.Itoa(tc.expiration))
		})
	}
	runKinds(t, "behind a message that lasts", onlyClassic, nil, func(t *testing.T, s subject) {
		s.send(expiring(never, "a"), expiring(1, "b"), persistent("c"))
		s.letPass(soon)
		wantEqual(t, "expiration", s.get(s.name).Expiration, strconv.Itoa(never))
		s.wantDrained(s.name, "c")
		s.wantDead("expired", "b")
	})
	runKinds(t, "has no effect", []queueKind{consumerGroup}, nil, func(_ *testing.T, s subject) {
		s.send(expiring(1, "a"))
		s.letPass(soon)
		s.wantDrained(s.name, "a")
	})
	var refusals []refusal
	for _, value := range []string{"soon", "-1", "1.5", "10 ", "99999999999999999999"} {
		refusals = append(refusals, refusal{value, precondition("expiration"), func(c *client) error {
			return c.Publish("", c.queue(), false, false, amqp.Publishing{Expiration: value})
		}})
	}
	testRefusals(t, refusals)
}

func TestUnusedQueuesExpire(t *testing.T) {
	t.Parallel()
	const lease = 5 * soon
	// Asking for the queue would count as using it, but publishing does not.
	awaitGone := func(c *client, queue string) {
		probe := c.channel()
		eventually(c.t, "the queue is gone", func() bool {
			must(c.t, probe.Publish("", queue, true, false, text("")))
			probe.roundTrip()
			return len(probe.returns) > 0
		})
	}
	runKinds(t, "without dead-lettering", realQueues, amqp.Table{expires: lease}, func(_ *testing.T, s subject) {
		awaitGone(s.client, s.name)
		s.wantDrained(s.dead)
	})
	runKinds(t, "after the last consumer", everyKind, amqp.Table{expires: lease}, func(t *testing.T, s subject) {
		worker := s.consume(s.name)
		s.letPass(lease + soon)
		s.put("a")
		worker.work("a")
		start := time.Now()
		worker.cancel()
		if s.kind == consumerGroup {
			eventually(t, "the stream is unused", func() bool { return errorOf(s.channel().QueueDelete(s.inlet, true, false, false)) == nil })
		} else {
			awaitGone(s.client, s.name)
		}
		if s.kind != quorumQueue { // RabbitMQ counts from that type's last tick
			wantWaited(t, start, lease)
		}
	})
	args := amqp.Table{expires: lease}
	for name, use := range map[string]func(c *client, queue string) error{
		"get": (*client).tryGet,
		"declare": func(c *client, queue string) error {
			return errorOf(c.QueueDeclare(queue, true, false, false, false, args))
		},
	} {
		run(t, name+" renews the lease", func(t *testing.T, c *client) {
			queue := c.queueWith(args)
			c.letPass(soon)
			start := time.Now()
			must(t, use(c, queue))
			awaitGone(c, queue)
			wantWaited(t, start, lease)
		})
	}
}
