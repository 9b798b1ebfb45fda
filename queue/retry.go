package queue

import (
	"container/heap"

	"github.com/sluicemq/sluice/store"
)

// Requeue puts messages that were handed out back in their original places. In
// a queue with keys, each keeps its key busy. Failed says that the consumer
// could not process them, and did not merely hand them back.
func (q *Queue) Requeue(receipts []Receipt, failed bool, nowMillis uint64) {
	q.takeBack(receipts, func(l *lane, receipt Receipt) { q.retry(l, receipt, failed, nowMillis) })
}

// PutBack is Requeue for messages that the broker took away through no fault of
// theirs, so it does not count towards a delivery limit.
func (q *Queue) PutBack(receipts []Receipt) {
	q.takeBack(receipts, func(_ *lane, receipt Receipt) { q.putBack(newEntry(receipt, true), 0, 0) })
}

// takeBack settles the messages that have no place to go back to.
func (q *Queue) takeBack(receipts []Receipt, place func(*lane, Receipt)) {
	q.answer(receipts, func(receipt Receipt) {
		if l := q.laneOf(receipt); l == nil {
			q.settle(receipt)
		} else {
			place(l, receipt)
		}
	})
	q.schedule()
}

// retry counts a return.
func (q *Queue) retry(l *lane, receipt Receipt, failed bool, nowMillis uint64) {
	o, note := &q.options, store.Note{}
	if o.MaxReturns.Set || o.ShowsReturns {
		note.Returns = q.notes[receipt].Returns + 1
		if o.MaxReturns.exceededBy(note.Returns) {
			q.die(receipt, OverDelivered)
			return
		}
		if b := &o.Backoff; (failed && b.AfterFailure) || (!failed && b.AfterReturn) {
			note.DueMillis = nowMillis + min(b.MinMillis*min(note.Returns, b.MaxMillis/b.MinMillis+1), b.MaxMillis)
		}
		q.setNote(l, receipt, note)
	}
	q.putBack(newEntry(receipt, true), note.DueMillis, nowMillis)
}

// putBack makes the message due at that time, or at once for 0.
func (q *Queue) putBack(e entry, dueMillis, nowMillis uint64) {
	q.skipped += q.reporting[e.receipt()]
	if delete(q.reporting, e.receipt()); dueMillis == 0 {
		q.makeDue(e)
	} else {
		q.backOff(e, dueMillis, nowMillis)
	}
}

func (q *Queue) makeDue(e entry) {
	q.takenBytes += int64(q.bodySize(e))
	q.laneOf(e.receipt()).due.push(e)
}

func (q *Queue) bodySize(e entry) uint64 {
	return uint64(q.laneOf(e.receipt()).ledger.bodySize(e.receipt().Offset()))
}

func (q *Queue) setNote(l *lane, receipt Receipt, note store.Note) {
	if q.notes == nil {
		q.notes = map[Receipt]store.Note{}
	}
	q.notes[receipt] = note
	if l.notebook != nil && l.ledger.isDurable(receipt.Offset()) {
		l.notebook.SetNote(receipt.Offset(), note)
	}
}

func (q *Queue) forgetNote(l *lane, receipt Receipt) {
	if _, noted := q.notes[receipt]; noted {
		delete(q.notes, receipt)
		if l.notebook != nil {
			l.notebook.SetNote(receipt.Offset(), store.Note{})
		}
	}
}

func (q *Queue) forgetNotesFrom(l *lane, offset uint64) {
	for receipt := range q.notes {
		if q.laneOf(receipt) == l && receipt.Offset() >= offset {
			q.forgetNote(l, receipt)
		}
	}
}

func (q *Queue) openNotebook(l *lane, hasBacklog bool) error {
	l.notebook = l.log.NewBookmark(store.NotesBookmark, "")
	if !hasBacklog {
		return nil
	}
	contents, err := l.notebook.Load()
	q.restoreNotes(l, contents.Notes)
	return err
}

func (q *Queue) restoreNotes(l *lane, notes map[uint64]store.Note) {
	for offset, note := range notes {
		// It was settled while a policy had the counting off.
		if offset < l.log.Head() && !q.follows {
			l.notebook.SetNote(offset, store.Note{})
			continue
		}
		if q.notes == nil {
			q.notes = map[Receipt]store.Note{}
		}
		q.notes[l.receipt(offset)] = note
	}
}

// applyNote takes the candidate off the front if a restart has cut its back-off
// short. It then holds its key again.
func (q *Queue) applyNote(next *candidate) bool {
	note := q.notes[next.Receipt]
	if q.options.ShowsReturns {
		next.Returns = note.Returns
	}
	if note.DueMillis <= next.NowMillis {
		return false
	}
	q.takeOut(next)
	q.backOff(newEntry(next.Receipt, true), note.DueMillis, next.NowMillis)
	return true
}

func (q *Queue) backOff(e entry, dueMillis, nowMillis uint64) {
	q.backoffBytes += q.bodySize(e)
	heap.Push(&q.backingOff, backoff{dueMillis, e})
	q.wakeAt(dueMillis, nowMillis)
}

func (q *Queue) endBackoffs(nowMillis uint64) {
	for len(q.backingOff) > 0 {
		first := q.backingOff[0]
		if first.dueMillis > nowMillis {
			q.wakeAt(first.dueMillis, nowMillis)
			return
		}
		heap.Pop(&q.backingOff)
		q.backoffBytes -= q.bodySize(first.entry)
		q.makeDue(first.entry)
	}
}

type backoff struct {
	dueMillis uint64
	entry     entry
}

// backoffHeap implements heap.Interface, earliest first.
type backoffHeap []backoff

func (h *backoffHeap) Len() int           { return len(*h) }
func (h *backoffHeap) Less(i, j int) bool { return (*h)[i].dueMillis < (*h)[j].dueMillis }
func (h *backoffHeap) Swap(i, j int)      { (*h)[i], (*h)[j] = (*h)[j], (*h)[i] }
func (h *backoffHeap) Push(item any)      { *h = append(*h, item.(backoff)) }

func (h *backoffHeap) Pop() any {
	if *h = (*h)[:len(*h)-1]; len(*h) == 0 {
		*h = nil
	}
	return nil
}
