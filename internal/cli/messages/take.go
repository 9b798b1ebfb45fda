package messages

import (
	"context"
	"fmt"
	"time"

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
	batchMessages = 4000
	batchBytes    = 8 << 20
)

const (
	fewestToConsume  = 16
	consumerPatience = time.Second
	consumerTag      = "sluice queue get"
)

// Taking takes messages from a queue and prints them. None is settled before it
// has been written out, so a failure can repeat messages but not lose them.
type Taking struct {
	Queue    string
	Count    uint64
	Disposal Disposal
	Printer  *Printer
	Progress func(printed uint64)
	// MayConsume reports whether a consumer that comes and goes does the queue no harm.
	MayConsume func() bool

	channel        *amqp.Channel
	lastTag        uint64
	pending, bytes int // printed but not settled
	largest        int // of the bodies so far
	left, settled  uint64
	consuming      bool
}

// Run takes up to Count of the messages that the queue has when it begins.
// The caller must close the connection, which returns those that are not settled.
func (t *Taking) Run(ctx context.Context, conn *amqp.Connection) (err error) {
	if t.channel, err = conn.Channel(); err == nil {
		err = t.takeAll(ctx)
	}
	if err == nil {
		err = t.settle(ctx)
	}
	if err == nil {
		err = t.channel.Close() // its answer shows that the settlements arrived
	}
	if err == nil {
		err = context.Cause(ctx)
	}
	if err = apiclient.AMQPError(err); err != nil && t.Printer.Printed() > 0 {
		return fmt.Errorf("%w; %d taken, and the rest stay in the queue", err, t.settled)
	}
	return err
}

func (t *Taking) takeAll(ctx context.Context) error {
	for t.left = t.Count; t.left > 0 && ctx.Err() == nil; {
		delivery, ok, err := t.channel.Get(t.Queue, false)
		switch {
		case err != nil:
			return err
		case !ok && (t.pending == 0 || t.Disposal == Requeue):
			return nil
		case ok:
			if err := t.takeFrom(&delivery); err != nil {
				return err
			}
		}
		// With per-key order, a queue seems empty until what was taken is settled.
		if t.Disposal != Requeue && (!ok || t.pending >= batchMessages || t.bytes >= batchBytes) {
			if err := t.settle(ctx); err != nil {
				return err
			}
		}
	}
	return nil
}

// takeFrom prints what basic.get gave, and then fills the batch if that is worth a consumer.
func (t *Taking) takeFrom(got *amqp.Delivery) error {
	if t.Printer.Printed() == 0 {
		// The first count bounds the run, or a busy queue or a dead-letter cycle would never end it.
		t.left = min(t.left, uint64(got.MessageCount)+1)
		t.consuming = t.left > fewestToConsume && t.Disposal != Requeue && t.MayConsume()
	}
	if err := t.print(got); err != nil {
		return err
	}
	// The library buffers all that is prefetched, so batches grow only as sizes become known.
	room := min(batchMessages-t.pending, batchBytes/max(t.largest, 1), int(t.Printer.Printed())+fewestToConsume)
	if count := min(uint64(room), t.left, uint64(got.MessageCount)); t.consuming && count >= fewestToConsume {
		return t.consume(int(count))
	}
	return nil
}

// consume saves a round trip for each message. Its prefetch is all that it wants
// and nothing is settled meanwhile, so no other message is touched.
func (t *Taking) consume(count int) error {
	if err := t.channel.Qos(count, 0, false); err != nil {
		return err
	}
	deliveries, err := t.channel.Consume(t.Queue, consumerTag, false, false, false, false, nil)
	for ; err == nil && count > 0 && t.consuming; count-- {
		select {
		case delivery, open := <-deliveries:
			if t.consuming = open; open {
				err = t.print(&delivery)
			}
		case <-time.After(consumerPatience):
			t.consuming = false // only basic.get can tell that there are no more
		}
	}
	if err == nil {
		err = t.channel.Cancel(consumerTag, false)
	}
	for err == nil {
		delivery, open := <-deliveries
		if !open {
			break
		}
		err = t.print(&delivery)
	}
	return err
}

func (t *Taking) print(delivery *amqp.Delivery) error {
	m, err := fromDelivery(delivery)
	if err != nil {
		return err
	}
	t.lastTag, t.pending, t.bytes = delivery.DeliveryTag, t.pending+1, t.bytes+m.Size
	t.left, t.largest = t.left-1, max(t.largest, m.Size)
	t.Progress(t.Printer.Printed())
	return t.Printer.print(&m)
}

func (t *Taking) settle(ctx context.Context) (err error) {
	if t.pending == 0 {
		return nil
	}
	if err := t.Printer.secure(ctx); err != nil {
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
