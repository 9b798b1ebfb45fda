package queue

import (
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/store"
)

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

// dispatch offers messages to the ready consumers in turn, for one pass.
func (q *Queue) dispatch() {
	if len(q.ready) == 0 {
		return
	}
	next := q.beginPass()
	var err error
	for found := false; len(q.ready) > 0; {
		if found, err = q.peek(next); !found {
			break
		}
		c := q.ready[q.turn]
		if next.BodySize > message.LargeBodyBytes && !c.sink.HasRoom() {
			q.passOver(q.turn)
			continue
		}
		if found, err = next.reader.LoadBody(); err != nil {
			break
		} else if !found {
			continue
		}
		if !c.sink.Offer(&next.Delivery) {
			q.passOver(q.turn)
			continue
		}
		q.take(next, c.autoAck)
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
	if q.endPass(); err != nil {
		q.cancelAll(err)
	} else if next.stepsLeft == 0 {
		q.schedule()
	}
}

// Receiver takes the message that Get found in a queue, and the number left
// behind it. The rules of a Sink apply.
type Receiver func(from *Queue, delivery *Delivery, left uint64)

// Get hands one message to receive, and reports whether there was one.
func (q *Queue) Get(autoAck bool, receive Receiver) (bool, error) {
	for {
		found, mustWait, again, err := q.tryGet(autoAck, receive)
		if found || !again || err != nil {
			return found, err
		}
		if err := q.log.Store().Wait(mustWait); err != nil {
			return false, err
		}
	}
}

func (q *Queue) tryGet(autoAck bool, receive Receiver) (found bool, mustWait store.Ticket, again bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false, 0, false, ErrClosed
	}
	next := q.beginPass()
	defer q.endPass()
	if found, err = q.peek(next); !found {
		return false, next.mustWait, next.mustWait != 0 || next.stepsLeft == 0, err
	}
	if found, err = next.reader.LoadBody(); found {
		receive(q, &next.Delivery, q.lenUpTo(q.log.End())-1)
		q.take(next, autoAck)
	}
	return found, 0, true, err
}
