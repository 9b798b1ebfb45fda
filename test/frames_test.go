package test

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/wire"
)

func TestSmallFrameMax(t *testing.T) {
	t.Parallel()
	for frameMax, reason := range map[int]string{8192: "", wire.MinFrameMax: "RabbitMQ wants at least 8192"} {
		t.Run(fmt.Sprint(frameMax), func(t *testing.T) {
			t.Parallel()
			sluiceOnly(t, reason)
			r := connectTuned(t, wire.ConnectionTuneOk{ChannelMax: 1, FrameMax: uint32(frameMax)})
			publisher := connect(t)
			queue, full := publisher.queue(), frameMax-wire.FrameOverhead
			for _, size := range []int{0, full - 1, full, full + 1, 2 * full, 100_000} {
				body := noise(size)
				publisher.fill(queue, string(body)) // in larger frames, which the broker must cut up
				r.send(r.message(queue, noProperties, body))
				for range 2 {
					_, got := r.get(1, queue)
					wantEqual(t, fmt.Sprintf("body of %d bytes intact", size), bytes.Equal(got, body), true)
				}
			}
		})
	}
}

// everyField has a table entry of each type, named after it.
func everyField() string {
	var entries strings.Builder
	for _, value := range []string{
		"A" + sized("t\x01"+"S"+sized("item")+"A"+sized("")), "B\xfe", "D\x02\x00\x00\x30\x39",
		"F" + sized(entry("inner", "F"+sized(entry("void", "V")))), "I\xff\xff\xff\xfe", "S" + sized("text"),
		"T\x00\x00\x00\x00\x65\x00\x00\x00", "V", "b\xfe", "d\x3f\xf8\x00\x00\x00\x00\x00\x00", "f\x3f\xc0\x00\x00",
		"i\xff\xff\xff\xfe", "l\xff\xff\xff\xff\xff\xff\xff\xfe", "s\xff\xfe", "t\x01", "u\xff\xfe", "x" + sized("\x00\xff"),
	} {
		entries.WriteString(entry(value[:1], value))
	}
	return entries.String()
}

func TestEveryFieldType(t *testing.T) {
	t.Parallel()
	t.Run("in headers", func(t *testing.T) {
		t.Parallel()
		r := connectRaw(t)
		queue, sent := r.queue(), onlyHeaders(everyField())
		r.send(r.message(queue, sent, nil))
		got, _ := r.get(1, queue)
		wantEqual(t, "properties", string(got), sent)
	})
	t.Run("in arguments", func(t *testing.T) {
		t.Parallel()
		r := connectRaw(t)
		const exclusive = "\x04"
		name := uniqueName()
		for range 2 {
			r.send(rawMethod(1, wire.QueueDeclareID, "\x00\x00"+entry(name, exclusive)+sized(everyField())))
			wantEqual(t, "queue", expect[*wire.QueueDeclareOk](r, 1).Queue, name)
		}
	})
}

func TestNoWaitFormsHaveNoReply(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	source, destination, queue := exchangeName(t), exchangeName(t), queueName(t)
	quietly := func(methods ...wire.Method) {
		t.Helper()
		for _, m := range methods {
			r.send(method(1, m))
		}
	}
	publish := func() { r.send(publishMethod(1, source, ""), headerFrame(1, 0, noProperties)) }
	wantConsumers := func(count uint32) {
		t.Helper()
		wantEqual(t, "consumers", call[*wire.QueueDeclareOk](r, 1, &wire.QueueDeclare{Queue: queue, Passive: true}).ConsumerCount, count)
	}

	quietly(
		&wire.ExchangeDeclare{Exchange: source, Type: "fanout", NoWait: true},
		&wire.ExchangeDeclare{Exchange: destination, Type: "fanout", Durable: true, NoWait: true},
		&wire.QueueDeclare{Queue: queue, Durable: true, NoWait: true},
		&wire.QueueDeclare{Queue: queue, Passive: true, NoWait: true},
		&wire.ExchangeBind{Source: source, Destination: destination, NoWait: true},
		&wire.QueueBind{Queue: queue, Exchange: destination, NoWait: true},
	)
	publish()
	publish()
	r.get(1, queue)

	quietly(&wire.QueuePurge{Queue: queue, NoWait: true}, &wire.BasicConsume{Queue: queue, ConsumerTag: "quiet", NoWait: true})
	wantConsumers(1)

	quietly(&wire.BasicCancel{ConsumerTag: "quiet", NoWait: true}, &wire.ExchangeUnbind{Source: source, Destination: destination, NoWait: true})
	publish()
	call[*wire.BasicGetEmpty](r, 1, &wire.BasicGet{Queue: queue})
	wantConsumers(0)

	quietly(&wire.QueueDelete{Queue: queue, NoWait: true}, &wire.ExchangeDelete{Exchange: destination, NoWait: true}, &wire.ConfirmSelect{NoWait: true})
	publish()
	id, _ := r.split(r.payload(wire.FrameMethod, 1))
	wantEqual(t, "reply to the publish", id, wire.BasicAckID)
	c := connect(t)
	wantEqual(t, "queue or exchange left", c.hasQueue(queue) || c.hasExchange(destination), false)
}

