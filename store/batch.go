package store

import (
	"bytes"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	// FullBatchBytes is when to Submit. It bounds how much one Submit copies while it holds the lock.
	FullBatchBytes = 512 << 10
	// operationBytes is what staging a message costs beyond its own bytes.
	operationBytes = 48
	// A smaller body is shared too if its copies would come to maxCopyBytes.
	maxCopyBytes = 4 << 20
	// A publisher has at most two steps, and one batch, waiting for the disk.
	publisherStepBytes = 2 << 20
	// With this many times sizes.buffer waiting in all, publishers stage nothing more.
	jammedBuffers = 2
)

// Batch stages one publisher's messages, so that many are put in order for one
// turn of the lock. It belongs to one goroutine.
type Batch struct {
	store  *Store
	staged *staging // nil when empty, so that an idle publisher holds no buffers

	latest       Ticket // the last commit that this publisher added bytes to
	previousStep Ticket
	stepBytes    int
	crowded      bool
}

type staging struct {
	records    []byte // each message's head, then its body unless that is shared
	operations []operation
	logs       []*Log
	weight     int // bytes that submitting will copy or pin
	shared     int // how many of those are in shared bodies
	changes    []Change

	touched []*Log
	wakes   []func()
}

// operation is one publish. It reaches all of its logs in one commit.
type operation struct {
	headEnd, bodyEnd     int32 // in staging.records
	logsEnd              int32 // in staging.logs
	bodySize             int32
	persistent, expiring bool
	shared               *sharedBody // nil if the body is in the record
	ticket               *Ticket
}

type sharedBody struct {
	id   uint64
	data []byte
}

var stagingPool = sync.Pool{New: func() any { return new(staging) }}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s} }

func (b *Batch) staging() *staging {
	if b.staged == nil {
		b.staged = stagingPool.Get().(*staging)
	}
	return b.staged
}

// Add stages m for each of logs, and returns its index in the batch. Submit
// raises *ticket to the commit that must be done before m is confirmed.
func (b *Batch) Add(m *message.Message, logs []*Log, ticket *Ticket) int {
	st := b.staging()
	var shared []byte
	if m.HasLargeBody() {
		shared = m.Body
	} else if len(m.Body)*len(logs) > maxCopyBytes {
		shared = bytes.Clone(m.Body)
	}
	start := len(st.records)
	st.records = appendHead(st.records, m)
	headEnd := len(st.records)
	if shared == nil {
		st.records = append(st.records, m.Body...)
	}
	if len(logs) == 1 {
		st.logs = append(st.logs, logs[0]) // much cheaper than a bulk copy of pointers
	} else {
		st.logs = append(st.logs, logs...)
	}
	st.weight += (len(st.records)-start+operationBytes)*len(logs) + len(shared)
	st.operations = append(st.operations, operation{})
	op := &st.operations[len(st.operations)-1]
	op.headEnd, op.bodyEnd, op.logsEnd, op.bodySize = int32(headEnd), int32(len(st.records)), int32(len(st.logs)), int32(len(m.Body))
	op.persistent, op.expiring, op.ticket = m.Properties.Persistent(), m.Properties.Has(wire.Expiration), ticket
	if shared != nil {
		op.shared, st.shared = &sharedBody{data: shared}, st.shared+len(shared)
	}
	return len(st.operations) - 1
}

// Narrow sends the message at index to only some of the logs it was added for.
func (b *Batch) Narrow(index int, logs []*Log) {
	st, start := b.staged, int32(0)
	if index > 0 {
		start = st.operations[index-1].logsEnd
	}
	all := st.logs[start:st.operations[index].logsEnd]
	clear(all[copy(all, logs):])
}

// Include has Submit apply a change, other than a Drop, in the same commit as
// the messages.
func (b *Batch) Include(change Change) {
	st := b.staging()
	st.changes = append(st.changes, change)
}

// Bytes returns roughly how much memory the staged messages will take.
func (b *Batch) Bytes() int {
	if b.staged == nil {
		return 0
	}
	return b.staged.weight
}

