package messages

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/apiclient"
)

// Disposal is what becomes of a message once it is printed.
type Disposal int

// The disposals.
const (
	Ack Disposal = iota
	Reject
	Requeue
)

// Messages are settled in batches of up to this many, or this many bytes.
const (
	batchMessages = 1000
	batchBytes    = 8 << 20
)

// Taking takes messages from a queue and prints them. None is settled before it
// has been written out, so a failure can repeat messages but not lose them.
type Taking struct {
	Queue    string
	Count    uint64
	Disposal Disposal
	Printer  *Printer
	Progress func(printed uint64)

	channel        *amqp.Channel
	lastTag        uint64
	pending, bytes int // printed but not settled
	settled        uint64
}

// Run takes up to Count of the messages that the queue has when it begins.
// The caller must close the connection, which returns those that are not settled.
func (t *Taking) Run(ctx context.Context, conn *amqp.Connection) (err error) {
	if t.channel, err = conn.Channel(); err == nil {
		err = t.takeAll(ctx)
	}
	if err == nil {
		err = t.settle()
	}
	if err == nil {
		err = t.channel.Close() // its answer shows that the settlements arrived
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	if err = apiclient.AMQPError(err); err != nil && t.Printer.Printed() > 0 {
		return fmt.Errorf("%w; %d messages were taken, and the rest stay in the queue", err, t.settled)
	}
	return err
}

func (t *Taking) takeAll(ctx context.Context) error {
	for left := t.Count; left > 0 && ctx.Err() == nil; {
		delivery, ok, err := t.channel.Get(t.Queue, false)
		switch {
		case err != nil:
			return err
		case !ok && (t.pending == 0 || t.Disposal == Requeue):
			return nil
		case ok:
			// The first count bounds the run, or a busy queue or a dead-letter cycle would never end it.
			if left--; t.Printer.Printed() == 0 {
				left = min(left, uint64(delivery.MessageCount))
			}
			if err := t.print(&delivery); err != nil {
				return err
			}
		}
		// With per-key order, a queue seems empty until what was taken is settled.
		if t.Disposal != Requeue && (!ok || t.pending >= batchMessages || t.bytes >= batchBytes) {
			if err := t.settle(); err != nil {
				return err
			}
		}
	}
	return nil
}

func (t *Taking) print(delivery *amqp.Delivery) error {
	m, err := fromDelivery(delivery)
	if err != nil {
		return err
	}
	t.lastTag, t.pending, t.bytes = delivery.DeliveryTag, t.pending+1, t.bytes+m.Size
	defer t.Progress(t.Printer.Printed())
	return t.Printer.print(&m)
}

func (t *Taking) settle() (err error) {
	if t.pending == 0 {
		return nil
	}
	if err := t.Printer.secure(); err != nil {
		return err
	}
	if t.Disposal == Ack {
		err = t.channel.Ack(t.lastTag, true)
	} else {
		err = t.channel.Nack(t.lastTag, true, t.Disposal == Requeue)
	}
	if err == nil && t.Disposal != Requeue {
		t.settled += uint64(t.pending)
	}
	t.pending, t.bytes = 0, 0
	return err
}
