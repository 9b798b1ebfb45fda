// Package queue hands the messages of a log to consumers, and takes back those
// that they return. It holds offsets only: the messages stay in the log.
//
// A queue made by Own removes what is settled, and is a classic queue. The
// others, in follow.go, leave a stream's log alone and keep their own place in it.
package queue

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/store"
)

// ErrClosed is what a queue answers, and tells its consumers, once it is closed.
var ErrClosed = errors.New("the queue is gone")

// Options are a queue's optional features.
type Options struct {
	// OrderBy allows one unsettled message for each key.
	OrderBy KeyFunc
	// MaxTries gives up on a message that has been returned so many times.
	MaxTries int

	// The rest is for a queue that follows a stream.

	// Filter passes over the messages it rejects. It sees no body.
	Filter func(*message.Message) bool
	// OnSkip is told, under the queue's lock, when the stream has dropped messages
	// that the queue had yet to deliver.
	OnSkip func(messages uint64)
}

// ledger stores how far a queue has come. Queue.mu guards it.
type ledger interface {
	// reach notes that the cursor has come to offset, and reports whether the
	// message there is still to be delivered.
	reach(offset uint64, chunk *store.Extent) bool
	take(offset uint64)
	settle(offset uint64)
	// unsaved returns nil if nothing has changed. Otherwise the caller applies the
	// change, and then calls saved.
	unsaved(cursor, skipped uint64) store.Change
	saved()
	// purge settles all that is readable from cursor on, and returns its end.
	purge(cursor uint64) (uint64, store.Ticket)
}

// Queue is safe for concurrent use. It has no goroutine while it is idle.
type Queue struct {
	log       *store.Log
	options   Options
	follows   bool        // the log is a stream's
	serial    uint64      // the order in which several queues are locked
	scheduled atomic.Bool // a dispatch is about to take mu
	wake, run func()      // method values, made once

	// mu guards the rest. It is held while a Sink is offered a message and while
	// the log is read, so the committer never takes it.
	mu     sync.Mutex
	closed bool

	cursor uint64        // the lowest offset that has not been taken from the log
	fresh  *store.Reader // at cursor; nil while nobody is reading
	// passed makes log.End()-passed the number of messages from cursor on. It
	// differs from cursor because a restart leaves gaps.
	passed uint64

	due   entryHeap     // taken from the log, and to go out before anything fresh
	again *store.Reader // for due; nil while it is empty
	next  candidate     // scratch

	resting, passedLately bool // a rest is scheduled; there was a pass since

	ledger  ledger
	mark    *deliveredMark // nil if a restart never redelivers
	order   *keyOrder      // nil without Options.OrderBy
	tries   map[uint64]int // of returned messages, if there is a limit
	skipped uint64         // for the next delivery to report
	epoch   Receipt        // the high bits of receipts that still count

	consumers map[*Consumer]struct{}
	ready     []*Consumer // those that may have room, served in turn
	turn      int
	served    []*Consumer // scratch: those to flush after this pass
}

var lastSerial atomic.Uint64

// Own returns the queue that a log belongs to, as the last run left it.
func Own(log *store.Log, options Options) *Queue {
	unsettled, mark := log.Backlog()
	q := newQueue(log, log.Head(), options, newChunkLedger(log))
	q.passed = log.End() - unsettled
	q.mark = newDeliveredMark(q, mark, log.SetDeliveredMark)
	return q
}

func newQueue(log *store.Log, cursor uint64, options Options, l ledger) *Queue {
	q := &Queue{log: log, options: options, serial: lastSerial.Add(1), cursor: cursor, passed: cursor, ledger: l}
	q.wake, q.run = q.schedule, q.dispatchScheduled
	if options.OrderBy != nil {
		q.order = newKeyOrder()
	}
	return q
}

// Len returns how many messages are waiting for a consumer. With a filter it is
// an upper bound.
func (q *Queue) Len() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return 0
	}
	q.dispatch()
	q.applyRetention()
	return q.lenUpTo(q.log.End())
}

func (q *Queue) lenUpTo(end uint64) uint64 {
	waiting := uint64(len(q.due)) + max(end, q.passed) - q.passed
	if q.order != nil {
		waiting += uint64(q.order.parked)
	}
	return waiting
}

// Purge removes the waiting messages, and counts them. Those that are with a
// consumer stay.
func (q *Queue) Purge() (uint64, store.Ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return 0, 0
	}
	q.applyRetention()
	waiting := q.takeWaiting()
	for _, e := range waiting {
		q.ledger.settle(e.offset())
		delete(q.tries, e.offset())
	}
	end, ticket := q.ledger.purge(q.cursor)
	purged := uint64(len(waiting)) + q.lenUpTo(end)
	q.restartAt(end)
	return purged, ticket
}

// takeWaiting removes the messages that have left the log and are with no consumer.
func (q *Queue) takeWaiting() []entry {
	waiting := []entry(q.due)
	q.due = nil
	if q.order != nil {
		parked := q.order.unparkAll()
		for _, e := range waiting {
			q.release(q.receipt(e.offset()))
		}
		waiting = append(waiting, parked...)
	}
	return waiting
}

func (q *Queue) restartAt(offset uint64) {
	q.cursor, q.passed, q.skipped = offset, offset, 0
	q.closeReaders()
	q.schedule()
}

// Close cancels the consumers and lets go of the log.
func (q *Queue) Close() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	q.closed = true
	q.cancelAll(ErrClosed)
	if q.mark != nil {
		q.mark.close(q.cursor)
	}
}

func (q *Queue) closeReaders() {
	closeReader(&q.fresh)
	closeReader(&q.again)
}

func closeReader(reader **store.Reader) {
	if *reader != nil {
		(*reader).Close()
		*reader = nil
	}
}
