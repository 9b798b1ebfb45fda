package queue

import (
	"bytes"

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

// CanRevive reports whether a group's stream still holds the message at offset.
// The body tells it from that of a later stream of the same name.
func (q *Queue) CanRevive(offset uint64, body []byte) bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed || q.unreadable != nil || offset > uint64(offsetMask) {
		return false
	}
	var r deadReader
	defer r.close()
	m, _ := r.read(q, q.lanes[0].receipt(offset))
	return m != nil && bytes.Equal(m.Body, body)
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
