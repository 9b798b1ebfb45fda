package store

import (
	"slices"
	"sort"
)

// maxHoleScan bounds how far a reader looks for the next chunk in memory.
const maxHoleScan = 2 * readAheadChunks

// residentChunks is one log's chunks that are in memory, by offset. An evicted
// one leaves a hole until the holes are half of the list, so evicting costs the
// same wherever it falls.
type residentChunks struct {
	slots []residentSlot
	holes int
}

type residentSlot struct {
	end   uint64
	chunk *chunk // nil in a hole
}

func (r *residentChunks) add(c *chunk) { r.slots = append(r.slots, residentSlot{c.End(), c}) }

// from returns the slots of the chunks that end after offset.
func (r *residentChunks) from(offset uint64) []residentSlot {
	return r.slots[sort.Search(len(r.slots), func(i int) bool { return r.slots[i].end > offset }):]
}

// find returns the chunk that holds offset. If there is none it returns an offset
// up to which, from that one, there is none either.
func (r *residentChunks) find(offset, end uint64) (c *chunk, absentUntil uint64) {
	for i, slot := range r.from(offset) {
		switch {
		case slot.chunk != nil && slot.chunk.First <= offset:
			return slot.chunk, offset
		case slot.chunk != nil:
			return nil, min(end, slot.chunk.First)
		case i == maxHoleScan:
			return nil, min(end, slot.end)
		}
	}
	return nil, end
}

// evict forgets the chunks whose last offset is in the range.
func (r *residentChunks) evict(from, to uint64) {
	for slots := r.from(from); len(slots) > 0 && slots[0].end <= to; slots = slots[1:] {
		if c := slots[0].chunk; c != nil {
			c.unlist()
			c.release()
			slots[0].chunk = nil
			r.holes++
		}
	}
	if r.holes > len(r.slots)/2 {
		r.slots, r.holes = slices.DeleteFunc(r.slots, func(slot residentSlot) bool { return slot.chunk == nil }), 0
		if cap(r.slots) > 8*(len(r.slots)+8) {
			r.slots = append([]residentSlot(nil), r.slots...)
		}
	}
}

func (c *chunk) evict() { c.log.resident.evict(c.First, c.End()) }
