package queue

import (
	"sort"
	"sync"

	"github.com/sluicemq/sluice/store"
)

// chunkLedger is the ledger of a queue that owns its log. It tracks what is
// settled in the chunks that the queue has reached, so its size follows the
// unacknowledged messages and not the backlog.
type chunkLedger struct {
	change store.Settlement // holds the progress since the last save

	open     []*openChunk // by offset; the first has an unsettled message
	finished int          // how many in open have none
	leading  int          // how many of those are at the front; set by unsaved
	last     *openChunk   // where the last settlement fell, or nil

	// newest is the last chunk reached, as it was then: what it calls settled
	// was settled before the restart.
	newest store.Progress

	takenBytes uint64 // in the bodies that are taken and not settled
}

type openChunk struct {
	store.Progress
	bodySizes []uint32 // of the messages that have been taken, and 0 for the others
}

var progressPool = sync.Pool{New: func() any { return new(openChunk) }}

func newChunkLedger(log *store.Log) *chunkLedger {
	return &chunkLedger{change: store.Settlement{Log: log}}
}

func (l *chunkLedger) reach(offset uint64, chunk *store.Extent) bool {
	if offset >= l.newest.End() {
		l.change.Log.Track(&l.newest, *chunk)
		p := progressPool.Get().(*openChunk)
		p.Progress, p.bodySizes = l.newest, append(p.bodySizes[:0], make([]uint32, chunk.Count)...)
		l.open = append(l.open, p)
	}
	return !l.newest.IsSettled(offset)
}

func (l *chunkLedger) wasSettled(offset uint64, chunk *store.Extent) bool {
	if offset < l.newest.End() {
		return l.newest.IsSettled(offset)
	}
	return l.change.Log.WasSettled(offset, chunk)
}

// take is for a message of the last chunk reached.
func (l *chunkLedger) take(offset uint64, bodySize int) {
	p := l.open[len(l.open)-1]
	p.bodySizes[offset-p.First] = uint32(bodySize)
	l.takenBytes += uint64(bodySize)
}

func (l *chunkLedger) bodySize(offset uint64) int {
	p := l.find(offset)
	return int(p.bodySizes[offset-p.First])
}

// holds is for an offset that has been taken.
func (l *chunkLedger) holds(offset uint64) bool {
	at := l.search(offset)
	return at < len(l.open) && offset >= l.open[at].First && !l.open[at].IsSettled(offset)
}

func (l *chunkLedger) search(offset uint64) int {
	return sort.Search(len(l.open), func(i int) bool { return l.open[i].End() > offset })
}

func (l *chunkLedger) find(offset uint64) *openChunk {
	l.last = l.open[l.search(offset)]
	return l.last
}

func (l *chunkLedger) isDurable(offset uint64) bool { return l.find(offset).Durable }

func (l *chunkLedger) settle(offset uint64) {
	p := l.last
	if p == nil || offset-p.First >= uint64(p.Count) {
		p = l.find(offset)
	}
	if l.takenBytes -= uint64(p.bodySizes[offset-p.First]); p.Settle(offset) {
		l.change.Changed = append(l.change.Changed, &p.Progress)
	}
	if p.Unsettled() == 0 {
		l.finished++
	}
}

func (l *chunkLedger) unsaved(cursor, _ uint64) store.Change {
	if len(l.change.Changed) == 0 {
		l.leading = 0
		return nil
	}
	l.leading = 0
	for l.leading < len(l.open) && l.open[l.leading].Unsettled() == 0 {
		l.leading++
	}
	l.change.Head = max(cursor, l.newest.End())
	if l.leading < len(l.open) {
		l.change.Head = l.open[l.leading].First
	}
	return &l.change
}

// saved sweeps the whole list only when half of it is finished, so a settlement
// costs the same wherever it falls.
func (l *chunkLedger) saved() {
	clear(l.change.Changed)
	l.change.Changed, l.last = l.change.Changed[:0], nil
	if l.finished <= len(l.open)/2 {
		for i, p := range l.open[:l.leading] {
			progressPool.Put(p)
			l.open[i] = nil
		}
		l.open, l.finished = l.open[l.leading:], l.finished-l.leading
		return
	}
	kept := l.open[:0]
	for _, p := range l.open {
		if p.Unsettled() == 0 {
			progressPool.Put(p)
		} else {
			kept = append(kept, p)
		}
	}
	clear(l.open[len(kept):])
	l.open, l.finished = kept, 0
}

func (l *chunkLedger) purge(cursor uint64) (store.Amount, store.Ticket) {
	for cursor = max(cursor, l.newest.First); cursor < l.newest.End(); cursor++ {
		if !l.newest.IsSettled(cursor) {
			l.settle(cursor)
		}
	}
	if change := l.unsaved(cursor, 0); change != nil {
		l.change.Log.Store().ApplyLazily(change)
		l.saved()
	}
	var withConsumers store.Amount
	for _, p := range l.open {
		if p.Durable && p.Unsettled() > 0 {
			withConsumers.Messages += uint64(p.Unsettled())
			withConsumers.BodyBytes += uint64(p.BodyBytes)
		}
	}
	return l.change.Log.Purge(cursor, withConsumers)
}
