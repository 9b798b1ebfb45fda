package queue

import (
	"cmp"
	"maps"
	"slices"

	"github.com/sluicemq/sluice/store"
)

// Settle finishes with messages that a client has acknowledged.
func (q *Queue) Settle(receipts []Receipt) { q.answer(receipts, q.acknowledge) }

func (q *Queue) acknowledge(receipt Receipt) {
	q.untallied[acked]++
	q.settle(receipt)
}

func (q *Queue) answer(receipts []Receipt, each func(Receipt)) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if !q.closed {
		q.answerLocked(receipts, each)
		q.save()
	}
}

func (q *Queue) answerLocked(receipts []Receipt, each func(Receipt)) {
	heldBack := q.heldBack()
	q.handedOut -= uint64(len(receipts))
	for _, receipt := range receipts {
		each(receipt)
	}
	if q.heldBack() < heldBack {
		q.schedule()
	}
}

// Settlements is what goes in one commit with a batch.
type Settlements struct {
	Receipts map[*Queue][]Receipt
	// Moved says that the broker took the messages, so they count as no acknowledgement.
	Moved bool
	// Rejected says how many of the receipts are for messages that a client rejected.
	Rejected map[*Queue]int
	// Revived lists offsets for groups to deliver again. Each group is in Receipts too.
	Revived map[*Queue][]uint64
}

// SettleWith submits batch so that its messages and these settlements are in
// one commit, and returns that commit's ticket.
func SettleWith(batch *store.Batch, settlements Settlements) store.Ticket {
	// The locks are kept until then, or another save could store a settlement first.
	for _, q := range inLockOrder(settlements.Receipts) {
		q.mu.Lock()
		defer q.mu.Unlock()
		if q.closed {
			continue
		}
		receipts := settlements.Receipts[q]
		if q.answerLocked(receipts, q.settle); !settlements.Moved {
			rejections := min(settlements.Rejected[q], len(receipts))
			q.untallied[acked] += uint32(len(receipts) - rejections)
			q.untallied[rejected] += uint32(rejections)
		}
		for _, offset := range settlements.Revived[q] {
			q.revive(offset)
		}
		q.tally()
		for _, l := range q.lanes {
			if change := q.unsaved(l); change != nil {
				batch.Include(change)
				defer l.ledger.saved()
			}
		}
	}
	return batch.Submit()
}

func inLockOrder(settlements map[*Queue][]Receipt) []*Queue {
	return slices.SortedFunc(maps.Keys(settlements), func(a, b *Queue) int { return cmp.Compare(a.serial, b.serial) })
}

func (q *Queue) settle(receipt Receipt) {
	if l := q.laneOf(receipt); l != nil {
		if len(q.notes) > 0 {
			q.forgetNote(l, receipt)
		}
		l.ledger.settle(receipt.Offset())
	}
	if len(q.reporting) > 0 {
		delete(q.reporting, receipt)
	}
	if q.order != nil {
		q.release(receipt)
	}
}

func (q *Queue) unsaved(l *lane) store.Change {
	skipped := q.skipped
	for _, told := range q.reporting {
		skipped += told
	}
	change := l.ledger.unsaved(l.cursor, skipped)
	switch {
	case l.notebook == nil || !l.notebook.HasUnsavedNotes():
		return change
	case change == nil:
		return l.notebook
	}
	return store.Changes{change, l.notebook}
}

func (q *Queue) save() {
	q.tally()
	for _, l := range q.lanes {
		q.saveLane(l)
	}
}

func (q *Queue) saveLane(l *lane) {
	if change := q.unsaved(l); change != nil {
		q.store.ApplyLazily(change)
		l.ledger.saved()
	}
}
