package queue

import (
	"errors"
	"time"

	"github.com/sluicemq/sluice/store"
)

// passSteps bounds how many messages one turn of the lock looks at.
const passSteps = 2048

var errMissing = errors.New("messages that the queue counts are missing")

// purpose is why a pass looks at the front of the queue.
type purpose int

const (
	dispatching purpose = iota
	getting
	borrowing
	sweeping // only to see what has to die
)

// candidate is the message at the front of the queue.
type candidate struct {
	Delivery // Record is nil if there is none
	lane     *lane
	reader   *store.Reader
	mustWait store.Ticket // for its delivered mark

	key      uint64
	needsKey bool // taking it makes key busy

	awaited   *lane // its fresh messages came while consumers were waiting
	purpose   purpose
	stepsLeft int // in this pass
}

func (q *Queue) beginPass(why purpose) *candidate {
	if q.follows {
		q.skipDropped()
		q.eachReader((*store.Reader).Refresh)
	}
	q.next = candidate{purpose: why, stepsLeft: passSteps}
	q.next.FromStream, q.next.NowMillis = q.follows, uint64(time.Now().UnixMilli())
	q.endBackoffs(q.next.NowMillis)
	return &q.next
}

// peek finds the next message to hand out, but for its body, and reports whether
// it can go now.
func (q *Queue) peek(next *candidate) (found bool, err error) {
	for level := len(q.lanes) - 1; level >= 0 && !found && err == nil; level-- {
		if l := q.lanes[level]; !l.asleep || len(l.due) > 0 || l.freshUpTo(l.log.End()) > 0 {
			if l.asleep {
				next.awaited = l
			}
			found, err = q.peekLane(l, next)
		}
	}
	if found && next.lane.mark != nil && next.reader.Chunk().Durable {
		var earlier bool
		earlier, next.mustWait = next.lane.mark.cover(next.Offset)
		next.Redelivered, found = next.Redelivered || earlier, next.mustWait == 0
	}
	return found, err
}

func (q *Queue) peekLane(l *lane, next *candidate) (bool, error) {
	if next.lane = l; q.unreadable != nil {
		return false, q.unreadable
	}
	for next.stepsLeft > 0 && !q.awaitsUndertaker() {
		next.stepsLeft--
		var err error
		if len(l.due) > 0 {
			err = q.peekDue(l, next)
		} else if err = q.peekFresh(l, next); next.Record == nil {
			return false, err
		}
		if err != nil {
			return false, err
		}
		if next.Record != nil && !q.setAside(next) {
			return true, nil
		}
	}
	return false, nil
}

// setAside takes the candidate off the front if it has expired or has to wait.
func (q *Queue) setAside(next *candidate) bool {
	next.Receipt, next.Skipped, next.Returns, next.needsKey = next.lane.receipt(next.Offset), q.skipped, 0, false
	if q.sweeps.Load() && q.expired(next) {
		q.bury(next, Expired)
		return true
	}
	if next.purpose == sweeping {
		return false
	}
	return (q.order != nil && q.parkIfBusy(next)) || (len(q.notes) > 0 && q.applyNote(next))
}

func (q *Queue) peekDue(l *lane, next *candidate) (err error) {
	offset := l.due[0].receipt().Offset()
	if l.again == nil {
		l.again = l.log.NewReader(offset, nil)
	}
	l.again.MoveTo(offset)
	next.reader, next.Redelivered = l.again, l.due[0].redelivered()
	if next.Record, err = l.again.Peek(); err != nil || (next.Record != nil && next.Offset == offset) {
		return err
	}
	if next.Record = nil; !q.follows {
		return l.again.Damaged(errMissing)
	}
	q.skipDropped()
	return nil
}

func (q *Queue) peekFresh(l *lane, next *candidate) (err error) {
	closeReader(&l.again)
	if l.fresh == nil {
		l.countBytesExactly()
		l.fresh = l.log.NewReader(l.cursor, q.wake)
	}
	next.Record, next.reader, next.Redelivered, l.asleep = nil, l.fresh, false, false
	if q.heldBack() > 0 && next.purpose != sweeping && q.holdsEnoughBack() {
		if q.follows {
			// Retention may make room, as the stream grows.
			l.log.Retain()
			if q.skipDropped(); q.holdsEnoughBack() {
				l.fresh.WakeAfter(l.log.End())
			} else {
				q.schedule()
			}
		}
		return nil
	}
	for ; next.stepsLeft > 0; next.stepsLeft-- {
		end := l.log.End()
		if next.Record, err = l.fresh.Peek(); next.Record == nil {
			if err == nil && !q.follows && l.passed.Messages < end {
				return l.fresh.Damaged(errMissing)
			}
			l.asleep = err == nil && !q.follows
			return err
		}
		switch {
		case q.follows && next.Offset != l.cursor:
			q.skipDropped()
		case q.options.Filter != nil && !q.options.Filter(&next.Message):
			l.passFresh(next.Record)
		case !l.ledger.reach(next.Offset, l.fresh.Chunk()):
			l.passSettled(next.Record)
		default:
			return nil
		}
	}
	next.Record = nil
	return nil
}

// holdsEnoughBack stops the queue from reading further ahead. In a queue that
// drops its head, what is parked cannot be dropped, so it gets half the limit.
func (q *Queue) holdsEnoughBack() bool {
	parked, o := q.parked(), &q.options
	return q.heldBack() >= lookAhead ||
		(parked > 0 && o.dropsHead() && (o.MaxMessages.exceededBy(2*parked) || o.MaxBodyBytes.exceededBy(2*uint64(q.takenBytes))))
}

// remove takes the candidate off the front.
func (q *Queue) remove(next *candidate) {
	l := next.lane
	if next.reader == l.again {
		l.due.pop()
		q.takenBytes -= int64(next.BodySize)
		return
	}
	l.ledger.take(next.Offset, next.BodySize)
	l.passFresh(next.Record)
}

// takeOut takes the candidate off the front, holding its key.
func (q *Queue) takeOut(next *candidate) {
	if q.remove(next); next.needsKey {
		q.order.hold(next.Receipt, next.key)
	}
}

// take follows handing the candidate to a consumer.
func (q *Queue) take(next *candidate, settled bool) {
	if q.takeOut(next); next.purpose != borrowing {
		q.countHandout(next, settled)
	}
	if q.skipped > 0 {
		if q.reporting == nil {
			q.reporting = map[Receipt]uint64{}
		}
		q.reporting[next.Receipt], q.skipped = q.skipped, 0
	}
	if settled {
		q.settle(next.Receipt)
	} else {
		q.handedOut++
	}
}
