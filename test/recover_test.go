package test

import (
	"testing"

	"github.com/sluicemq/sluice/internal/wire"
)

// These tests send raw frames because amqp091-go deprecates basic.recover.

// recoverAll asks for every unsettled message again and returns the first count
// deliveries, which may come before or after recover-ok.
func (r *raw) recoverAll(count int) []string {
	r.t.Helper()
	r.send(method(1, &wire.BasicRecover{Requeue: true}))
	var got []string
	for answered := false; !answered || len(got) < count; {
		id, args := r.split(r.payload(wire.FrameMethod, 1))
		if id == wire.BasicRecoverOkID {
			answered = true
			continue
		}
		wantEqual(r.t, "method", id, wire.BasicDeliverID)
		var deliver wire.BasicDeliver
		must(r.t, deliver.Parse(args))
		_, body := r.content(1)
		got = append(got, label(body, deliver.Redelivered))
	}
	return got
}

func (r *raw) wantDelivered(want ...string) {
	r.t.Helper()
	for _, next := range want {
		deliver, _, body := r.delivery(1)
		wantEqual(r.t, "delivery", label(body, deliver.Redelivered), next)
	}
}

func ackFrame(tag uint64) []byte {
	return (&wire.Settlement{Method: wire.BasicAckID, DeliveryTag: tag}).Append(nil, 1)
}

func TestRecover(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		name       string
		declare    func(c *client, bodies ...string) string
		args       wire.Table
		sluiceOnly string
	}{
		{"queue", (*client).queue, nil, ""},
		{"stream", (*client).stream, wire.Table{"x-stream-offset": "first"}, "RabbitMQ treats it as an ack"},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, tc.sluiceOnly)
			queue, r := tc.declare(c, "a", "b", "c", "d", "e"), connectRaw(t)
			call[*wire.BasicQosOk](r, 1, &wire.BasicQos{PrefetchCount: 3})
			call[*wire.BasicConsumeOk](r, 1, &wire.BasicConsume{Queue: queue, Arguments: tc.args})
			r.wantDelivered("a", "b", "c")
			r.send(ackFrame(2))
			r.wantDelivered("d")

			wantEqual(t, "deliveries", r.recoverAll(3), []string{"a*", "c*", "d*"})
			r.send(ackFrame(5))
			r.wantDelivered("e")

			r.send(ackFrame(3)) // a tag from before the recover
			r.wantRefused(precondition("unknown delivery tag"))
		})
	}
}
