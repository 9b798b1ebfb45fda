package migrate

import (
	"cmp"
	"errors"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/wire"
)

// windowBytes is roughly how much of one queue may be in memory.
const windowBytes = 32 << 20

// courier publishes one queue's deliveries at the target, and acknowledges at the
// source those that were confirmed, and no others. One goroutine uses it.
type courier struct {
	source, target *amqp.Channel
	outcome        *Outcome
	progress       Progress
	window         int
	isSafe         func(*amqp.Delivery) bool // from a restart of the target

	confirms chan amqp.Confirmation
	returns  chan amqp.Return
	closed   chan *amqp.Error

	sent      []parcel // awaiting a confirm, oldest first
	confirmed []uint64 // delivery tags that await their ack
	// failure is the first refusal. After it an ack must not cover earlier tags.
	failure error
	body    []byte
}

type parcel struct {
	deliveryTag            uint64
	bytes                  int64
	redelivered, transient bool
}

func (l *link) newCourier(source *amqp.Channel, o *Outcome, target queueInfo) (*courier, error) {
	channel, err := l.target.Channel()
	if err != nil {
		return nil, err
	}
	// The library stalls the whole connection if one of these is full.
	return &courier{
		source: source, target: channel, outcome: o, progress: l.Progress, window: l.Window,
		confirms: channel.NotifyPublish(make(chan amqp.Confirmation, l.Window)),
		returns:  channel.NotifyReturn(make(chan amqp.Return, l.Window)),
		closed:   channel.NotifyClose(make(chan *amqp.Error, 1)),
		isSafe: func(d *amqp.Delivery) bool {
			return target.Type == streamType || target.Type == quorumType || target.Durable && d.DeliveryMode == amqp.Persistent
		},
	}, channel.Confirm(false)
}

// expectBodies narrows the window to suit bodies of that size.
func (c *courier) expectBodies(bytes int64) {
	c.window = int(max(1, min(int64(c.window), windowBytes/max(1, bytes))))
}

// held returns how many deliveries the source has had no ack for.
func (c *courier) held() int { return len(c.sent) + len(c.confirmed) }

func (c *courier) send(d *amqp.Delivery) error {
	if err := c.awaitConfirms(c.window - 1); err != nil {
		return err
	}
	c.body = append(wire.AppendOrigin(c.body[:0], []byte(d.Exchange), []byte(d.RoutingKey)), d.Body...)
	const mandatory = true // or a queue that was deleted would swallow the rest
	err := c.target.Publish(wire.MoveExchange, c.outcome.Name, mandatory, false, amqp.Publishing{
		Headers: d.Headers, ContentType: d.ContentType, ContentEncoding: d.ContentEncoding,
		DeliveryMode: d.DeliveryMode, Priority: d.Priority, CorrelationId: d.CorrelationId, ReplyTo: d.ReplyTo,
		Expiration: d.Expiration, MessageId: d.MessageId, Timestamp: d.Timestamp, Type: d.Type,
		UserId: d.UserId, AppId: d.AppId, Body: c.body,
	})
	if err != nil {
		return c.targetError(err)
	}
	c.sent = append(c.sent, parcel{d.DeliveryTag, int64(len(d.Body)), d.Redelivered, !c.isSafe(d)})
	return nil
}

// targetError prefers the reason for which the target closed the channel.
func (c *courier) targetError(err error) error {
	if c.target.IsClosed() {
		if reason := <-c.closed; reason != nil {
			err = reason
		}
	}
	c.failure = cmp.Or(c.failure, fmt.Errorf("the target refused: %w", apiclient.AMQPError(err)))
	return c.failure
}

// record takes in what was received from confirms.
func (c *courier) record(confirmation amqp.Confirmation, open bool) error {
	if !open {
		c.sent = nil
		return c.targetError(amqp.ErrClosed)
	}
	p := c.sent[0]
	c.sent = c.sent[1:]
	switch {
	case len(c.returns) > 0: // a return comes ahead of its confirm, and is never taken out
		c.failure = cmp.Or(c.failure, errors.New("the queue has gone from the target"))
	case !confirmation.Ack:
		c.failure = cmp.Or(c.failure, errors.New("the target refused a message: the queue is full there"))
	default:
		c.confirmed = append(c.confirmed, p.deliveryTag)
		c.outcome.count(p)
		c.progress.Moved()
	}
	return c.failure
}

func (o *Outcome) count(p parcel) {
	o.Moved++
	o.Left = max(0, o.Left-1)
	o.Bytes += p.bytes
	if p.redelivered {
		o.Redelivered++
	}
	if p.transient {
		o.Transient++
	}
}

// awaitConfirms waits until no more than that many are outstanding.
func (c *courier) awaitConfirms(outstanding int) error {
	for len(c.sent) > outstanding {
		confirmation, open := <-c.confirms
		_ = c.record(confirmation, open) // kept in failure
	}
	return c.failure
}

// acknowledge covers every confirm that has arrived.
func (c *courier) acknowledge() error {
	_ = c.awaitConfirms(len(c.sent) - len(c.confirms)) // kept in failure
	tags, cumulative := c.confirmed, c.failure == nil
	c.confirmed = c.confirmed[:0]
	if cumulative && len(tags) > 0 {
		tags = tags[len(tags)-1:]
	}
	for _, tag := range tags {
		if err := c.source.Ack(tag, cumulative); err != nil {
			return cmp.Or(c.failure, err)
		}
	}
	return c.failure
}

// onConfirm is for a caller that selects on confirms.
func (c *courier) onConfirm(confirmation amqp.Confirmation, open bool) error {
	_ = c.record(confirmation, open) // kept in failure
	return c.acknowledge()
}

// flush waits for every confirm, and acknowledges.
func (c *courier) flush() error {
	_ = c.awaitConfirms(0) // kept in failure
	return c.acknowledge()
}

// close flushes, so it is due after a failure too.
func (c *courier) close() error {
	defer closeChannel(c.target)
	return c.flush()
}
