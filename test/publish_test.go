package test

import (
	"bytes"
	"fmt"
	"slices"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"

	"github.com/sluicemq/sluice/internal/wire"
)

func everyProperty() amqp.Publishing {
	return amqp.Publishing{
		Headers:     amqp.Table{"text": "value", "number": int64(-7), "flag": true},
		ContentType: "application/json", ContentEncoding: "identity", DeliveryMode: amqp.Persistent, Priority: 7,
		CorrelationId: "correlation", ReplyTo: "replies", MessageId: "message", Timestamp: time.Unix(1_700_000_000, 0),
		Type: "order.created", UserId: server.uri.Username, AppId: "shop", Body: []byte("{}"),
	}
}

func asPublished(d amqp.Delivery) amqp.Publishing {
	return amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode,
		Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration,
		MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type, UserId: d.UserId, AppId: d.AppId, Body: d.Body,
	}
}

// mixed is the nth of a series in which some messages are persistent.
func mixed(n int) amqp.Publishing {
	if n%7 < 3 {
		return persistent(strconv.Itoa(n))
	}
	return text(strconv.Itoa(n))
}

func TestPropertiesArriveUnchanged(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.queue()
	for _, sent := range []amqp.Publishing{everyProperty(), {}} {
		c.publish("", queue, sent)
		wantEqual(t, "message", asPublished(c.get(queue)), sent)
	}
}

func TestUserIDMustBeThePublisher(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.queue()
	c.wantRefused(c.Publish("", queue, false, false, amqp.Publishing{UserId: "someone else"}), precondition("user_id"))
	c.channel().wantDrained(queue)
}

func TestBodySizes(t *testing.T) {
	t.Parallel()
	const fullFrame = defaultFrameMax - wire.FrameOverhead
	sizes := []int{0, 1, 64<<10 - 200, 64<<10 - 1, 64 << 10, 64<<10 + 1, 0, fullFrame - 1, fullFrame, fullFrame + 1, 2 * fullFrame, 3<<20 + 1, 2}
	for name, mode := range map[string]uint8{"transient": amqp.Transient, "persistent": amqp.Persistent} {
		run(t, name, func(t *testing.T, c *client) {
			exchange := c.exchange("fanout", nil)
			live, backlog, deleted, stream := c.boundQueue(exchange, ""), c.boundQueue(exchange, ""), c.boundQueue(exchange, ""), c.stream()
			c.bind(stream, exchange, "")
			var sent []amqp.Publishing
			for _, size := range sizes {
				sent = append(sent, amqp.Publishing{DeliveryMode: mode, Body: noise(size)})
			}
			wantAll := func(what string, consumer *consumer) {
				for _, message := range sent {
					got := consumer.next()
					wantEqual(t, fmt.Sprintf("%s: %d bytes intact", what, len(message.Body)), bytes.Equal(got.Body, message.Body), true)
					must(t, got.Ack(false))
				}
			}
			liveConsumer := c.consume(live)
			c.publishConfirmed(exchange, "", sent...)

			// Each destination lets go of the bodies before the next one reads them.
			wantAll("live consumer", liveConsumer)
			must(t, errorOf(c.QueueDelete(deleted, false, false, false)))
			wantAll("backlog", c.consume(backlog))
			wantAll("stream", c.read(stream, 4, from("first")))
		})
	}
}

func TestChannelSeesItsOwnPublishes(t *testing.T) {
	t.Parallel()
	for name, check := range map[string]func(c *client, queue, body string){
		"get": func(c *client, queue, body string) { c.wantDrained(queue, body) },
		"declare": func(c *client, queue, _ string) {
			sluiceOnly(c.t, "RabbitMQ lets a declare overtake a publish")
			c.wantReady(queue, 1)
			c.drain(queue)
		},
		"purge": func(c *client, queue, _ string) { c.wantPurged(queue, 1) },
		"delete": func(c *client, queue, _ string) {
			count, err := c.QueueDelete(queue, false, false, false)
			must(c.t, err)
			wantEqual(c.t, "deleted messages", count, 1)
			must(c.t, errorOf(c.QueueDeclare(queue, true, false, false, false, nil)))
		},
	} {
		run(t, name, func(_ *testing.T, c *client) {
			queue := c.queue()
			for n := range 21 {
				c.publish("", queue, mixed(n))
				check(c, queue, strconv.Itoa(n))
			}
		})
	}
}

func TestClosingKeepsWhatWasPublished(t *testing.T) {
	t.Parallel()
	c, publisher := connect(t), connect(t)
	queue := c.queue()
	for n := range 200 {
		publisher.publish("", queue, mixed(n))
	}
	must(t, publisher.Close())
	must(t, publisher.conn.Close())
	c.consume(queue).want(numbers(0, 200)...)
}

