package test

import (
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	deliveryLimit = "x-delivery-limit"
	deliveryCount = "x-delivery-count"
	retryType     = "x-delayed-retry-type"
	retryMin      = "x-delayed-retry-min"
	retryMax      = "x-delayed-retry-max"

	noBackOff = "RabbitMQ 4.2 has no back-off"
)

// givingBack holds the ways for a message to return to its queue.
var givingBack = map[string]func(c *client, d amqp.Delivery) error{
	"reject": func(_ *client, d amqp.Delivery) error { return d.Reject(true) },
	"nack":   func(_ *client, d amqp.Delivery) error { return d.Nack(false, true) },
	"close":  func(c *client, _ amqp.Delivery) error { return c.Close() },
}

func TestDeliveryLimit(t *testing.T) {
	t.Parallel()
	exhaust := func(s subject, limit int, giveBack func(*client, amqp.Delivery) error) {
		s.put("a")
		for count := range limit + 1 {
			s.awaitReady(s.name, 1)
			worker := s.channel()
			got := worker.get(s.name)
			if count > 0 {
				wantEqual[fieldValue](s.t, deliveryCount, got.Headers[deliveryCount], int64(count))
			}
			wantEqual(s.t, "redelivered", got.Redelivered, count > 0)
			must(s.t, giveBack(worker, got))
		}
		s.wantDead("delivery_limit", "a")
		s.wantDrained(s.name)
	}
	for way, giveBack := range givingBack {
		for name, limit := range map[string]int{"zero": 0, "two": 2} {
			for _, kind := range everyKind {
				run(t, name+"/"+way+"/"+string(kind), func(t *testing.T, c *client) {
					if kind == classicQueue {
						sluiceOnly(t, "RabbitMQ limits deliveries only on quorum queues")
					}
					exhaust(c.subject(kind, amqp.Table{deliveryLimit: limit}), limit, giveBack)
				})
			}
		}
	}
	runKinds(t, "is 20 by default", []queueKind{quorumQueue}, nil, func(_ *testing.T, s subject) { exhaust(s, 20, givingBack["reject"]) })
	for kind, args := range map[queueKind]amqp.Table{classicQueue: nil, quorumQueue: {deliveryLimit: -1}} {
		runKinds(t, "none", []queueKind{kind}, args, func(t *testing.T, s subject) {
			s.put("a")
			worker := s.consume(s.name)
			for range 30 {
				must(t, worker.next().Reject(true))
			}
			_, counted := worker.want("a*")[0].Headers[deliveryCount]
			wantEqual(t, "has a count", counted, kind == quorumQueue)
		})
	}
}

func TestWhatBacksOff(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noBackOff)
	for kind, delayed := range map[string]map[string]bool{
		"disabled": {},
		"all":      {"reject": true, "nack": true, "close": true},
		"failed":   {"reject": true, "close": true},
		"returned": {"nack": true},
	} {
		for way, giveBack := range givingBack {
			runKinds(t, kind+"/"+way, everyKind, amqp.Table{retryType: kind, retryMin: never}, func(t *testing.T, s subject) {
				s.put("a", "b")
				worker := s.channel()
				must(t, giveBack(worker, worker.get(s.name)))
				s.awaitReady(s.name, 2)
				if delayed[way] {
					s.wantDrained(s.name, "b")
					s.wantPurged(s.name, 1)
					s.wantReady(s.name, 0)
				} else {
					s.wantDrained(s.name, "a*", "b")
				}
			})
		}
	}
}

func TestBackOff(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noBackOff)
	backOff := amqp.Table{retryType: "all", retryMin: soon}
	for name, args := range map[string]amqp.Table{"a high maximum": {deliveryLimit: 3, retryMax: never}, "no maximum": {deliveryLimit: 3}} {
		runKinds(t, "grows until the delivery limit/"+name, everyKind, merged(backOff, args), func(t *testing.T, s subject) {
			s.put("a")
			worker := s.consume(s.name)
			held := worker.want("a")[0]
			for count := 1; count <= 3; count++ {
				start := time.Now()
				must(t, held.Reject(true))
				held = worker.want("a*")[0]
				wantWaited(t, start, count*soon)
				wantEqual[fieldValue](t, deliveryCount, held.Headers[deliveryCount], int64(count))
			}
			must(t, held.Reject(true))
			s.wantDead("delivery_limit", "a")
		})
	}
	runKinds(t, "stops growing at the maximum", onlyClassic, amqp.Table{retryType: "all", retryMin: 25, retryMax: 25}, func(t *testing.T, s subject) {
		s.put("a")
		worker, start := s.consume(s.name), time.Now()
		for range 25 {
			must(t, worker.next().Reject(true))
		}
		wantEqual[fieldValue](t, deliveryCount, worker.next().Headers[deliveryCount], int64(25))
		if took := time.Since(start); took > 6*time.Second {
			t.Fatalf("the retries took %v: 0.6 s is due, and 8 s without the maximum", took)
		}
	})
	ordered := merged(backOff, byCustomer)
	order := func(body string) amqp.Publishing { return withHeader("customer", body[:1], body) }
	runKinds(t, "holds the key, and no other", everyKind, merged(ordered, amqp.Table{retryMin: never}), func(t *testing.T, s subject) {
		s.send(order("a0"), order("a1"), order("b0"), order("b1"))
		worker := s.read(s.name, 1, nil)
		must(t, worker.want("a0")[0].Reject(true))
		worker.work("b0", "b1")
		worker.cancel()
		s.wantDrained(s.name)
		s.wantReady(s.name, 2)
	})
	runKinds(t, "resumes the key in order", everyKind, ordered, func(t *testing.T, s subject) {
		s.send(order("a0"), order("a1"))
		worker := s.consume(s.name)
		must(t, worker.want("a0")[0].Reject(true))
		worker.work("a0*", "a1")
	})
}

func TestAcknowledgementTimeout(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ checks once a minute")
	timeout := amqp.Table{"x-consumer-timeout": 4 * soon}
	for name, tc := range map[string]struct{ queue, consumer amqp.Table }{
		"on the queue":        {timeout, nil},
		"on the consumer":     {nil, timeout},
		"the consumer's wins": {amqp.Table{"x-consumer-timeout": never}, timeout},
	} {
		runKinds(t, name, everyKind, tc.queue, func(t *testing.T, s subject) {
			s.put("a")
			slow, start := s.channel(), time.Now()
			slow.read(s.name, 1, tc.consumer).want("a")
			slow.wantRefused(nil, channelError(406))
			wantWaited(t, start, 4*soon)
			s.consume(s.name).want("a*")
		})
	}
	runKinds(t, "spares a consumer that acks, then idles", onlyClassic, timeout, func(_ *testing.T, s subject) {
		worker := s.consume(s.name)
		s.put("a")
		worker.work("a")
		s.letPass(6 * soon)
		s.put("b")
		worker.work("b")
	})
}
