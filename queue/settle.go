package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluicemq/sluice/store"
)

// Receipt names a delivery to its queue. Each must be settled or requeued once.
//
// It is the message's offset, under a count of how often the queue has been
// moved, so that an answer from before a rewind settles nothing after it.
type Receipt uint64

const (
	firstEpoch Receipt = 1 << 52
	offsetMask         = firstEpoch - 1
)

func (q *Queue) receipt(offset uint64) Receipt { return q.epoch | Receipt(offset) }

// offsetOf reports false for a receipt from before the queue was last moved.
func (q *Queue) offsetOf(receipt Receipt) (uint64, bool) {
	return uint64(receipt & offsetMask), receipt&^offsetMask == q.epoch
}

// Settle finishes with messages that were handed out.
func (q *Queue) Settle(receipts []Receipt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.settleAll(receipts)
		q.save()
	}
}

// SettleWith submits batch so that its messages and these settlements are in
// one commit, and returns that commit's ticket.
func SettleWith(batch *store.Batch, settlements map[*Queue][]Receipt) store.Ticket {
	// The locks are kept until then, or another save could store a settlement first.
	for _, q := range slices.SortedFunc(maps.Keys(settlements), func(a, b *Queue) int { return cmp.Compare(a.serial, b.serial) }) {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.closed {
			continue
		}
		q.settleAll(settlements[q])
		if change := q.ledger.unsaved(q.cursor, q.skipped); change != nil {
			batch.Include(change)
			defer q.ledger.saved()
		}
	}
	return batch.Submit()
}

// Requeue puts messages that were handed out back in their original places. In
// a queue with keys, each keeps its key busy.
func (q *Queue) Requeue(receipts []Receipt) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	for _, receipt := range receipts {
		if offset, current := q.offsetOf(receipt); current && q.countTry(offset) {
			q.due.push(newEntry(offset, true))
		} else {
			q.settle(receipt)
		}
	}
	q.save()
	q.schedule()
}

// countTry reports whether the message gets another.
func (q *Queue) countTry(offset uint64) bool {
	if q.options.MaxTries == 0 {
		return true
	}
	if q.tries == nil {
		q.tries = map[uint64]int{}
	}
	q.tries[offset]++
	return q.tries[offset] < q.options.MaxTries
}

func (q *Queue) settleAll(receipts []Receipt) {
	for _, receipt := range receipts {
		q.settle(receipt)
	}
	if q.order != nil && len(q.due) > 0 {
		q.schedule()
	}
}

func (q *Queue) settle(receipt Receipt) {
	if offset, current := q.offsetOf(receipt); current {
		if len(q.tries) > 0 {
			delete(q.tries, offset)
		}
		q.ledger.settle(offset)
	}
	if q.order != nil {
		q.release(receipt)
	}
}

func (q *Queue) save() {
	if change := q.ledger.unsaved(q.cursor, q.skipped); change != nil {
		q.log.Store().ApplyLazily(change)
		q.ledger.saved()
	}
}
