package migrate

import (
	"bytes"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/apiclient"
)

func TestMessageKeepsItsOriginAndProperties(t *testing.T) {
	w := newWorld(t)
	channel := w.from.channel()
	noError(t, channel.ExchangeDeclare("orders", "topic", true, false, false, false, nil))
	for _, queue := range []string{"a", "b", "copied"} {
		w.from.declare(queue, classic)
		noError(t, channel.QueueBind(queue, map[bool]string{false: "eu.#", true: "cc"}[queue == "copied"], "orders", false, nil))
	}
	when := time.Unix(1_700_000_000, 0)
	w.from.publish("orders", "eu.paid", amqp.Publishing{
		ContentType: "text/plain", ContentEncoding: "gzip", DeliveryMode: amqp.Persistent, Priority: 3, CorrelationId: "c",
		ReplyTo: "r", Expiration: "600000", MessageId: "m", Timestamp: when, Type: "t", UserId: source.User, AppId: "app",
		Headers: object{
			"CC": []any{"cc"}, "small": int8(-1), "wide": int64(1) << 40, "raw": []byte{0xff}, "none": nil,
			"money": amqp.Decimal{Scale: 2, Value: 199}, "nested": object{"at": when, "list": []any{"x", 1.5}},
		},
		Body: []byte("paid"),
	}, amqp.Publishing{}, amqp.Publishing{Body: bytes.Repeat([]byte("large"), 400_000)})
	want := w.from.read("a", nil)
	noError(t, w.from.conn.Close())
	w.from.conn = nil
	eventually(t, "they are back", func() bool { return w.from.inspect("a").Messages == len(want) })

	report := w.finish()
	same(t, "moved", report.Moved, 7)
	same(t, "transient", outcomeOf(t, report, "b").Transient, 2)
	same(t, "redelivered", outcomeOf(t, report, "a").Redelivered, 3)
	same(t, "messages by CC", w.to.inspect("copied").Messages, 1)
	got := w.to.read("b", nil)
	for _, deliveries := range [][]amqp.Delivery{got, want} {
		for i := range deliveries {
			deliveries[i].Acknowledger, deliveries[i].ConsumerTag = nil, ""
		}
	}
	same(t, "messages", got, want)
	same(t, "left at the source", w.from.inspect("b").Messages, 0)
}

func TestDeadLetterKeepsItsHistory(t *testing.T) {
	w := newWorld(t)
	w.from.declare("dead", classic)
	w.from.declare("work", object{"x-message-ttl": 0, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	w.from.fill("work", 0, 1)
	eventually(t, "it has died", func() bool { return w.from.inspect("dead").Messages == 1 })
	w.finish()
	death := w.to.read("dead", nil)[0].Headers["x-death"].([]any)[0].(object)
	same(t, "x-death", []any{death["queue"], death["reason"]}, []any{"work", "expired"})
}

func TestPrioritiesKeepTheirOrder(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", object{"x-max-priority": 2})
	for i, priority := range []uint8{0, 2, 1, 2, 0} {
		w.from.publish("", "q", amqp.Publishing{Priority: priority, Body: []byte(strconv.Itoa(i))})
	}
	w.finish()
	same(t, "bodies", w.to.bodies("q", classic), []string{"1", "3", "2", "0", "4"})
}

func TestManyQueuesWithOddNames(t *testing.T) {
	w := newWorld(t)
	names := append(numbers(0, 30), "a/b?c#d %2F", "..", "\x1b[31mrød\t", strings.Repeat("n", 255))
	for i, name := range names {
		w.from.declare(name, classic)
		w.from.fill(name, 0, i)
	}
	if text := printed(w.finish()); strings.Contains(text, "\x1b") {
		t.Errorf("a name can steer the terminal: %q", text)
	}
	for i, name := range names {
		same(t, name, w.to.bodies(name, classic), numbers(0, i))
	}
}

func TestConsumedQueueIsLeftAlone(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 5)
	consumer := w.from.channel()
	noError(t, consumer.Qos(2, 0, false))
	_, err := consumer.Consume("q", "", false, false, false, false, nil)
	noError(t, err)
	same(t, "moved", w.leaves("q", "1 consumer").Moved, 0)

	noError(t, consumer.Close())
	eventually(t, "they are back", func() bool { return w.from.inspect("q").Messages == 5 })
	w.finish()
	same(t, "bodies", w.to.bodies("q", classic), numbers(0, 5))
}

// awaitCount waits for RabbitMQ's API to catch up.
func (s *side) awaitCount(queue string, messages, unacked int64) {
	eventually(s.t, "the API shows them", func() bool {
		q, err := apiclient.Get[apiclient.Queue](s.t.Context(), s.api, apiclient.API("queues", s.vhost, queue))
		return err == nil && q.Messages == messages && q.Unacked == unacked
	})
}

func TestWhatOthersHoldIsReported(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 3)
	_, _, err := w.from.channel().Get("q", false)
	noError(t, err)
	for _, name := range []string{"private", "idle"} {
		_, err = w.from.channel().QueueDeclare(name, false, false, true, false, nil)
		noError(t, err)
	}
	w.from.fill("private", 0, 4)
	w.from.awaitCount("q", 3, 1)
	w.from.awaitCount("private", 4, 0)

	report, err := w.run()
	wantError(t, err, "2 queues are not done")
	same(t, "moved and left", []int64{report.Moved, report.Left}, []int64{2, 5})
	same(t, "problem", outcomeOf(t, report, "q").Problem, "a client of the source holds 1 message unacknowledged")
}

