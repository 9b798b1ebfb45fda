package queue

import (
	"bytes"
	"time"

	"github.com/sluicemq/sluice/internal/message"
)

// Borrowed is a copy of a message that the broker has taken in order to move it.
// It must be settled or given back.
type Borrowed struct {
	Message     *message.Message
	Receipt     Receipt
	redelivered bool
}

// Borrow takes the first message, which counts as no delivery.
func (q *Queue) Borrow() (b Borrowed, found bool, err error) {
	found, err = q.get(borrowing, false, nil, func(_ *Queue, d *Delivery, _ uint64) {
		b = Borrowed{d.Clone(), d.Receipt, d.Redelivered}
	})
	return b, found, err
}

// Loans lists borrowed messages without their content.
type Loans []entry

// Add notes b.
func (l *Loans) Add(b Borrowed) { *l = append(*l, newEntry(b.Receipt, b.redelivered)) }

// GiveBack leaves borrowed messages as they were.
func (q *Queue) GiveBack(loans Loans) {
	receipts := make([]Receipt, len(loans))
	for i, e := range loans {
		receipts[i] = e.receipt()
	}
	next := 0
	q.answer(receipts, func(receipt Receipt) {
		if e := loans[next]; q.laneOf(receipt) == nil {
			q.settle(receipt)
		} else {
			q.putBack(e, 0, 0)
		}
		next++
	})
	q.schedule()
}

// Reviver keeps its place in a stream between questions. It must be closed.
type Reviver struct{ reader deadReader }

// Close lets go of the log, until the next question.
func (r *Reviver) Close() {
	r.reader.close()
	r.reader = deadReader{}
}

// CanRevive reports whether a group would deliver the message at offset, and that
// has this body.
func (r *Reviver) CanRevive(q *Queue, offset uint64, body []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.unreadable != nil || offset > uint64(offsetMask) || offset < q.lanes[0].log.Head() {
		return false
	}
	m, _ := r.reader.read(q, q.lanes[0].receipt(offset))
	if m == nil || !bytes.Equal(m.Body, body) || (q.options.Filter != nil && !q.options.Filter(m)) {
		return false
	}
	return uint64(time.Now().UnixMilli()) < r.reader.reader.ArrivalMillis()+q.options.TTLMillis.orMax()
}

// revive has a group deliver a message again, unless it is going to anyway.
func (q *Queue) revive(offset uint64) {
	l := q.lanes[0]
	if ledger, stored := l.ledger.(*bookmarkLedger); stored && offset < l.cursor && !ledger.holds(offset) {
		ledger.take(offset, 0)
		l.due.push(newEntry(l.receipt(offset), true))
		q.schedule()
	}
}
