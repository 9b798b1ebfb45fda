package queue

import (
	"errors"
	"time"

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

// dispatch makes one pass, and reports whether it has scheduled another.
func (q *Queue) dispatch() (more bool) {
	if q.closed || (len(q.ready) == 0 && !q.sweeps.Load()) {
		return false
	}
	next, buried := q.beginPass(dispatching), q.buried
	err := q.offer(next)
	for i, c := range q.served {
		c.served, q.served[i] = false, nil
		c.sink.Flush()
	}
	q.served = q.served[:0]
	if err == nil && next.mustWait == 0 && q.sweeps.Load() {
		err = q.sweep(next)
	}
	if q.endPass(); err != nil {
		q.cancelAll(err)
	} else if more = next.stepsLeft == 0; more || (q.order != nil && q.buried != buried) {
		// A burial may have freed a key.
		q.schedule()
	}
	return more
}

// offer gives messages to the ready consumers in turn.
func (q *Queue) offer(next *candidate) error {
	for len(q.ready) > 0 {
		if found, err := q.peek(next); !found {
			return err
		}
		if q.prioritized {
			q.turnToHighest()
		}
		c := q.ready[q.turn]
		if next.BodySize > message.LargeBodyBytes && !c.sink.HasRoom() {
			q.passOver(q.turn)
			continue
		}
		if loaded, err := next.reader.LoadBody(); err != nil {
			return err
		} else if !loaded {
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
	return nil
}

// Receiver takes the message that Get found in a queue, and the number left
// behind it. The rules of a Sink apply.
type Receiver func(from *Queue, delivery *Delivery, left uint64)

var errBusyBurying = errors.New("the undertaker has to catch up first")

// Get hands one message to receive, and reports whether there was one.
func (q *Queue) Get(autoAck bool, receive Receiver) (bool, error) {
	for {
		found, mustWait, again, err := q.tryGet(autoAck, receive)
		if errors.Is(err, errBusyBurying) {
			select {
			case <-time.After(time.Millisecond):
				continue
			case <-q.store.Failed():
				return false, q.store.Health()
			}
		}
		if found || !again || err != nil {
			return found, err
		}
		if err := q.store.Wait(mustWait); err != nil {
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
	if q.sweeps.Load() {
		q.catchUp()
		defer q.schedule() // another message will be at the front
	}
	next := q.beginPass(getting)
	defer q.endPass()
	if found, err = q.peek(next); !found {
		if len(q.dying) >= maxDying {
			return false, 0, true, errBusyBurying
		}
		return false, next.mustWait, next.mustWait != 0 || next.stepsLeft == 0, err
	}
	if found, err = next.reader.LoadBody(); found {
		receive(q, &next.Delivery, q.length()-1)
		q.take(next, autoAck)
	}
	return found, 0, true, err
}