func TestArrivalsCannotKeepARunGoing(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", quorum)
	w.from.fill("q", 0, 100)
	report, err := w.runUntil(10, func(func()) { w.from.fill("q", 100, 300) })
	wantError(t, err, "not done")
	same(t, "moved and left", report.Moved+report.Left, 300)
	same(t, "redelivered", outcomeOf(t, w.finish(), "q").Redelivered, 0)
	same(t, "bodies", w.to.bodies("q", quorum), numbers(0, 300))
}

func TestTargetNeverDropsWhatWasMoved(t *testing.T) {
	for name, c := range map[string]struct {
		limit   object
		problem string
		moved   int64
	}{
		"length": {object{"max-length": 30}, "length limit", 30},
		"bytes":  {object{"max-length-bytes": 21}, "length limit", 15},
		"ttl":    {object{"message-ttl": 0}, "message-ttl", 0},
		"expiry": {object{"expires": 600_000}, "expires", 0},
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.from.declare("q", classic)
			w.from.fill("q", 0, 100)
			w.limitTarget(c.limit)
			outcome := w.leaves("q", c.problem)
			same(t, "moved and left", []int64{outcome.Moved, outcome.Left}, []int64{c.moved, 100 - c.moved})
			w.liftLimit()
			w.finish()
			same(t, "bodies", w.to.bodies("q", classic), numbers(0, 100))
		})
	}
}

func TestRepeatedRunsUseUpNoDeliveries(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", object{"x-queue-type": "quorum", "x-delivery-limit": 1})
	w.from.fill("q", 10, 13)
	w.from.awaitCount("q", 3, 0)
	w.limitTarget(object{"max-length-bytes": 5})
	for range 3 {
		w.leaves("q", "length limit")
	}
	w.liftLimit()
	w.finish()
	same(t, "bodies", w.to.bodies("q", quorum), numbers(10, 13))
}

func TestQueueDeletedAtTheTargetSwallowsNoMore(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 200)
	report, err := w.runUntil(50, func(func()) {
		noError(t, w.to.api.Delete(t.Context(), apiclient.API("queues", w.vhost, "q")))
	})
	wantError(t, err, "not done")
	if report.Moved > 50+window {
		t.Fatalf("%d were moved into a queue that was deleted after 50", report.Moved)
	}
	eventually(t, "the rest is back", func() bool { return w.from.inspect("q").Messages == 200-int(report.Moved) })
}

func TestOversizedMessageStopsItsQueueOnly(t *testing.T) {
	w := newWorld(t)
	cfg := config.Ephemeral()
	cfg.MaxMessageSize = 1000
	b, err := broker.Start(cfg)
	noError(t, err)
	t.Cleanup(func() { noError(t, b.Close()) })
	w.to = newSide(t, optionsFor("http://guest:guest@"+b.HTTPAddr().String()), w.vhost)
	w.options.Target = w.to.api
	for name, size := range map[string]int{"fits": 1000, "over": 2000} {
		w.from.declare(name, quorum)
		w.from.fill(name, 0, 5)
		w.from.publish("", name, amqp.Publishing{Body: make([]byte, size)})
		w.from.fill(name, 5, 10)
	}
	for range 4 {
		w.leaves("over", "the target refused")
		eventually(t, "its consumer has gone", func() bool { return w.from.inspect("over").Consumers == 0 })
	}
	same(t, "messages that fit", w.to.inspect("fits").Messages, 11)
	// RabbitMQ puts it behind the others that have come back, so those may have moved.
	moved := withoutRepeats(w.to.bodies("over", quorum))
	same(t, "bodies", moved, numbers(0, max(5, len(moved))))
	eventually(t, "the rest is back", func() bool { return w.from.inspect("over").Messages == 11-len(moved) })
	for _, d := range w.from.read("over", nil) {
		if count, _ := d.Headers["x-delivery-count"].(int64); count > 1 && len(d.Body) < 1000 {
			t.Fatalf("message %s behind it has used up %d deliveries", d.Body, count)
		}
	}
}

func TestDeadLettersInTransitAreReported(t *testing.T) {
	if fromRabbitMQ == "" {
		t.Skip("Sluice dead-letters in one step")
	}
	w := newWorld(t)
	w.from.declare("dead", classic)
	w.from.declare("q", object{
		"x-queue-type": "quorum", "x-message-ttl": 1, "x-overflow": "reject-publish",
		"x-dead-letter-strategy": "at-least-once", "x-dead-letter-exchange": "amq.fanout",
	})
	w.from.fill("q", 0, 2)
	eventually(t, "they have died", func() bool { return w.from.inspect("q").Messages == 0 })
	w.from.awaitCount("q", 2, 0)
	same(t, "left", w.leaves("q", "2 messages that died").Left, 2)
}

func TestExclusiveQueueThatFillsMeanwhileIsReported(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 1)
	_, err := w.from.channel().QueueDeclare("private", false, false, true, false, nil)
	noError(t, err)
	report, err := w.runUntil(1, func(func()) {
		w.from.fill("private", 0, 2)
		w.from.awaitCount("private", 2, 0)
	})
	wantError(t, err, "1 queue is not done")
	same(t, "left", outcomeOf(t, report, "private").Left, 2)
}
