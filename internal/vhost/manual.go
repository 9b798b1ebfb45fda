package vhost

import (
	"errors"
	"math"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

// This file is for a client that has no channel, and handles a few messages in one
// call. What a visit is given is valid only until it returns, and a visit that
// returns false is the last.

// ErrShortOfDisk is the answer where an AMQP publisher would be blocked.
var ErrShortOfDisk = errors.New("the broker is low on disk space")

func checkAddress(m *message.Message) error {
	if max(len(m.Exchange), len(m.RoutingKey)) > math.MaxUint8 {
		return wire.Errorf(wire.PreconditionFailed, "an exchange name or a routing key is longer than 255 bytes")
	}
	return nil
}

// Send publishes one message, and returns when a publisher would get its confirm.
func (v *VHost) Send(c *Client, m *message.Message) (routed bool, err error) {
	if err := errors.Join(checkAddress(m), v.store.AwaitUnjammed()); err != nil {
		return false, err
	}
	p, origin := v.NewPublisher(c), &Origin{Mandatory: true}
	if routed, err = p.Publish(m, origin); err != nil {
		return false, err
	}
	if !v.store.HasDiskRoom(p.Bytes()) {
		p.Discard()
		return false, ErrShortOfDisk
	}
	if p.Submit(nil); len(origin.Refused) > 0 {
		err = wire.Errorf(wire.PreconditionFailed, "a queue that the message was routed to is full, and has refused it")
	}
	return routed, errors.Join(v.store.Wait(origin.Ticket), p.Throttle(), err)
}

// Disposal is what becomes of messages that were taken.
type Disposal int

// Requeue marks them as redelivered, and does not count towards a delivery limit.
const (
	Requeue Disposal = iota
	Remove
	DeadLetter
)

// Taken is messages that nobody else gets until Finish.
type Taken struct {
	store    *store.Store
	queue    *queue.Queue
	receipts []queue.Receipt
}

// Take visits up to count messages from the front of a queue, each with the number
// left behind it. After an error it holds none.
func (v *VHost) Take(c *Client, name string, count int, visit func(m *queue.Seen, left uint64) bool) (*Taken, error) {
	q, err := v.lookUpQueueToRead(c, name, "get")
	if err != nil {
		return nil, err
	}
	q.noteUse()
	t := &Taken{store: v.store, queue: q.queue}
	for more := true; more && len(t.receipts) < count; {
		var seen queue.Seen
		var behind uint64
		found, err := q.queue.Get(false, nil, func(_ *queue.Queue, d *queue.Delivery, left uint64) {
			seen.Record = &store.Record{Message: *d.Clone(), Offset: d.Offset, BodySize: d.BodySize}
			seen.Redelivered, behind, t.receipts = d.Redelivered, left, append(t.receipts, d.Receipt)
		})
		if err != nil {
			t.queue.PutBack(t.receipts)
			return nil, v.explainClosed(q, err)
		}
		more = found && visit(&seen, behind)
	}
	return t, nil
}

// Finish must be called exactly once. A removal is on disk when it returns.
func (t *Taken) Finish(how Disposal) error {
	switch how {
	case Requeue:
		t.queue.PutBack(t.receipts)
	case DeadLetter:
		t.queue.Reject(t.receipts, queue.Rejected)
	case Remove:
		return t.store.Wait(queue.SettleWith(t.store.NewBatch(), queue.Settlements{Receipts: map[*queue.Queue][]queue.Receipt{t.queue: t.receipts}}))
	}
	return nil
}

// Browse visits a queue's waiting messages, but for the first so many. It takes
// and marks none.
func (v *VHost) Browse(c *Client, name string, skip uint64, visit func(*queue.Seen) bool) error {
	q, err := v.lookUpQueueToRead(c, name, "browsing")
	if err != nil {
		return err
	}
	return v.explainClosed(q, q.queue.Browse(skip, visit))
}

// ReadStream is stream.Stream.Read.
func (v *VHost) ReadStream(c *Client, name string, from, until stream.Start, filter stream.Filter, visit func(*queue.Seen) bool) (next uint64, atEnd bool, err error) {
	q, err := v.lookUpStreamToRead(c, name)
	if err != nil {
		return 0, false, err
	}
	return q.stream.Read(from, until, filter, visit)
}