// SharedBytes returns how many of Bytes are in bodies that are never copied.
func (b *Batch) SharedBytes() int {
	if b.staged == nil {
		return 0
	}
	return b.staged.shared
}

// Discard empties the batch.
func (b *Batch) Discard() {
	if b.staged != nil {
		b.staged.recycle()
		b.staged = nil
	}
}

// Submit appends the staged messages to their logs, all in one commit, and
// empties the batch. It returns the ticket that covers all of it, and does not
// wait. A log that has been dropped is passed over.
func (b *Batch) Submit() Ticket {
	st := b.staged
	if st == nil {
		return 0
	}
	ticket := b.putInOrder(uint64(time.Now().UnixMilli()))
	for _, wake := range st.wakes {
		wake()
	}
	b.Discard()
	return ticket
}

func (b *Batch) putInOrder(nowMillis uint64) Ticket {
	st, s := b.staged, b.store
	s.mu.Lock()
	defer s.mu.Unlock()
	ticket := st.appendToLogs(s, nowMillis)
	if s.applyAll(st.changes) {
		ticket = s.open.ticket
		s.commitLazily()
	}
	for _, l := range st.touched {
		l.inBatch = false
		if l.building != nil && !l.building.Durable {
			l.seal()
		}
		st.wakes = l.advance(st.wakes)
	}
	s.spillOverBudget()
	if added := s.countBacklog(); added > 0 {
		b.latest, b.stepBytes, b.crowded = s.open.ticket, b.stepBytes+added, s.backlogBytes.Load() > s.sizes.buffer
	}
	s.offerOpenCommit()
	return ticket
}

func (st *staging) appendToLogs(s *Store, nowMillis uint64) (ticket Ticket) {
	var recordStart, logsStart int32
	for i := range st.operations {
		op := &st.operations[i]
		if op.shared != nil {
			op.shared.id = s.takeID()
		}
		head, body := st.records[recordStart:op.headEnd], st.records[op.headEnd:op.bodyEnd]
		for _, l := range st.logs[logsStart:op.logsEnd] {
			if l == nil || l.dropped {
				continue
			}
			if !l.inBatch {
				l.inBatch = true
				st.touched = append(st.touched, l)
			}
			wait := l.append(head, body, op, nowMillis)
			*op.ticket, ticket = max(*op.ticket, wait), max(ticket, wait)
		}
		recordStart, logsStart = op.bodyEnd, op.logsEnd
	}
	return ticket
}

func (st *staging) recycle() {
	if st.weight > 2*maxCopyBytes {
		return // a large transaction's buffers are not worth keeping
	}
	*st = staging{
		records: st.records[:0], operations: emptied(st.operations), logs: emptied(st.logs),
		changes: emptied(st.changes), touched: emptied(st.touched), wakes: emptied(st.wakes),
	}
	stagingPool.Put(st)
}

// emptied keeps a slice's memory, and nothing that it pointed to.
func emptied[T any](items []T) []T {
	clear(items)
	return items[:0]
}

// Throttle waits while the publisher is too far ahead of the disk.
func (b *Batch) Throttle() error {
	var wait Ticket
	if b.stepBytes >= publisherStepBytes {
		wait, b.previousStep, b.stepBytes = b.previousStep, b.latest, 0
	}
	if b.crowded {
		wait, b.crowded = b.latest, false
	}
	return b.store.Wait(wait)
}

// Pressed reports whether a publisher has to ask Jammed and HasDiskRoom before it
// stages a small message.
func (s *Store) Pressed() bool { return s.disk.headroom.Load() < 0 || s.Jammed() }

// Jammed reports whether publishers together are too far ahead of the disk.
func (s *Store) Jammed() bool { return s.backlogBytes.Load() > jammedBuffers*s.sizes.buffer }

// AwaitUnjammed waits while the store is Jammed.
func (s *Store) AwaitUnjammed() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil && s.Jammed() {
		s.progress.Wait()
	}
	return s.err
}
