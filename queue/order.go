package queue

import (
	"hash/maphash"
	"math"

	"github.com/sluicemq/sluice/internal/message"
)

// lookAhead is how many messages may wait for their keys, or back off, before the
// queue stops reading further for others.
const lookAhead = 100_000

// KeyFunc returns the key that orders a message, if it has one. It sees no body.
type KeyFunc func(*message.Message) (key []byte, keyed bool)

// keyOrder lets one message for each key be out at a time. It knows keys by
// their hash: two that collide are merely ordered together.
type keyOrder struct {
	seed    maphash.Seed
	busy    map[uint64][]entry // the messages parked behind each busy key, in order
	holders map[Receipt]uint64 // the message that makes each key busy: out, or due
	parked  int
	lowest  uint64 // no parked message has a lower offset
}

func newKeyOrder() *keyOrder {
	return &keyOrder{seed: maphash.MakeSeed(), busy: map[uint64][]entry{}, holders: map[Receipt]uint64{}}
}

// parkIfBusy takes the candidate off the front if another message holds its key.
func (q *Queue) parkIfBusy(next *candidate) bool {
	o := q.order
	if next.reader == next.lane.again {
		if _, holds := o.holders[next.Receipt]; holds {
			return false
		}
	}
	key, keyed := q.options.OrderBy(&next.Message)
	if !keyed {
		return false
	}
	next.key = maphash.Bytes(o.seed, key)
	line, busy := o.busy[next.key]
	if next.needsKey = !busy; busy {
		if o.parked == 0 || next.Offset < o.lowest {
			o.lowest = next.Offset
		}
		o.busy[next.key] = append(line, newEntry(next.Receipt, next.Redelivered))
		q.takenBytes += int64(next.BodySize)
		q.remove(next)
		o.parked++
	}
	return busy
}

func (o *keyOrder) hold(holder Receipt, key uint64) { o.holders[holder], o.busy[key] = key, nil }

// release passes the key that a message holds, if any, to the next in line.
func (q *Queue) release(holder Receipt) {
	o := q.order
	key, holds := o.holders[holder]
	if !holds {
		return
	}
	delete(o.holders, holder)
	line := o.busy[key]
	if len(line) == 0 {
		delete(o.busy, key)
		return
	}
	o.holders[line[0].receipt()], o.busy[key] = key, line[1:]
	o.parked--
	q.laneOf(line[0].receipt()).due.push(line[0])
}

func (o *keyOrder) unparkAll() (all []entry) {
	for key, line := range o.busy {
		all, o.busy[key] = append(all, line...), nil
	}
	o.parked = 0
	return all
}

// unparkBefore removes the parked messages below an offset.
func (o *keyOrder) unparkBefore(offset uint64) (gone []entry) {
	if o.parked == 0 || o.lowest >= offset {
		return nil
	}
	o.lowest = math.MaxUint64
	for key, line := range o.busy {
		for ; len(line) > 0 && line[0].receipt().Offset() < offset; o.busy[key] = line {
			gone, line = append(gone, line[0]), line[1:]
		}
		if len(line) > 0 {
			o.lowest = min(o.lowest, line[0].receipt().Offset())
		}
	}
	o.parked -= len(gone)
	return gone
}
