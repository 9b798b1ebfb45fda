package queue

import (
	"errors"
	"maps"
	"slices"

	"github.com/sluicemq/sluice/store"
)

// Follow returns a queue of a stream's messages from an offset on. It stores
// nothing.
func Follow(log *store.Log, offset uint64, options Options) *Queue {
	q := newQueue(log.Store(), options)
	q.follows = true
	q.lanes = []*lane{{log: log, cursor: offset, passed: store.Amount{Messages: offset}, ledger: noLedger{}}}
	return q
}

// FollowPosition is Follow from a bookmark, which it keeps at the lowest offset
// that is not settled.
func FollowPosition(log *store.Log, bookmark *store.Bookmark, options Options) *Queue {
	q := Follow(log, bookmark.Place.Cursor, options)
	q.skipped, q.lanes[0].ledger = bookmark.Place.Skipped, newBookmarkLedger(log, bookmark, false)
	return q
}

// FollowAsGroup is Follow from a bookmark and its contents, in which it keeps
// exactly which messages are settled.
func FollowAsGroup(log *store.Log, bookmark *store.Bookmark, contents store.Contents, options Options) *Queue {
	q, ledger := Follow(log, bookmark.Place.Cursor, options), newBookmarkLedger(log, bookmark, true)
	l := q.lanes[0]
	q.skipped, l.ledger, l.notebook = bookmark.Place.Skipped, ledger, bookmark
	l.mark = newDeliveredMark(q, log, bookmark.Place.DeliveredMark, ledger.setDeliveredMark)
	q.restoreNotes(l, contents.Notes)
	for _, number := range slices.Sorted(maps.Keys(contents.Pages)) {
		page := ledger.addPage(number)
		page.bits, page.stored = contents.Pages[number], true
		for i := range uint64(store.PageOffsets) {
			if page.bits.Has(i) {
				l.due.push(newEntry(l.receipt(number*store.PageOffsets+i), false))
			}
		}
	}
	return q
}

// Unreadable returns a follower whose bookmark cannot be read. It leaves that
// alone, and gives its consumers the error.
func Unreadable(log *store.Log, cause error, options Options) *Queue {
	q := Follow(log, log.Head(), options)
	q.unreadable = cause
	return q
}

// Disown stops a follower from touching its bookmark. It goes on reading. If the
// bookmark has another owner now, it can commit no more transactions.
func (q *Queue) Disown(takenOver bool) {
	q.committing.Lock()
	defer q.committing.Unlock()
	q.mu.Lock()
	defer q.mu.Unlock()
	q.lanes[0].ledger, q.takenOver = noLedger{}, takenOver
}

// ErrTakenOver says that settling would not move the position that was read from.
var ErrTakenOver = errors.New("a newer consumer with the same tag has taken over the stored position")

// KeepOwnership runs commit while none of the queues can be disowned.
func KeepOwnership(settlements map[*Queue][]Receipt, commit func()) error {
	for _, q := range inLockOrder(settlements) {
		q.committing.RLock()
		defer q.committing.RUnlock()
		if q.takenOver {
			return ErrTakenOver
		}
	}
	commit()
	return nil
}

// MoveTo has a follower with a bookmark start again at offset. Answers to its
// earlier deliveries no longer count, except to free their keys.
func (q *Queue) MoveTo(offset uint64) store.Ticket {
	q.mu.Lock()
	defer q.mu.Unlock()
	l := q.lanes[0]
	ledger, stored := l.ledger.(*bookmarkLedger)
	if q.closed || !stored {
		return 0
	}
	q.takeWaiting()
	q.forgetNotesFrom(l, 0)
	l.tag, q.skipped, q.reporting, ledger.skippedUpTo = (l.tag+firstTag)&maxReceipt, 0, nil, 0
	if l.mark != nil {
		l.mark.beforeRestart = 0
	}
	l.restartAt(store.Amount{Messages: offset})
	ledger.settleAll()
	q.schedule()
	return ledger.saveNow(offset)
}

// applyRetention brings the counts up to date without delivering anything.
func (q *Queue) applyRetention() {
	if q.follows && !q.closed {
		q.lanes[0].log.Retain()
		q.skipDropped()
		q.save()
	}
}

// skipDropped gives up the waiting messages that the stream no longer holds,
// whether they went to retention, a purge or a salvage.
func (q *Queue) skipDropped() {
	l := q.lanes[0]
	head, missed := l.log.Head(), uint64(0)
	if q.order != nil {
		for _, e := range q.order.unparkBefore(head) {
			q.settle(e.receipt())
			missed++
		}
	}
	for ; len(l.due) > 0; missed++ {
		receipt := l.due[0].receipt()
		if offset := receipt.Offset(); offset >= head && l.log.PastGap(offset) == offset {
			break
		}
		l.due.pop()
		q.settle(receipt)
	}
	if past := l.log.PastGap(max(head, l.cursor)); past > l.cursor {
		head = past
	}
	// A deleted stream's head is past its end.
	if head = min(head, l.log.End()); l.cursor < head {
		missed += head - l.cursor
		l.cursor, l.passed.Messages = head, head
	}
	if missed > 0 {
		if ledger, stored := l.ledger.(*bookmarkLedger); stored {
			ledger.skippedUpTo = head
		}
		q.skipped += missed
		q.options.OnSkip(missed)
	}
}

type noLedger struct{}

func (noLedger) reach(uint64, *store.Extent) bool      { return true }
func (noLedger) wasSettled(uint64, *store.Extent) bool { return false }
func (noLedger) bodySize(uint64) int                   { return 0 }
func (noLedger) take(uint64, int)                      {}
func (noLedger) settle(uint64)                         {}
func (noLedger) unsaved(_, _ uint64) store.Change      { return nil }
func (noLedger) saved()                                {}
func (noLedger) holds(uint64) bool                     { return false }
func (noLedger) isDurable(uint64) bool                 { return false }

func (noLedger) purge(cursor uint64) (store.Amount, store.Ticket) {
	return store.Amount{Messages: cursor}, 0
}