func TestOrderPerPublisher(t *testing.T) {
	t.Parallel()
	const publishers, each = 4, 500
	c := connect(t)
	exchange, transient, stream := c.exchange("fanout", nil), c.exclusiveQueue(), c.stream()
	c.bind(transient, exchange, "")
	c.bind(stream, exchange, "")
	backlog := c.boundQueue(exchange, "")
	consumers := []*consumer{c.consume(c.boundQueue(exchange, "")), c.consume(transient), c.read(stream, publishers*each, from("first"))}

	var group errgroup.Group
	for _, key := range numbers(0, publishers) {
		publisher := connect(t)
		group.Go(func() error {
			for n := range each {
				if err := publisher.Publish(exchange, key, false, false, mixed(n)); err != nil {
					return err
				}
			}
			return nil
		})
	}
	must(t, group.Wait())

	for _, consumer := range append(consumers, c.consume(backlog)) {
		byPublisher := map[string][]string{}
		for range publishers * each {
			got := consumer.next()
			byPublisher[got.RoutingKey] = append(byPublisher[got.RoutingKey], string(got.Body))
		}
		for key, bodies := range byPublisher {
			wantEqual(t, "messages of publisher "+key, bodies, numbers(0, each))
		}
	}
}

func TestMandatory(t *testing.T) {
	t.Parallel()
	c := connect(t)
	exchange, sent := c.exchange("direct", nil), everyProperty()
	sent.Body = noise(200_000)
	c.boundQueue(exchange, "bound")
	must(t, c.Publish(exchange, "bound", true, false, text("routed")))
	must(t, c.Publish(exchange, "unbound", false, false, text("dropped")))
	must(t, c.Publish(exchange, "unbound", true, false, sent))
	wantEqual(t, "return", await(t, "a return", c.returns), amqp.Return{
		ReplyCode: amqp.NoRoute, ReplyText: "NO_ROUTE", Exchange: exchange, RoutingKey: "unbound",
		Headers: sent.Headers, ContentType: sent.ContentType, ContentEncoding: sent.ContentEncoding,
		DeliveryMode: sent.DeliveryMode, Priority: sent.Priority, CorrelationId: sent.CorrelationId, ReplyTo: sent.ReplyTo,
		MessageId: sent.MessageId, Timestamp: sent.Timestamp, Type: sent.Type, UserId: sent.UserId, AppId: sent.AppId, Body: sent.Body,
	})
	wantEqual(t, "routed to a missing queue", c.routes("", strings.Repeat("q", 255), text("")), false)
}

// The library sorts confirms and hides duplicates, so this reads them itself.
func TestEachPublishIsConfirmedOnceAfterAnyReturn(t *testing.T) {
	t.Parallel()
	const total, unroutable = 400, "nowhere"
	c, r := connect(t), connectRaw(t)
	keys := []string{c.queue(), unroutable, r.queue(), c.stream(), unroutable}
	r.send(r.message(keys[0], noProperties, []byte("not counted")))
	call[*wire.ConfirmSelectOk](r, 1, &wire.ConfirmSelect{})

	var burst []byte
	unconfirmed, returned := map[uint64]string{}, map[string]bool{}
	for tag := uint64(1); tag <= total; tag++ {
		key, body := keys[tag%uint64(len(keys))], fmt.Sprint(tag)
		unconfirmed[tag] = key
		burst = (&wire.BasicPublish{RoutingKey: []byte(key), Mandatory: true}).Append(burst, 1)
		burst = slices.Concat(burst, headerFrame(1, len(body), "\x10\x00"+string([]byte{byte(1 + tag%2)})), bodyFrame(1, body))
	}
	r.send(burst)

	for len(unconfirmed) > 0 {
		id, args := r.split(r.payload(wire.FrameMethod, 1))
		if id == wire.BasicReturnID {
			_, body := r.content(1)
			returned[string(body)] = true
			continue
		}
		wantEqual(t, "method", id, wire.BasicAckID)
		var ack wire.Settlement
		must(t, ack.Parse(id, args))
		if unconfirmed[ack.DeliveryTag] == "" {
			t.Fatalf("tag %d is confirmed twice, or was never used", ack.DeliveryTag)
		}
		for tag, key := range unconfirmed {
			if tag == ack.DeliveryTag || ack.Multiple && tag < ack.DeliveryTag {
				wantEqual(t, fmt.Sprint(tag, " returned before its confirm"), returned[fmt.Sprint(tag)], key == unroutable)
				delete(unconfirmed, tag)
			}
		}
	}
	r.roundTrip(1)
}

func TestConfirms(t *testing.T) {
	t.Parallel()
	run(t, "selecting again keeps the count", func(t *testing.T, c *client) {
		queue := c.queue("first")
		must(t, c.Confirm(false))
		c.fill(queue, "second")
		c.wantDrained(queue, "first", "second")
	})
	run(t, "each channel counts for itself", func(_ *testing.T, c *client) {
		queue := c.queue("a", "b")
		c.channel().fill(queue, "c")
		connect(c.t).wantDrained(queue, "a", "b", "c")
	})
	run(t, "deleting the queue leaves no publish unanswered", func(t *testing.T, c *client) {
		const total = 1000
		queue, admin := c.queue(), connect(t)
		confirms := c.NotifyPublish(make(chan amqp.Confirmation, total))
		must(t, c.Confirm(false))
		for n := range total {
			if n == total/2 {
				must(t, errorOf(admin.QueueDelete(queue, false, false, true)))
			}
			c.publish("", queue, persistent("doomed"))
		}
		for n := range uint64(total) {
			wantEqual(t, "tag", await(t, "a confirm", confirms).DeliveryTag, n+1)
		}
	})
}
