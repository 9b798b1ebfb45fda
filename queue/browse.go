package queue

import (
	"slices"

	"github.com/sluicemq/sluice/store"
)

// browseBatchBytes is about how much Browse copies in one turn of the lock.
const browseBatchBytes = 256 << 10

// Seen is a message that has been looked at, and not taken.
type Seen struct {
	*store.Record
	ArrivalMillis uint64
	Redelivered   bool
}

// browser is how far a Browse has come.
type browser struct {
	level   int
	entered bool
	waiting []entry // those of the lane that had left the log when it was entered
	fresh   uint64  // the next offset to look at after them
	end     uint64
	skip    uint64
}

// Browse visits the waiting messages by priority and age, but for the first so
// many, until visit returns false. It holds no lock during a visit, so a message
// may have gone to a consumer by then.
func (q *Queue) Browse(skip uint64, visit func(*Seen) bool) error {
	q.Len() // what has expired is not shown
	for b := (&browser{level: len(q.lanes) - 1, skip: skip}); b.level >= 0; {
		batch, err := q.browseSome(b)
		for i := range batch {
			if !visit(&batch[i]) {
				return nil
			}
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (q *Queue) browseSome(b *browser) (batch []Seen, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, ErrClosed
	}
	if q.unreadable != nil {
		return nil, q.unreadable
	}
	l := q.lanes[b.level]
	if !b.entered {
		b.entered, b.waiting, b.fresh, b.end = true, q.waitingIn(l), l.cursor, l.log.End()
	}
	r := l.log.NewReader(b.fresh, nil)
	defer r.Close()
	for steps, bytes := 0, 0; steps < passSteps && bytes < browseBatchBytes; steps++ {
		if b.fresh = max(b.fresh, l.cursor); len(b.waiting) == 0 && b.fresh >= b.end {
			b.level, b.entered = b.level-1, false
			break
		}
		seen, err := q.lookAtNext(l, r, b)
		if err != nil {
			return batch, err
		}
		if seen.Record != nil {
			batch, bytes = append(batch, seen), bytes+len(seen.Properties)+seen.BodySize
		}
	}
	return batch, nil
}

// lookAtNext returns no record for an offset that is not to be shown.
func (q *Queue) lookAtNext(l *lane, r *store.Reader, b *browser) (seen Seen, err error) {
	offset, isFresh := b.fresh, len(b.waiting) == 0
	if !isFresh {
		offset, seen.Redelivered, b.waiting = b.waiting[0].receipt().Offset(), b.waiting[0].redelivered(), b.waiting[1:]
		if !l.ledger.holds(offset) {
			return seen, nil // reading what has been deleted would look like damage
		}
	}
	r.MoveTo(offset)
	record, err := r.Peek()
	switch {
	case record == nil && isFresh:
		b.fresh = b.end
		return seen, err
	case record == nil || (!isFresh && record.Offset != offset):
		return seen, err
	case isFresh:
		b.fresh = record.Offset + 1
		if l.ledger.wasSettled(record.Offset, r.Chunk()) || (q.options.Filter != nil && !q.options.Filter(&record.Message)) {
			return seen, nil
		}
	}
	if b.skip > 0 {
		b.skip--
	} else if loaded, err := r.LoadBody(); !loaded {
		return seen, err
	} else {
		seen.Record = &store.Record{Message: *record.Clone(), Offset: record.Offset, BodySize: record.BodySize}
		seen.ArrivalMillis = r.ArrivalMillis()
		seen.Redelivered = seen.Redelivered || (l.mark != nil && record.Offset < l.mark.beforeRestart)
	}
	if isFresh {
		r.Advance()
	}
	return seen, nil
}

// waitingIn lists the messages that have left a lane's log and are with no consumer.
func (q *Queue) waitingIn(l *lane) []entry {
	waiting := slices.Clone(l.due)
	for _, b := range q.backingOff {
		waiting = append(waiting, b.entry)
	}
	if q.order != nil {
		for _, line := range q.order.busy {
			waiting = append(waiting, line...)
		}
	}
	waiting = slices.DeleteFunc(waiting, func(e entry) bool { return q.laneOf(e.receipt()) != l })
	slices.Sort(waiting)
	return waiting
}
