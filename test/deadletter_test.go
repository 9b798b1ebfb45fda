package test

import (
	"fmt"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// death is an entry of x-death, without its time.
type death struct {
	Queue, Reason, Exchange string
	Keys                    []string
	Count                   int64
	Expiration              string
}

func field[T any](t *testing.T, value fieldValue) T {
	t.Helper()
	typed, ok := value.(T)
	if !ok {
		t.Fatalf("got %#v, want a %T", value, typed)
	}
	return typed
}

func deaths(t *testing.T, letter amqp.Delivery) (history []death) {
	t.Helper()
	for _, value := range field[[]fieldValue](t, letter.Headers["x-death"]) {
		table := field[amqp.Table](t, value)
		d := death{
			Queue: field[string](t, table["queue"]), Reason: field[string](t, table["reason"]),
			Exchange: field[string](t, table["exchange"]), Count: field[int64](t, table["count"]),
		}
		d.Expiration, _ = table["original-expiration"].(string)
		for _, key := range field[[]fieldValue](t, table["routing-keys"]) {
			d.Keys = append(d.Keys, field[string](t, key))
		}
		if when := field[time.Time](t, table["time"]); time.Since(when).Abs() > time.Minute {
			t.Fatalf("the time of death is %v", when)
		}
		history = append(history, d)
	}
	return history
}

// wantSummary compares the x-first-death-* or x-last-death-* headers.
func wantSummary(t *testing.T, letter amqp.Delivery, which string, want death) {
	t.Helper()
	for name, value := range map[string]string{"queue": want.Queue, "reason": want.Reason, "exchange": want.Exchange} {
		header := fmt.Sprintf("x-%s-death-%s", which, name)
		wantEqual[fieldValue](t, header, letter.Headers[header], value)
	}
}

func deadLettersTo(queue string, extra amqp.Table) amqp.Table {
	return merged(amqp.Table{deadExchange: "", deadKey: queue}, extra)
}

func TestRejectedMessagesAreDeadLettered(t *testing.T) {
	t.Parallel()
	runKinds(t, "by reject and nack", everyKind, nil, func(t *testing.T, s subject) {
		s.put(numbers(0, 5)...)
		worker := s.consume(s.name)
		held := worker.want(numbers(0, 5)...)
		worker.cancel()
		must(t, held[1].Ack(false))
		must(t, held[4].Reject(false))
		s.wantDead("rejected", "4")
		must(t, held[3].Nack(true, false))
		s.wantDead("rejected", "0", "2", "3")
		s.wantDrained(s.name)
	})
	runKinds(t, "whole", everyKind, nil, func(t *testing.T, s subject) {
		sent := everyProperty()
		sent.Body = noise(300 << 10)
		s.send(sent)
		must(t, s.get(s.name).Reject(false))
		got := asPublished(s.consume(s.dead).next())
		for name := range got.Headers {
			if _, wasSent := sent.Headers[name]; !wasSent {
				delete(got.Headers, name)
			}
		}
		wantEqual(t, "body intact", string(got.Body) == string(sent.Body), true)
		got.Body, sent.Body = nil, nil
		wantEqual(t, "properties", got, sent)
	})
	runKinds(t, "when a transaction commits", everyKind, nil, func(t *testing.T, s subject) {
		s.put("a")
		tx := s.transaction()
		held := tx.get(s.name)
		must(t, held.Reject(false))
		tx.rollback()
		s.wantDrained(s.dead)
		must(t, held.Reject(false))
		tx.commit()
		if server.janitor.Properties["product"] == "Sluice" {
			s.wantReady(s.dead, 1)
		}
		s.wantDead("rejected", "a")
	})
	runKinds(t, "but not purged ones", everyKind, nil, func(t *testing.T, s subject) {
		s.put("purged")
		s.wantPurged(s.name, 1)
		s.put("a")
		must(t, s.get(s.name).Reject(false))
		s.wantDead("rejected", "a")
	})
	runKinds(t, "and free their key", []queueKind{classicQueue, consumerGroup}, byRoutingKey, func(t *testing.T, s subject) {
		sluiceOnly(t, noKeyOrder)
		s.put("a", "b")
		worker := s.consume(s.name)
		must(t, worker.want("a")[0].Reject(false))
		worker.want("b")
		s.wantDead("rejected", "a")
	})
}

func TestDeadLetterRouting(t *testing.T) {
	t.Parallel()
	for key, args := range map[string]amqp.Table{"original": nil, "replaced": {deadKey: "replaced"}} {
		run(t, "with the "+key+" key", func(t *testing.T, c *client) {
			front, back := c.exchange("fanout", nil), c.exchange("direct", nil)
			queue, dead := c.queueWith(merged(args, amqp.Table{deadExchange: back})), c.boundQueue(back, key)
			c.bind(queue, front, "")
			c.publishConfirmed(front, "original", text("a"))
			must(t, c.get(queue).Reject(false))
			letter := c.consume(dead).want("a")[0]
			wantEqual(t, "origin", []string{letter.Exchange, letter.RoutingKey}, []string{back, key})
			want := death{queue, "rejected", front, []string{"original"}, 1, ""}
			wantEqual(t, "x-death", deaths(t, letter), []death{want})
			wantSummary(t, letter, "first", want)
			wantSummary(t, letter, "last", want)
		})
	}
	run(t, "into a stream", func(t *testing.T, c *client) {
		stream := c.stream()
		queue := c.queueWith(deadLettersTo(stream, amqp.Table{lengthLimit: 0}))
		c.fill(queue, "0", "1")
		wantEqual(t, "x-death", deaths(t, c.read(stream, 2, from("first")).wantOffsets(0, 2)[1]),
			[]death{{queue, "maxlen", "", []string{queue}, 1, ""}})
	})
	run(t, "through an alternate exchange", func(_ *testing.T, c *client) {
		rest := c.exchange("fanout", nil)
		dead := c.boundQueue(rest, "")
		c.fill(c.queueWith(amqp.Table{deadExchange: c.exchange("direct", alternate(rest)), messageTTL: 0}), "a")
		c.consume(dead).want("a")
	})
	run(t, "to a missing exchange", func(t *testing.T, c *client) {
		queue := c.queueWith(amqp.Table{deadExchange: uniqueName()})
		c.fill(queue, "a", "b")
		must(t, c.get(queue).Reject(false))
		c.wantDrained(queue, "b")
	})
	runKinds(t, "expired into a full queue, and on", onlyClassic, amqp.Table{lengthLimit: 1}, func(t *testing.T, s subject) {
		first := s.queueWith(deadLettersTo(s.name, amqp.Table{messageTTL: 1}))
		s.fill(first, "a", "b")
		letter := s.wantDead("maxlen", "a")[0]
		want := []death{{s.name, "maxlen", "", []string{s.name}, 1, ""}, {first, "expired", "", []string{first}, 1, ""}}
		wantEqual(t, "x-death", deaths(t, letter), want)
		wantSummary(t, letter, "first", want[1])
		s.wantDrained(s.name, "b")
	})
}

func TestDeadLetterCycles(t *testing.T) {
	t.Parallel()
	run(t, "go on with a rejection in them", func(t *testing.T, c *client) {
		work := queueName(t)
		wait := c.queueWith(deadLettersTo(work, amqp.Table{messageTTL: 1}))
		must(t, errorOf(c.QueueDeclare(work, true, false, false, false, deadLettersTo(wait, nil))))
		c.fill(work, "a")
		worker := c.consume(work)
		for range 3 {
			must(t, worker.want("a")[0].Reject(false))
		}
		letter := worker.want("a")[0]
		want := []death{{wait, "expired", "", []string{wait}, 3, ""}, {work, "rejected", "", []string{work}, 3, ""}}
		wantEqual(t, "x-death", deaths(t, letter), want)
		wantSummary(t, letter, "last", want[0])
		wantSummary(t, letter, "first", want[1])
	})
	for _, cause := range []argument{{messageTTL, 1}, {lengthLimit, 0}} {
		run(t, "end without one/"+cause.name, func(_ *testing.T, c *client) {
			exchange := c.exchange("fanout", nil)
			queue, witness := c.queueWith(merged(cause.table(), amqp.Table{deadExchange: exchange})), c.boundQueue(exchange, "")
			c.bind(queue, exchange, "")
			c.fill(queue, "a")
			c.awaitReady(witness, 1)
			c.letPass(soon)
			c.wantDrained(witness, "a")
			c.wantDrained(queue)
		})
	}
}
