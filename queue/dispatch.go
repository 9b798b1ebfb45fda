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

// Wake has the queue look at its front again.
func (q *Queue) Wake() { q.schedule() }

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
		large := next.BodySize > message.LargeBodyBytes
		if large && !c.sink.Reserve(next.BodySize) {
			q.passOver(q.turn)
			continue
		}
		loaded, err := next.reader.LoadBody()
		taken := loaded && c.sink.Offer(&next.Delivery)
		if large {
			c.sink.Release(next.BodySize)
		}
		if err != nil {
			return err
		}
		if !taken {
			if loaded {
				q.passOver(q.turn)
			}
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

// ErrNoMemory is what Get answers if its Memory refuses.
var ErrNoMemory = errors.New("there is no memory for the message")

// Get hands one message to receive, and reports whether there was one. A nil
// memory has no limit.
func (q *Queue) Get(autoAck bool, memory Memory, receive Receiver) (bool, error) {
	return q.get(getting, autoAck, memory, receive)
}

func (q *Queue) get(why purpose, autoAck bool, memory Memory, receive Receiver) (bool, error) {
	for {
		found, mustWait, again, err := q.tryGet(why, autoAck, memory, receive)
		if errors.Is(err, errBusyBurying) {
			if q.store.ShortOfDisk() {
				return false, ErrNoMemory // the caller can wait for longer
			}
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

func (q *Queue) tryGet(why purpose, autoAck bool, memory Memory, receive Receiver) (found bool, mustWait store.Ticket, again bool, err error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return false, 0, false, ErrClosed
	}
	if q.sweeps.Load() {
		q.catchUp()
		defer q.schedule() // another message will be at the front
	}
	found, mustWait, again, err = q.getFront(q.beginPass(why), autoAck, memory, receive)
	if !found && !again && err == nil && why == getting {
		q.untallied[gotEmpty]++
	}
	q.endPass() // not deferred, as it saves, which must not follow a panic
	return found, mustWait, again, err
}

func (q *Queue) getFront(next *candidate, autoAck bool, memory Memory, receive Receiver) (found bool, mustWait store.Ticket, again bool, err error) {
	if found, err = q.peek(next); !found {
		if q.awaitsUndertaker() {
			return false, 0, true, errBusyBurying
		}
		return false, next.mustWait, next.mustWait != 0 || next.stepsLeft == 0, err
	}
	if next.BodySize > message.LargeBodyBytes && memory != nil {
		if !memory.Reserve(next.BodySize) {
			return false, 0, false, ErrNoMemory
		}
		defer memory.Release(next.BodySize)
	}
	if found, err = next.reader.LoadBody(); found {
		receive(q, &next.Delivery, q.length()-1)
		q.take(next, autoAck)
	}
	return found, 0, true, err
}