func TestContentInterleavedAcrossChannels(t *testing.T) {
	t.Parallel()
	const channels = 50
	r := connectRaw(t)
	queues := map[uint16]string{}
	for channel := uint16(2); channel < 2+channels; channel++ {
		call[*wire.ChannelOpenOk](r, channel, &wire.ChannelOpen{})
		queues[channel] = r.queue()
	}
	for _, step := range []func(channel uint16, queue string) []byte{
		func(channel uint16, queue string) []byte { return publishMethod(channel, "", queue) },
		func(channel uint16, queue string) []byte { return headerFrame(channel, len(queue), noProperties) },
		func(uint16, string) []byte { return wire.AppendHeartbeat(nil) },
		func(channel uint16, queue string) []byte { return bodyFrame(channel, queue[:12]) },
		func(channel uint16, queue string) []byte { return bodyFrame(channel, queue[12:]) },
	} {
		for channel, queue := range queues {
			r.send(step(channel, queue))
		}
		r.roundTrip(1) // the broker has to hold the partial messages across reads
	}
	for channel, queue := range queues {
		_, body := r.get(channel, queue)
		wantEqual(t, "body", string(body), queue)
	}
}

func TestFramesSplitAtEveryByte(t *testing.T) {
	t.Parallel()
	r, other := connectRaw(t), connectRaw(t)
	queue, properties := r.queue(), onlyHeaders(entry("key", "S"+sized("value")))
	for piece := range slices.Chunk(r.message(queue, properties, []byte("trickle")), 1) {
		r.send(piece)
		other.roundTrip(1) // gives the broker time to read the byte by itself
	}
	gotProperties, body := r.get(1, queue)
	wantEqual(t, "message", string(gotProperties)+string(body), properties+"trickle")
}

func TestPipelinedRequestsAreAnsweredInOrder(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	queue := queueName(t)
	r.send(
		method(1, &wire.QueueDeclare{Queue: queue, Durable: true}),
		method(1, &wire.BasicQos{PrefetchCount: 1}),
		r.message(queue, "\x10\x00\x02", []byte("persistent")),
		method(1, &wire.QueueBind{Queue: queue, Exchange: "amq.direct", RoutingKey: queue}),
		method(1, &wire.BasicConsume{Queue: queue}),
	)
	expect[*wire.QueueDeclareOk](r, 1)
	expect[*wire.BasicQosOk](r, 1)
	expect[*wire.QueueBindOk](r, 1)
	tag := expect[*wire.BasicConsumeOk](r, 1).ConsumerTag
	wantEqual(t, "server-chosen tag "+tag, strings.HasPrefix(tag, "amq.ctag-"), true)
	deliver, _, body := r.delivery(1)
	wantEqual(t, "delivery", deliver, wire.BasicDeliver{ConsumerTag: []byte(tag), DeliveryTag: 1, RoutingKey: []byte(queue)})
	wantEqual(t, "body", string(body), "persistent")
}

func TestClosingChannel(t *testing.T) {
	t.Parallel()
	provoke := func(r *raw) {
		closed := call[*wire.ChannelClose](r, 1, &wire.BasicGet{Queue: uniqueName()})
		wantEqual(r.t, "cause", closed.Cause, wire.BasicGetID)
	}
	t.Run("discards what was on its way", func(t *testing.T) {
		t.Parallel()
		r := connectRaw(t)
		queue := r.queue()
		provoke(r)
		r.send(r.message(queue, noProperties, []byte("late")), method(1, &wire.QueueDelete{Queue: queue}), method(1, &wire.ChannelCloseOk{}))
		call[*wire.ChannelOpenOk](r, 1, &wire.ChannelOpen{})
		call[*wire.BasicGetEmpty](r, 1, &wire.BasicGet{Queue: queue})
	})
	t.Run("from both ends at once", func(t *testing.T) {
		t.Parallel()
		r := connectRaw(t)
		provoke(r)
		call[*wire.ChannelCloseOk](r, 1, &wire.ChannelClose{Code: wire.ReplySuccess})
		r.send(method(1, &wire.ChannelCloseOk{}))
		call[*wire.ChannelOpenOk](r, 1, &wire.ChannelOpen{})
	})
	t.Run("resets its delivery tags", func(t *testing.T) {
		t.Parallel()
		r := connectRaw(t)
		queue := r.queue()
		for range 2 {
			r.send(r.message(queue, noProperties, nil))
			wantEqual(t, "tag", call[*wire.BasicGetOk](r, 1, &wire.BasicGet{Queue: queue, NoAck: true}).DeliveryTag, 1)
			r.content(1)
			call[*wire.ChannelCloseOk](r, 1, &wire.ChannelClose{Code: wire.ReplySuccess})
			call[*wire.ChannelOpenOk](r, 1, &wire.ChannelOpen{})
		}
	})
}

func TestMethodsOfOlderClients(t *testing.T) {
	t.Parallel()
	r := connectRaw(t)
	call[*wire.AccessRequestOk](r, 1, &wire.AccessRequest{Realm: "/data"})
	wantEqual(t, "flow", call[*wire.ChannelFlowOk](r, 1, &wire.ChannelFlow{Active: true}).Active, true)

	queue := r.queue()
	r.send(r.message(queue, noProperties, nil))
	for _, redelivered := range []bool{false, true} {
		wantEqual(t, "redelivered", call[*wire.BasicGetOk](r, 1, &wire.BasicGet{Queue: queue}).Redelivered, redelivered)
		r.content(1)
		r.send(method(1, &wire.BasicRecoverAsync{Requeue: true}))
	}
}
