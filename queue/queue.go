// Package queue hands the messages of a log to consumers, and takes back those
// that they return. It holds offsets only: the messages stay in the log.
//
// A queue made by Own removes what is settled, and is a classic queue. The
// others, in follow.go, leave a stream's log alone and keep their own place in it.
package queue

import (
	"cmp"
	"errors"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluicemq/sluice/store"
)

// ErrClosed is what a queue answers, and tells its consumers, once it is closed.
var ErrClosed = errors.New("the queue is gone")

// Queue is safe for concurrent use. It has no goroutine while it is idle.
type Queue struct {
	store     *store.Store
	follows   bool        // the log is a stream's
	serial    uint64      // the order in which several queues are locked
	scheduled atomic.Bool // a dispatch is about to take mu
	sweeps    atomic.Bool // messages can die at the front, so it is watched without consumers
	wake, run func()      // method values, made once

	committing sync.RWMutex // guards takenOver, and is taken before mu
	takenOver  bool

	// mu guards the rest. It is held while a Sink is offered a message and while
	// the log is read, so the committer never takes it.
	mu         store.Mutex
	options    Options
	closed     bool
	lanes      []*lane   // by priority
	unreadable error     // damage hides what is settled, so nothing may be delivered
	next       candidate // scratch

	order      *keyOrder              // nil without Options.OrderBy
	notes      map[Receipt]store.Note // of the returned messages, if they are counted
	backingOff backoffHeap
	dying      []death            // waiting for the undertaker
	reporting  map[Receipt]uint64 // skips told in deliveries that may yet come back
	buried     uint64             // from the front, ever
	skipped    uint64             // for the next delivery to report

	takenBytes   int64  // in the bodies that are due or parked
	backoffBytes uint64 // in the bodies that are backing off
	handedOut    uint64 // the receipts that are still to be answered
	untallied    [events]uint32
	standing     Standing // as last worked out

	timer                 *time.Timer // for the next expiry or end of a back-off
	timerMillis           uint64
	resting, passedLately bool // a rest is scheduled; there was a pass since

	consumers   map[*Consumer]struct{}
	joined      uint64      // consumers, ever
	active      *Consumer   // with Options.SingleActive
	prioritized bool        // some consumer has had a priority
	ready       []*Consumer // those that may have room, served in turn
	turn        int
	served      []*Consumer // scratch: those to flush after this pass
}

var lastSerial atomic.Uint64

// Own returns the queue that some logs belong to, one for each priority from 0
// up, as the last run left it. If that cannot be read it still takes messages,
// and gives its consumers the error until it is purged.
func Own(logs []*store.Log, options Options) *Queue {
	q := newQueue(logs[0].Store(), options)
	for level, log := range logs {
		l := &lane{log: log, tag: Receipt(level) << tagShift, cursor: log.Head(), ledger: newChunkLedger(log)}
		q.lanes = append(q.lanes, l)
		backlog, err := log.Backlog()
		end := log.Readable()
		l.passed = store.Amount{Messages: end.Messages - backlog.Messages, BodyBytes: end.BodyBytes - backlog.BodyBytes}
		l.countsSettled = backlog.Messages > 0
		l.mark = newDeliveredMark(q, log, backlog.DeliveredMark, log.SetDeliveredMark)
		if backlog.Expiring && backlog.Messages > 0 {
			q.sweeps.Store(true)
		}
		if options.ShowsReturns {
			err = cmp.Or(err, q.openNotebook(l, backlog.Messages > 0))
		}
		q.unreadable = cmp.Or(q.unreadable, err)
	}
	if options.MaxBodyBytes.Set {
		q.countBytesExactly()
	}
	return q
}

func newQueue(s *store.Store, options Options) *Queue {
	q := &Queue{store: s, options: options, serial: lastSerial.Add(1)}
	q.mu.Store, q.wake, q.run = s, q.schedule, q.dispatchScheduled
	q.sweeps.Store(options.sweeps())
	if options.OrderBy != nil {
		q.order = newKeyOrder()
	}
	return q
}

// Start has a queue that is stored begin to expire and drop messages.
func (q *Queue) Start() {
	if q.sweeps.Load() {
		q.schedule()
	}
}

// Len returns how many messages are waiting for a consumer. With a filter it is
// an upper bound.
func (q *Queue) Len() uint64 {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return 0
	}
	q.catchUp()
	q.applyRetention()
	return q.length()
}

func (q *Queue) length() uint64 {
	waiting := q.heldBack()
	for _, l := range q.lanes {
		waiting += uint64(len(l.due)) + l.freshUpTo(l.log.End())
	}
	return waiting
}

// heldBack counts the messages that wait for their key or for their time.
func (q *Queue) heldBack() uint64 { return uint64(len(q.backingOff)) + q.parked() }

func (q *Queue) parked() uint64 {
	if q.order == nil {
		return 0
	}
	return uint64(q.order.parked)
}

// Purge removes the waiting messages, and counts them. Those that are with a
// consumer stay.
func (q *Queue) Purge() (purged uint64, ticket store.Ticket) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return 0, 0
	}
	q.applyRetention()
	for _, e := range q.takeWaiting() {
		q.settle(e.receipt())
		purged++
	}
	for _, l := range q.lanes {
		q.forgetNotesFrom(l, l.cursor)
		q.saveLane(l)
		end, done := l.ledger.purge(l.cursor)
		purged, ticket = purged+l.freshUpTo(end.Messages), max(ticket, done)
		l.restartAt(end)
	}
	if q.skipped = 0; !q.follows {
		q.unreadable = nil
	}
	q.schedule()
	return purged, ticket
}

// takeWaiting removes the messages that have left the log and are with no
// consumer, and frees their keys.
func (q *Queue) takeWaiting() (waiting []entry) {
	for _, l := range q.lanes {
		waiting, l.due = append(waiting, l.due...), nil
	}
	for _, b := range q.backingOff {
		waiting = append(waiting, b.entry)
	}
	q.backingOff, q.takenBytes, q.backoffBytes = nil, 0, 0
	if q.order == nil {
		return waiting
	}
	parked := q.order.unparkAll()
	for _, e := range waiting {
		q.release(e.receipt())
	}
	return append(waiting, parked...)
}

// Closed reports whether Close has been called.
func (q *Queue) Closed() bool {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.closed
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
	if q.timer != nil {
		q.timer.Stop()
	}
	for _, l := range q.lanes {
		if l.mark != nil {
			l.mark.close(l.cursor)
		}
	}
}

func (q *Queue) closeReaders() {
	for _, l := range q.lanes {
		l.closeReaders()
	}
}
