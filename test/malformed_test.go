package test

import (
	"slices"
	"testing"

	"github.com/sluicemq/sluice/internal/wire"
)

func TestMalformedInput(t *testing.T) {
	t.Parallel()
	const (
		accepts   = "RabbitMQ lets it through"
		crashes   = "RabbitMQ answers 541"
		hangsUp   = "RabbitMQ hangs up without a reason"
		waits     = "RabbitMQ waits for the rest"
		queueArgs = "\x00\x00\x00\x04" // queue.declare, unnamed and exclusive, up to its table
	)
	frames := slices.Concat[[]byte]
	publish, qos := publishMethod(1, "", "nowhere"), method(1, &wire.BasicQos{})
	withProperties := func(properties string) []byte { return frames(publish, headerFrame(1, 0, properties)) }
	rawHeader := func(payload string) []byte {
		return frames(publish, wire.AppendFrame(nil, wire.FrameHeader, 1, []byte(payload)))
	}
	nested := ""
	for range 5000 {
		nested = entry("", "F"+sized(nested))
	}

	for _, tc := range []struct {
		name  string
		want  closing
		input []byte
	}{
		{"unknown frame type", connectionError(501), wire.AppendFrame(nil, 9, 1, nil)},
		{"wrong end octet", connectionError(501), frames(qos[:len(qos)-1], []byte{0})},
		{"heartbeat on a channel", connectionError(505), wire.AppendFrame(nil, wire.FrameHeartbeat, 1, nil)},
		{"frame above frame-max", connectionError(501), wire.AppendFramePrefix(nil, wire.FrameBody, 1, defaultFrameMax+1)},
		{"frame of 2 GiB", connectionError(501), wire.AppendFramePrefix(nil, wire.FrameMethod, 1, 1<<31-1)},

		{"method without an id", connectionError(501), wire.AppendFrame(nil, wire.FrameMethod, 1, []byte{0, 60})},
		{"unknown class", connectionError(503).unlikeRabbitMQ(hangsUp), rawMethod(1, 99<<16|10, "")},
		{"unknown method", connectionError(503).unlikeRabbitMQ(hangsUp), rawMethod(1, 60<<16|99, "")},
		{"arguments cut short", connectionError(501), rawMethod(1, wire.BasicQosID, "\x00")},
		{"arguments too long", connectionError(501), rawMethod(1, wire.BasicAckID, "0123456789")},
		{"string longer than its frame", connectionError(501), rawMethod(1, wire.BasicPublishID, "\x00\x00\xffab")},
		{"table of 4 GiB", connectionError(501), rawMethod(1, wire.QueueDeclareID, queueArgs+"\xff\xff\xff\xff")},
		{"field of 4 GiB", connectionError(501).unlikeRabbitMQ(hangsUp), rawMethod(1, wire.QueueDeclareID, queueArgs+sized(entry("a", "S\xff\xff\xff\xff")))},
		{"unknown field type", connectionError(501).unlikeRabbitMQ(hangsUp), rawMethod(1, wire.QueueDeclareID, queueArgs+sized(entry("a", "?")))},
		{"tables nested 5000 deep", connectionError(501).unlikeRabbitMQ(accepts), rawMethod(1, wire.QueueDeclareID, queueArgs+sized(nested))},

		{"channel never opened", connectionError(504), method(2, &wire.BasicQos{})},
		{"content on a channel never opened", connectionError(505), bodyFrame(2, "x")},
		{"channel opened twice", connectionError(504), method(1, &wire.ChannelOpen{})},
		{"channel method on channel 0", connectionError(504), method(0, &wire.BasicQos{})},
		{"content on channel 0", connectionError(505), bodyFrame(0, "x")},
		{"connection method on a channel", connectionError(503), method(1, &wire.ConnectionOpen{VirtualHost: "/"})},
		{"connection opened twice", connectionError(504), method(0, &wire.ConnectionOpen{VirtualHost: "/"})},
		{"method that only servers send", connectionError(503), method(1, &wire.BasicQosOk{})},

		{"header without a publish", connectionError(505), headerFrame(1, 0, noProperties)},
		{"body without a publish", connectionError(505), bodyFrame(1, "x")},
		{"body without a header", connectionError(505), frames(publish, bodyFrame(1, "x"))},
		{"method in place of the header", connectionError(505), frames(publish, qos)},
		{"method in place of the body", connectionError(505), frames(publish, headerFrame(1, 1, noProperties), publish)},
		{"second header", connectionError(505), frames(publish, headerFrame(1, 1, noProperties), headerFrame(1, 1, noProperties))},
		{"body longer than announced", connectionError(501).unlikeRabbitMQ(waits), frames(publish, headerFrame(1, 1, noProperties), bodyFrame(1, "xy"))},
		{"header cut short", connectionError(501), rawHeader("\x00\x3c\x00\x00")},
		{"header of another class", connectionError(505), rawHeader("\x00\x32\x00\x00" + "\x00\x00\x00\x00\x00\x00\x00\x00" + noProperties)},
		{"body of 1 TiB", channelError(406).unlikeRabbitMQ(waits), rawHeader("\x00\x3c\x00\x00" + "\x00\x00\x01\x00\x00\x00\x00\x00" + noProperties)},
		{"body of 2^64-1 bytes", channelError(406).unlikeRabbitMQ(waits), rawHeader("\x00\x3c\x00\x00" + "\xff\xff\xff\xff\xff\xff\xff\xff" + noProperties)},
		{"property flagged but absent", connectionError(501).unlikeRabbitMQ(crashes), withProperties("\x80\x00")},
		{"headers of 4 GiB", connectionError(501).unlikeRabbitMQ(crashes), withProperties("\x20\x00\xff\xff\xff\xff")},
		{"unknown field type in headers", connectionError(501).unlikeRabbitMQ(crashes), withProperties(onlyHeaders(entry("a", "?")))},
	} {
		run(t, tc.name, func(t *testing.T, bystander *client) {
			sluiceOnly(t, tc.want.sluiceOnly)
			queue := bystander.queue("before")
			consumer := bystander.consume(queue)

			r := connectRaw(t)
			r.send(tc.input)
			r.wantRefused(tc.want)

			bystander.fill(queue, "after")
			consumer.want("before", "after")
		})
	}
}

func TestBrokerHangsUpAfterConnectionError(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	queue := c.queue()
	r.send(bodyFrame(1, "stray"))
	r.wantRefused(connectionError(505))
	r.send(r.message(queue, noProperties, []byte("too late")), method(0, &wire.ConnectionCloseOk{}))
	wantEqual(t, "bytes after the close", r.wantHangUp(), nil)
	c.wantDrained(queue)
}

func TestHalfAMessageIsDropped(t *testing.T) {
	t.Parallel()
	c, r := connect(t), connectRaw(t)
	queue, witness := c.queue(), r.queue()
	r.send(publishMethod(1, "", queue), headerFrame(1, 8, noProperties), bodyFrame(1, "half"))
	must(t, r.sock.Close())
	eventually(t, "the broker has dropped the connection", func() bool { return !c.hasQueue(witness) })
	c.fill(queue, "whole")
	c.wantDrained(queue, "whole")
}
