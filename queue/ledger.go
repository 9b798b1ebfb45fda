package queue

import (
	"sort"
	"sync"

	"github.com/sluicemq/sluice/store"
)

// ledger tracks what is settled in the chunks that a queue has reached, and
// passes that on to the log. Its size follows the unacknowledged messages, not
// the backlog. Queue.mu guards it.
type ledger struct {
	log  *store.Log
	mark deliveredMark

	open     []*store.Progress // by offset; the first has an unsettled message
	finished int               // how many in open have none
	changed  []*store.Progress // since the last save
	last     *store.Progress   // where the last settlement fell, or nil

	// newest is the last chunk reached, as it was then: what it calls settled
	// was settled before the restart.
	newest store.Progress
}

var progressPool = sync.Pool{New: func() any { return new(store.Progress) }}

func newLedger(log *store.Log, mark uint64, wake func()) *ledger {
	l := &ledger{log: log}
	l.mark.init(log, mark, wake)
	return l
}

// reach notes that the cursor has come to offset, and reports whether the
// message there is still to be delivered.
func (l *ledger) reach(offset uint64, chunk *store.Extent) bool {
	if offset >= l.newest.End() {
		l.log.Track(&l.newest, *chunk)
		p := progressPool.Get().(*store.Progress)
		*p = l.newest
		l.open = append(l.open, p)
	}
	return !l.newest.IsSettled(offset)
}

func (l *ledger) settle(offset uint64) {
	p := l.last
	if p == nil || offset < p.First || offset >= p.End() {
		p = l.open[sort.Search(len(l.open), func(i int) bool { return l.open[i].End() > offset })]
		l.last = p
	}
	if p.Settle(offset) {
		l.changed = append(l.changed, p)
	}
	if p.Unsettled() == 0 {
		l.finished++
	}
}

func (l *ledger) save(cursor uint64) {
	if len(l.changed) == 0 {
		return
	}
	leading := 0
	for leading < len(l.open) && l.open[leading].Unsettled() == 0 {
		leading++
	}
	head := max(cursor, l.newest.End())
	if leading < len(l.open) {
		head = l.open[leading].First
	}
	l.log.Save(l.changed, head)
	clear(l.changed)
	l.changed, l.last = l.changed[:0], nil
	l.forgetFinished(leading)
}

// forgetFinished sweeps the whole list only when half of it is finished, so a
// settlement costs the same wherever it falls.
func (l *ledger) forgetFinished(leading int) {
	if l.finished <= len(l.open)/2 {
		for i, p := range l.open[:leading] {
			progressPool.Put(p)
			l.open[i] = nil
		}
		l.open, l.finished = l.open[leading:], l.finished-leading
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

// purge removes the returned messages and all from cursor on, and returns the
// offset after them.
func (l *ledger) purge(returned []uint64, cursor uint64) (uint64, store.Ticket) {
	for _, offset := range returned {
		l.settle(offset)
	}
	for cursor = max(cursor, l.newest.First); cursor < l.newest.End(); cursor++ {
		if !l.newest.IsSettled(cursor) {
			l.settle(cursor)
		}
	}
	l.save(cursor)
	var withConsumers uint64
	for _, p := range l.open {
		if p.Durable {
			withConsumers += uint64(p.Unsettled())
		}
	}
	return l.log.Purge(cursor, withConsumers)
}
