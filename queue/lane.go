package queue

import "github.com/sluicemq/sluice/store"

// ledger stores how far a lane has come. Queue.mu guards it.
type ledger interface {
	// reach notes that the cursor has come to offset, and reports whether the
	// message there is still to be delivered.
	reach(offset uint64, chunk *store.Extent) bool
	// wasSettled looks ahead of the cursor for what the last run settled.
	wasSettled(offset uint64, chunk *store.Extent) bool
	take(offset uint64, bodySize int)
	settle(offset uint64)
	// holds reports whether offset is taken and not settled.
	holds(offset uint64) bool
	// These two are asked only of a message that is taken and not settled.
	isDurable(offset uint64) bool
	bodySize(offset uint64) int
	// unsaved returns nil if nothing has changed. Otherwise the caller applies the
	// change, and then calls saved.
	unsaved(cursor, skipped uint64) store.Change
	saved()
	// purge settles all that is readable from cursor on, and returns its end.
	purge(cursor uint64) (store.Amount, store.Ticket)
}

// lane is a queue's way through one log. A priority queue has one for each
// level, and any other queue just one. Queue.mu guards it.
type lane struct {
	log *store.Log
	tag Receipt // the high bits of its receipts

	cursor uint64        // the lowest offset that has not been taken from the log
	fresh  *store.Reader // at cursor; nil while nobody is reading
	asleep bool          // fresh found nothing, and will wake the queue
	// passed makes the log's end minus passed the amount from cursor on. It
	// differs from cursor because a restart leaves gaps.
	passed store.Amount
	// countsSettled says that those bytes still include messages which the last run
	// settled in chunks that it kept.
	countsSettled bool

	due   entryHeap     // taken from the log, and to go out before anything fresh
	again *store.Reader // for due; nil while it is empty

	ledger   ledger
	mark     *deliveredMark  // nil if a restart never redelivers
	notebook *store.Bookmark // stores the notes; nil if none are kept
}

func (l *lane) receipt(offset uint64) Receipt { return l.tag | Receipt(offset) }

func (l *lane) freshUpTo(end uint64) uint64 {
	return max(end, l.passed.Messages) - l.passed.Messages - l.log.Lost(l.passed.Messages, end)
}

func (l *lane) freshBytesUpTo(end uint64) uint64 {
	return max(end, l.passed.BodyBytes) - l.passed.BodyBytes
}

// countBytesExactly reads the chunks that the last run left partly settled. That is
// put off until the lane is read or measured, so that a start does not.
func (l *lane) countBytesExactly() {
	if l.countsSettled {
		l.countsSettled = false
		l.passed.BodyBytes += l.log.SettledBodyBytes()
	}
}

func (l *lane) passSettled(record *store.Record) {
	l.cursor = record.Offset + 1
	l.fresh.Advance()
}

func (l *lane) passFresh(record *store.Record) {
	l.cursor = record.Offset + 1
	l.passed.Messages++
	l.passed.BodyBytes += uint64(record.BodySize)
	l.fresh.Advance()
}

func (l *lane) restartAt(end store.Amount) {
	l.cursor, l.passed, l.countsSettled = end.Messages, end, false
	l.closeReaders()
}

func (l *lane) closeReaders() {
	closeReader(&l.fresh)
	closeReader(&l.again)
	l.asleep = false
}

func closeReader(reader **store.Reader) {
	if *reader != nil {
		(*reader).Close()
		*reader = nil
	}
}

// Receipt names a delivery to its queue. Each must be answered once.
//
// It is the message's offset under a tag. In a priority queue the tag is the
// level. In a follower it counts how often the queue has been moved, so that an
// answer from before a rewind settles nothing after it.
type Receipt uint64

const (
	tagShift           = 52
	firstTag   Receipt = 1 << tagShift
	offsetMask         = firstTag - 1
	maxReceipt Receipt = 1<<63 - 1 // an entry needs the last bit
)

// Offset returns where the message is in its log.
func (r Receipt) Offset() uint64 { return uint64(r & offsetMask) }

// laneOf returns nil for a receipt from before the queue was last moved.
func (q *Queue) laneOf(receipt Receipt) *lane {
	if !q.follows {
		return q.lanes[receipt>>tagShift]
	}
	if l := q.lanes[0]; receipt&^offsetMask == l.tag {
		return l
	}
	return nil
}
