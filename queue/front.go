package queue

import (
	"errors"

	"github.com/sluicemq/sluice/store"
)

// passSteps bounds how many messages one turn of the lock looks at.
const passSteps = 2048

var errMissing = errors.New("messages that the queue counts are missing")

// candidate is the message at the front of the queue.
type candidate struct {
	Delivery // Record is nil if there is none
	reader   *store.Reader
	mustWait store.Ticket // for its delivered mark

	key      uint64
	needsKey bool // taking it makes key busy

	stepsLeft int // in this pass
}

func (q *Queue) beginPass() *candidate {
	if q.follows {
		q.skipDropped()
		q.eachReader((*store.Reader).Refresh)
	}
	q.next = candidate{stepsLeft: passSteps}
	q.next.FromStream = q.follows
	return &q.next
}

// peek finds the next message to hand out, but for its body, and reports whether
// it can go now.
func (q *Queue) peek(next *candidate) (bool, error) {
	for next.stepsLeft > 0 {
		next.stepsLeft--
		var err error
		if len(q.due) > 0 {
			err = q.peekDue(next)
		} else {
			err = q.peekFresh(next)
		}
		if err != nil || next.mustWait != 0 {
			return false, err
		}
		if next.Record == nil {
			if next.reader == q.fresh {
				return false, nil
			}
			continue
		}
		next.Receipt, next.Skipped = q.receipt(next.Offset), q.skipped
		if q.order == nil || !q.parkIfBusy(next) {
			return true, nil
		}
	}
	return false, nil
}

func (q *Queue) peekDue(next *candidate) (err error) {
	offset := q.due[0].offset()
	if q.again == nil {
		q.again = q.log.NewReader(offset, nil)
	}
	q.again.MoveTo(offset)
	next.reader, next.Redelivered = q.again, q.due[0].redelivered()
	if next.Record, err = q.again.Peek(); err != nil || (next.Record != nil && next.Offset == offset) {
		return err
	}
	if next.Record = nil; !q.follows {
		return q.again.Damaged(errMissing)
	}
	q.skipDropped()
	return nil
}

func (q *Queue) peekFresh(next *candidate) (err error) {
	closeReader(&q.again)
	if q.fresh == nil {
		q.fresh = q.log.NewReader(q.cursor, q.wake)
	}
	next.reader, next.Redelivered = q.fresh, false
	for ; next.stepsLeft > 0 && (q.order == nil || q.order.parked < lookAhead); next.stepsLeft-- {
		end := q.log.End()
		if next.Record, err = q.fresh.Peek(); next.Record == nil {
			if err == nil && !q.follows && q.passed < end {
				return q.fresh.Damaged(errMissing)
			}
			return err
		}
		offset, chunk := next.Offset, q.fresh.Chunk()
		switch {
		case q.follows && offset != q.cursor:
			q.skipDropped()
		case q.options.Filter != nil && !q.options.Filter(&next.Message):
			q.passFresh(offset)
		case !q.ledger.reach(offset, chunk):
			q.cursor = offset + 1
			q.fresh.Advance()
		default:
			if q.mark != nil && chunk.Durable {
				next.Redelivered, next.mustWait = q.mark.cover(offset)
			}
			return nil
		}
	}
	next.Record = nil
	return nil
}

func (q *Queue) passFresh(offset uint64) {
	q.fresh.Advance()
	q.cursor = offset + 1
	q.passed++
}

// remove takes the candidate off the front.
func (q *Queue) remove(next *candidate) {
	if next.reader == q.again {
		q.due.pop()
		return
	}
	q.ledger.take(next.Offset)
	q.passFresh(next.Offset)
}

// take follows handing the candidate to a consumer.
func (q *Queue) take(next *candidate, settled bool) {
	q.remove(next)
	q.skipped = 0
	if settled {
		q.settle(next.Receipt)
	} else if next.needsKey {
		q.order.hold(next.Receipt, next.key)
	}
}
