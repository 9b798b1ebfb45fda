package queue

import (
	"maps"
	"slices"

	"github.com/sluicemq/sluice/store"
)

// Follow returns a queue of a stream's messages from an offset on. It stores
// nothing.
func Follow(log *store.Log, offset uint64, options Options) *Queue {
	q := newQueue(log, offset, options, noLedger{})
	q.follows = true
	return q
}

// FollowPosition is Follow from a bookmark, which it keeps at the lowest offset
// that is not settled.
func FollowPosition(log *store.Log, bookmark *store.Bookmark, options Options) *Queue {
	q := Follow(log, bookmark.Place.Cursor, options)
	q.skipped, q.ledger = bookmark.Place.Skipped, newBookmarkLedger(log, bookmark, false)
	return q
}

// FollowAsGroup is Follow from a bookmark and its pages, in which it keeps
// exactly which messages are settled.
func FollowAsGroup(log *store.Log, bookmark *store.Bookmark, pages map[uint64]store.Page, options Options) *Queue {
	q, l := Follow(log, bookmark.Place.Cursor, options), newBookmarkLedger(log, bookmark, true)
	q.skipped, q.ledger = bookmark.Place.Skipped, l
	q.mark = newDeliveredMark(q, bookmark.Place.DeliveredMark, l.setDeliveredMark)
	for _, number := range slices.Sorted(maps.Keys(pages)) {
		page := &pendingPage{number: number, bits: pages[number], stored: true}
		l.pages[number] = page
		for i := range uint64(store.PageOffsets) {
			if page.bits.Has(i) {
				q.due.push(newEntry(number*store.PageOffsets+i, true))
			}
		}
	}
	return q
}

// Disown stops a follower from touching its bookmark. It goes on reading.
func (q *Queue) Disown() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.ledger = noLedger{}
}

// Lowest returns the lowest offset that a follower with a bookmark has not
// settled, and that the stream still holds.
func (q *Queue) Lowest() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.applyRetention()
	lowest := q.cursor
	if l, stored := q.ledger.(*bookmarkLedger); stored {
		lowest = l.lowest(lowest)
	}
	return max(lowest, q.log.Head())
}

// MoveTo has a follower with a bookmark start again at offset. Answers to its
// earlier deliveries no longer count, except to free their keys.
func (q *Queue) MoveTo(offset uint64) store.Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	l, stored := q.ledger.(*bookmarkLedger)
	if q.closed || !stored {
		return 0
	}
	q.takeWaiting()
	q.epoch += firstEpoch
	q.tries = nil
	if q.mark != nil {
		q.mark.beforeRestart = 0
	}
	q.restartAt(offset)
	l.settleAll()
	return l.saveNow(offset)
}

// applyRetention brings the counts up to date without delivering anything. A
// log that cannot be read has raised the store's alarm already.
func (q *Queue) applyRetention() {
	if q.follows && !q.closed {
		_ = q.log.Retain()
		q.skipDropped()
		q.save()
	}
}

// skipDropped gives up the waiting messages that the stream no longer holds.
func (q *Queue) skipDropped() {
	head, missed := q.log.Head(), uint64(0)
	for ; len(q.due) > 0 && q.due[0].offset() < head; missed++ {
		receipt := q.receipt(q.due[0].offset())
		q.due.pop()
		q.settle(receipt)
	}
	// A deleted stream's head is past its end.
	if head = min(head, q.log.End()); q.cursor < head {
		missed += head - q.cursor
		q.cursor, q.passed = head, head
	}
	if missed > 0 {
		q.skipped += missed
		q.options.OnSkip(missed)
	}
}

type noLedger struct{}

func (noLedger) reach(uint64, *store.Extent) bool           { return true }
func (noLedger) take(uint64)                                {}
func (noLedger) settle(uint64)                              {}
func (noLedger) unsaved(_, _ uint64) store.Change           { return nil }
func (noLedger) saved()                                     {}
func (noLedger) purge(cursor uint64) (uint64, store.Ticket) { return cursor, 0 }
