package test

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

func TestGetAndConsumeShareDeliveryTags(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.queue("a", "b", "c")
	got := c.get(queue)
	wantEqual(t, "tag and messages left", [2]uint64{got.DeliveryTag, uint64(got.MessageCount)}, [2]uint64{1, 2})
	consumer := c.consume(queue)
	for i, delivery := range consumer.want("b", "c") {
		wantEqual(t, "tag", delivery.DeliveryTag, uint64(i+2))
		wantEqual(t, "envelope", []string{delivery.ConsumerTag, delivery.Exchange, delivery.RoutingKey}, []string{consumer.tag, "", queue})
	}
}

func TestRoundRobin(t *testing.T) {
	t.Parallel()
	const each = 30
	for name, publish := range map[string]func(c *client, queue string, bodies []string){
		"one at a time": func(c *client, queue string, bodies []string) {
			for _, body := range bodies {
				c.fill(queue, body)
			}
		},
		"in a burst": func(c *client, queue string, bodies []string) { c.fill(queue, bodies...) },
	} {
		run(t, name, func(t *testing.T, c *client) {
			queue := c.queue()
			consumers := []*consumer{c.consume(queue), c.channel().consume(queue), connect(t).consume(queue)}
			publish(c, queue, numbers(0, each*len(consumers)))
			for _, consumer := range consumers {
				first, err := strconv.Atoi(string(consumer.next().Body))
				must(t, err)
				for turn := 1; turn < each; turn++ {
					consumer.want(strconv.Itoa(first + turn*len(consumers)))
				}
			}
		})
	}
}

func TestCancel(t *testing.T) {
	t.Parallel()
	run(t, "leaves its deliveries to be settled", func(t *testing.T, c *client) {
		queue := c.queue("acked", "requeued", "held")
		consumer := c.consume(queue)
		got := consumer.want("acked", "requeued", "held")
		consumer.cancel()
		c.fill(queue, "later")
		wantEqual(t, "queue", c.inspect(queue), amqp.Queue{Name: queue, Messages: 1})
		must(t, got[0].Ack(false))
		must(t, got[1].Reject(true))
		c.wantDrained(queue, "requeued*", "later")
	})
	run(t, "of an unknown tag succeeds", func(t *testing.T, c *client) {
		must(t, c.Cancel("unknown", false))
	})
	run(t, "in mid-flow loses nothing and ends the deliveries", func(t *testing.T, c *client) {
		const total = 2000
		queue, r := c.queue(numbers(0, total)...), connectRaw(t)
		call[*wire.BasicConsumeOk](r, 1, &wire.BasicConsume{Queue: queue, ConsumerTag: "brief", NoAck: true})
		r.send(method(1, &wire.BasicCancel{ConsumerTag: "brief"}))
		received := 0
		for ; ; received++ {
			if id, _ := r.split(r.payload(wire.FrameMethod, 1)); id == wire.BasicCancelOkID {
				break
			}
			_, body := r.content(1)
			wantEqual(t, "body", string(body), strconv.Itoa(received))
		}
		r.roundTrip(1)
		c.wantReady(queue, total-received)
	})
	run(t, "is not sent to a client that did not ask", func(t *testing.T, c *client) {
		queue, r, login := c.queue(), dialRaw(t), plain(server.uri.Username, server.uri.Password)
		login.ClientProperties = nil
		r.greet()
		r.open(wire.ConnectionTuneOk(*call[*wire.ConnectionTune](r, 0, login)))
		call[*wire.BasicConsumeOk](r, 1, &wire.BasicConsume{Queue: queue})
		call[*wire.QueueDeleteOk](r, 1, &wire.QueueDelete{Queue: queue})
		r.roundTrip(1)
	})
}

func TestConsumeRefusals(t *testing.T) {
	t.Parallel()
	beside := func(first, second consumeOptions) func(*client) error {
		return func(c *client) error {
			queue := c.queue()
			c.channel().consumeWith(queue, first)
			return errorOf(c.tryConsume(queue, second))
		}
	}
	shared, exclusive := consumeOptions{}, consumeOptions{exclusive: true}
	testRefusals(t, []refusal{
		{"beside an exclusive consumer", channelError(403), beside(exclusive, shared)},
		{"exclusive beside another", channelError(403), beside(shared, exclusive)},
		{"tag in use", connectionError(530), func(c *client) error {
			return errorOf(c.Consume(c.queue(), c.consume(c.queue()).tag, false, false, false, false, nil))
		}},
	})
}

func TestExclusiveConsumerReleasesTheQueue(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.queue()
	c.consumeWith(queue, consumeOptions{exclusive: true}).cancel()
	c.fill(queue, "next")
	connect(t).consume(queue).want("next")
}

func TestConsumerThatNeverReads(t *testing.T) {
	t.Parallel()
	// Well above what the sockets' buffers and the broker's own can hold.
	const total, bodyBytes = 600, 64 << 10
	c, stalled := connect(t), connectRaw(t)
	queue, body := c.queue(), noise(bodyBytes)
	call[*wire.BasicConsumeOk](stalled, 1, &wire.BasicConsume{Queue: queue})
	healthy := connect(t).consumeWith(queue, consumeOptions{autoAck: true})
	for n := range total {
		c.publish("", queue, amqp.Publishing{MessageId: strconv.Itoa(n), Body: body})
	}
	c.awaitReady(queue, 0)
	c.fill(queue, "end", "end") // strict turns would give the healthy consumer one

	seen := map[string]bool{}
	for got := healthy.next(); got.MessageId != ""; got = healthy.next() {
		seen[got.MessageId] = true
	}
	if len(seen) <= total/2 {
		t.Fatalf("the healthy consumer got %d of %d, so the stalled one was never passed over", len(seen), total)
	}
	must(t, stalled.sock.Close())
	for len(seen) < total {
		if id := healthy.next().MessageId; id != "" {
			wantEqual(t, "message "+id+" seen before", seen[id], false)
			seen[id] = true
		}
	}
}
