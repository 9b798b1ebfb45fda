package store

import (
	"bytes"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/message"
)

const (
	// fullBatchBytes bounds how much one Submit copies while it holds the lock.
	fullBatchBytes = 256 << 10
	// A smaller body is shared too if its copies would come to maxCopyBytes.
	maxCopyBytes = 4 << 20
	// A publisher has at most two steps, and one batch, waiting for the disk.
	publisherStepBytes = 2 << 20
	// With more than this waiting in all, each publisher waits for its own batch.
	maxBacklogBytes = 16 << 20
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
	records    []byte
	operations []operation
	logs       []*Log
	weight     int // bytes that submitting will copy or pin

	touched []*Log
	wakes   []func()
}

// operation is one publish. It reaches all of its logs in one commit.
type operation struct {
	recordEnd, logsEnd int // in staging.records and staging.logs
	bodySize           int
	persistent         bool
	sharedBody         []byte
	bodyID             uint64
	ticket             *Ticket
}

var stagingPool = sync.Pool{New: func() any { return new(staging) }}

// NewBatch returns an empty batch.
func (s *Store) NewBatch() *Batch { return &Batch{store: s} }

// Add stages m for each of logs. Submit raises *ticket to the commit that must
// be done before m is confirmed.
func (b *Batch) Add(m *message.Message, logs []*Log, ticket *Ticket) {
	if b.staged == nil {
		b.staged = stagingPool.Get().(*staging)
	}
	st := b.staged
	var shared []byte
	if m.HasLargeBody() {
		shared = m.Body
	} else if len(m.Body)*len(logs) > maxCopyBytes {
		shared = bytes.Clone(m.Body)
	}
	start := len(st.records)
	st.records = appendRecord(st.records, m, shared == nil)
	st.logs = append(st.logs, logs...)
	st.weight += (len(st.records)-start)*len(logs) + len(shared)
	st.operations = append(st.operations, operation{
		recordEnd: len(st.records), logsEnd: len(st.logs),
		bodySize: len(m.Body), persistent: m.Properties.Persistent(), sharedBody: shared, ticket: ticket,
	})
}

// Full reports whether it is time to Submit.
func (b *Batch) Full() bool { return b.staged != nil && b.staged.weight >= fullBatchBytes }

// Submit appends the staged messages to their logs, and empties the batch. It
// does not wait for the disk. A log that has been dropped is passed over.
func (b *Batch) Submit() {
	st, s := b.staged, b.store
	if st == nil {
		return
	}
	nowMillis := uint64(time.Now().UnixMilli())

	s.mu.Lock()
	backlogBefore := s.backlogBytes
	st.appendToLogs(s, nowMillis)
	for _, l := range st.touched {
		l.inBatch = false
		if l.building != nil && !l.building.Durable {
			l.seal()
		}
		st.wakes = l.advance(st.wakes)
	}
	s.spillOverBudget()
	if added := s.backlogBytes - backlogBefore; added > 0 {
		b.latest, b.stepBytes, b.crowded = s.open.ticket, b.stepBytes+added, s.backlogBytes > maxBacklogBytes
		s.offerOpenCommit()
	}
	s.mu.Unlock()

	for _, wake := range st.wakes {
		wake()
	}
	st.recycle()
	b.staged = nil
}

func (st *staging) appendToLogs(s *Store, nowMillis uint64) {
	recordStart, logsStart := 0, 0
	for i := range st.operations {
		op := &st.operations[i]
		if op.sharedBody != nil {
			op.bodyID = s.takeID()
		}
		for _, l := range st.logs[logsStart:op.logsEnd] {
			if l.dropped {
				continue
			}
			if !l.inBatch {
				l.inBatch = true
				st.touched = append(st.touched, l)
			}
			*op.ticket = max(*op.ticket, l.append(st.records[recordStart:op.recordEnd], op, nowMillis))
		}
		recordStart, logsStart = op.recordEnd, op.logsEnd
	}
}

func (st *staging) recycle() {
	*st = staging{
		records: st.records[:0], operations: emptied(st.operations), logs: emptied(st.logs),
		touched: emptied(st.touched), wakes: emptied(st.wakes),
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
