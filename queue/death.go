package queue

import (
	"slices"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/store"
)

// Cause is why a message died, as the x-death header spells it.
type Cause string

// The causes of death.
const (
	Rejected      Cause = "rejected"
	Expired       Cause = "expired"
	Overflowed    Cause = "maxlen"
	OverDelivered Cause = "delivery_limit"
)

const (
	// maxDying stops the front of the queue until the undertaker has caught up.
	maxDying = 8192
	// maxDyingOnFullDisk holds instead while it may be unable to, so that consumers
	// can reach the live messages.
	maxDyingOnFullDisk = 1 << 20
	// deadBatchBytes is about how much one call of TakeDead copies.
	deadBatchBytes = 512 << 10
)

// Undertaker moves a queue's dead messages elsewhere. They stay unsettled until
// it has, so that a crash leaves each in exactly one place.
type Undertaker interface {
	// Summon says that TakeDead has something. It must neither block nor call back.
	Summon()
}

type death struct {
	receipt Receipt
	cause   Cause
}

// Dead is a copy of a message that has died. Its receipt is still to be settled.
type Dead struct {
	Message *message.Message // nil if a stream has dropped it meanwhile
	Receipt Receipt
	Cause   Cause
}

// Undertaker returns the one in the queue's options, or nil.
func (q *Queue) Undertaker() Undertaker {
	q.mu.Lock()
	defer q.mu.Unlock()
	return q.options.Undertaker
}

func (q *Queue) awaitsUndertaker() bool {
	return len(q.dying) >= maxDying && (len(q.dying) >= maxDyingOnFullDisk || !q.store.ShortOfDisk())
}

func (q *Queue) bury(next *candidate, cause Cause) {
	q.buried++
	q.remove(next)
	q.die(next.Receipt, cause)
}

func (q *Queue) die(receipt Receipt, cause Cause) {
	q.untallied[cause.event()]++
	q.awaitBurial(receipt, cause)
}

func (q *Queue) awaitBurial(receipt Receipt, cause Cause) {
	if q.options.Undertaker == nil {
		q.settle(receipt)
		return
	}
	if q.dying = append(q.dying, death{receipt, cause}); len(q.dying) == 1 {
		q.options.Undertaker.Summon()
	}
}

// Reject has messages that were handed out die.
func (q *Queue) Reject(receipts []Receipt, cause Cause) {
	q.answer(receipts, func(receipt Receipt) { q.die(receipt, cause) })
}

// RetryDead has TakeDead return some of its messages again.
func (q *Queue) RetryDead(receipts []Receipt, cause Cause) {
	q.answer(receipts, func(receipt Receipt) { q.awaitBurial(receipt, cause) })
}

// TakeDead returns some of the messages that have died, oldest first. One that
// cannot be read raises the store's alarm, and stays unsettled.
func (q *Queue) TakeDead() (all []Dead) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil
	}
	if len(q.dying) == 0 && q.sweeps.Load() {
		q.catchUp()
	}
	if len(q.dying) >= maxDying {
		q.schedule()
	}
	var r deadReader
	defer r.close()
	for bytes := 0; len(q.dying) > 0 && bytes < deadBatchBytes; q.dying = q.dying[1:] {
		dead := Dead{Receipt: q.dying[0].receipt, Cause: q.dying[0].cause}
		var err error
		if dead.Message, err = r.read(q, dead.Receipt); err != nil {
			continue
		}
		if all = append(all, dead); dead.Message != nil {
			bytes += len(dead.Message.Properties) + len(dead.Message.Body) + 64
		}
	}
	if len(q.dying) == 0 {
		q.dying = nil
	}
	q.handedOut += uint64(len(all))
	return all
}

// ReturnDead undoes TakeDead.
func (q *Queue) ReturnDead(all []Dead) {
	q.mu.Lock()
	defer q.mu.Unlock()
	returned := make([]death, len(all))
	for i, dead := range all {
		returned[i] = death{dead.Receipt, dead.Cause}
	}
	q.dying, q.handedOut = slices.Concat(returned, q.dying), q.handedOut-uint64(len(all))
	if len(q.dying) == len(all) && q.options.Undertaker != nil {
		q.options.Undertaker.Summon()
	}
}

// Copy returns a message that was handed out, or nil if it is gone.
func (q *Queue) Copy(receipt Receipt) (*message.Message, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, nil
	}
	var r deadReader
	defer r.close()
	return r.read(q, receipt)
}

type deadReader struct {
	lane   *lane
	reader *store.Reader
}

func (r *deadReader) close() { closeReader(&r.reader) }

func (r *deadReader) read(q *Queue, receipt Receipt) (*message.Message, error) {
	l := q.laneOf(receipt)
	if l == nil {
		return nil, nil
	}
	if l != r.lane {
		r.close()
		r.lane, r.reader = l, l.log.NewReader(receipt.Offset(), nil)
	}
	r.reader.MoveTo(receipt.Offset())
	record, err := r.reader.Peek()
	if record == nil || record.Offset != receipt.Offset() {
		if err == nil && !q.follows {
			err = r.reader.Damaged(errMissing)
		}
		return nil, err
	}
	if loaded, err := r.reader.LoadBody(); !loaded {
		return nil, err
	}
	return record.Clone(), nil
}
