// Package queue hands the messages of a log to consumers, and takes back those
// that they return. It holds offsets only: the messages stay in the log.
//
// A queue made by Own removes what is settled, and is a classic queue. One made
// by Follow leaves its log alone, and is one reader's way through a stream.
package queue

import (
	"errors"
	"sync"
	"sync/atomic"

	"github.com/sluicemq/sluice/store"
)

// ErrClosed is what a queue answers, and tells its consumers, once it is closed.
var ErrClosed = errors.New("the queue is gone")

// Queue is safe for concurrent use. It has no goroutine while it is idle.
type Queue struct {
	log       *store.Log
	scheduled atomic.Bool // a dispatch is about to take mu
	wake, run func()      // method values, made once

	// mu guards the rest. It is held while a Sink is offered a message and while
	// the log is read, so the committer never takes it.
	mu     sync.Mutex
	closed bool

	cursor uint64        // the lowest offset that has not been handed out
	fresh  *store.Reader // at cursor; nil while nobody is reading
	// passed makes log.End()-passed the number of messages from cursor on. It
	// differs from cursor because a restart leaves gaps.
	passed uint64

	returned offsetHeap    // to be handed out again, before anything fresh
	again    *store.Reader // for returned; nil while there are none

	ledger   *ledger        // nil in a follower
	maxTries int            // 0 for no limit
	tries    map[uint64]int // of returned messages, if there is a limit

	consumers map[*Consumer]struct{}
	ready     []*Consumer // those that may have room, served in turn
	turn      int
	served    []*Consumer // scratch: those to flush after this pass
}

// Own returns the queue that a log belongs to, as the last run left it.
func Own(log *store.Log) *Queue {
	unsettled, mark := log.Backlog()
	q := newQueue(log, log.Head())
	q.passed = log.End() - unsettled
	q.ledger = newLedger(log, mark, q.wake)
	return q
}

// Follow returns a queue of a stream's messages from an offset on. It gives up
// on a message that has been returned maxTries times.
func Follow(log *store.Log, offset uint64, maxTries int) *Queue {
	q := newQueue(log, offset)
	q.passed, q.maxTries = offset, maxTries
	return q
}

func newQueue(log *store.Log, cursor uint64) *Queue {
	q := &Queue{log: log, cursor: cursor}
	q.wake, q.run = q.schedule, q.dispatchScheduled
	return q
}

// Len returns how many messages are waiting for a consumer with room.
func (q *Queue) Len() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.dispatch()
	return q.lenUpTo(q.log.End())
}

func (q *Queue) lenUpTo(end uint64) uint64 { return uint64(len(q.returned)) + end - q.passed }

// Purge deletes the waiting messages of a queue made by Own, and counts them.
// Those that are with a consumer stay.
func (q *Queue) Purge() (uint64, store.Ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return 0, 0
	}
	end, ticket := q.ledger.purge(q.returned, q.cursor)
	purged := q.lenUpTo(end)
	q.returned, q.cursor, q.passed = nil, end, end
	q.closeReaders()
	q.schedule()
	return purged, ticket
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
	if q.ledger != nil {
		q.ledger.mark.close(q.cursor)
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
