package queue

import "github.com/sluicemq/sluice/store"

// passMessages bounds how long one dispatch keeps the lock.
const passMessages = 2048

// schedule has a goroutine dispatch, so that whoever made a message readable or
// made room for one does not do the copying or wait for the disk.
func (q *Queue) schedule() {
	if q.scheduled.CompareAndSwap(false, true) {
		go q.run()
	}
}

func (q *Queue) dispatchScheduled() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.scheduled.Store(false)
	q.dispatch()
}

// dispatch offers messages to the ready consumers in turn.
func (q *Queue) dispatch() {
	var next candidate
	var err error
	for offers := 0; len(q.ready) > 0; offers++ {
		if offers == passMessages {
			q.schedule()
			break
		}
		if err = q.peek(&next); next.record == nil || next.mustWait != 0 {
			break
		}
		c := q.ready[q.turn]
		if !c.sink.Offer(next.record, next.redelivered) {
			q.passOver(q.turn)
			continue
		}
		q.take(&next, c.autoAck)
		if !c.served {
			c.served = true
			q.served = append(q.served, c)
		}
		if q.turn++; q.turn == len(q.ready) {
			q.turn = 0
		}
	}
	for i, c := range q.served {
		c.served, q.served[i] = false, nil
		c.sink.Flush()
	}
	q.served = q.served[:0]
	q.save()
	if err != nil {
		q.cancelAll(err)
	}
}

// Receiver takes the message that Get found in a queue, and the number left
// behind it. The rules of a Sink apply.
type Receiver func(from *Queue, record *store.Record, redelivered bool, left uint64)

// Get hands one message to receive, and reports whether there was one.
func (q *Queue) Get(autoAck bool, receive Receiver) (bool, error) {
	for {
		found, mustWait, err := q.tryGet(autoAck, receive)
		if mustWait == 0 {
			return found, err
		}
		if err := q.log.Store().Wait(mustWait); err != nil {
			return false, err
		}
	}
}

func (q *Queue) tryGet(autoAck bool, receive Receiver) (bool, store.Ticket, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false, 0, ErrClosed
	}
	var next candidate
	if err := q.peek(&next); next.record == nil || next.mustWait != 0 {
		return false, next.mustWait, err
	}
	receive(q, next.record, next.redelivered, q.lenUpTo(q.log.End())-1)
	q.take(&next, autoAck)
	q.save()
	return true, 0, nil
}

// candidate is the message at the front of the queue.
type candidate struct {
	record      *store.Record // nil if there is none
	returned    bool
	redelivered bool
	mustWait    store.Ticket // for its delivered mark
}

func (q *Queue) peek(next *candidate) (err error) {
	*next = candidate{}
	if len(q.returned) > 0 {
		if next.record, err = q.peekReturned(); next.record != nil || err != nil {
			next.returned, next.redelivered = true, true
			return err
		}
	}
	closeReader(&q.again)
	if q.fresh == nil {
		q.fresh = q.log.NewReader(q.cursor, q.wake)
	}
	for {
		if next.record, err = q.fresh.Peek(); next.record == nil || q.ledger == nil {
			return err
		}
		offset, chunk := next.record.Offset, q.fresh.Chunk()
		if q.ledger.reach(offset, chunk) {
			if chunk.Durable {
				next.redelivered, next.mustWait = q.ledger.mark.cover(offset)
			}
			return nil
		}
		q.cursor = offset + 1
		q.fresh.Advance()
	}
}

func (q *Queue) peekReturned() (*store.Record, error) {
	for len(q.returned) > 0 {
		offset := q.returned[0]
		if q.again == nil {
			q.again = q.log.NewReader(offset, nil)
		}
		q.again.MoveTo(offset)
		if record, err := q.again.Peek(); err != nil || (record != nil && record.Offset == offset) {
			return record, err
		}
		// The stream that this queue follows no longer has it.
		q.returned.pop()
		delete(q.tries, offset)
	}
	return nil, nil
}

func (q *Queue) take(next *candidate, settled bool) {
	offset := next.record.Offset
	if next.returned {
		q.returned.pop()
	} else {
		q.fresh.Advance()
		q.cursor = offset + 1
		q.passed++
	}
	if settled {
		q.settle(offset)
	}
}
