package store

import "sort"

const (
	// cacheBytes is how much that is already on disk stays in memory for the
	// readers that keep up.
	cacheBytes = 16 << 20
	// chunkOverheadBytes is charged on top of a chunk's buffers.
	chunkOverheadBytes = 256
)

// residency is a chunk's place in a residents list.
type residency struct {
	list       *residents // nil while the chunk is being written, or once evicted
	prev, next *chunk
}

// residents is chunks under one budget, oldest first. The oldest give way, so a
// stalled queue cannot keep memory from the busy ones.
type residents struct {
	oldest, newest *chunk
	bytes, budget  int64
}

func (c *chunk) memoryBytes() int64 {
	return int64(cap(c.heads) + cap(c.bodies) + len(c.sharedBody) + chunkOverheadBytes)
}

func (r *residents) push(c *chunk) {
	c.residency = residency{list: r, prev: r.newest}
	if r.newest == nil {
		r.oldest = c
	} else {
		r.newest.next = c
	}
	r.newest = c
	r.bytes += c.memoryBytes()
}

func (c *chunk) unlist() {
	r := c.list
	if r == nil {
		return
	}
	if c.prev == nil {
		r.oldest = c.next
	} else {
		c.prev.next = c.next
	}
	if c.next == nil {
		r.newest = c.prev
	} else {
		c.next.prev = c.prev
	}
	c.residency = residency{}
	r.bytes -= c.memoryBytes()
}

// spillOverBudget has the open commit write the oldest transient chunks. They
// stay resident until it has.
func (s *Store) spillOverBudget() {
	for s.transient.bytes > s.transient.budget {
		c := s.transient.oldest
		c.unlist()
		c.log.spilled = true
		s.schedule(c)
		s.addBacklog(c.sizeBytes + chunkOverheadBytes)
		s.open.urgent = true
	}
}

// noteWritten keeps a chunk that is now on disk in memory only if someone may
// be about to read it.
func (s *Store) noteWritten(c *chunk) {
	l := c.log
	at := l.residentFrom(c.First)
	if at == len(l.resident) || l.resident[at] != c {
		return
	}
	if !c.Durable || len(l.readers) == 0 {
		l.evict(at, at+1)
		return
	}
	s.cached.push(c)
	for s.cached.bytes > s.cached.budget {
		oldest := s.cached.oldest
		at := oldest.log.residentFrom(oldest.First)
		oldest.log.evict(at, at+1)
	}
}

// residentFrom returns the index of the first resident chunk that ends after offset.
func (l *Log) residentFrom(offset uint64) int {
	return sort.Search(len(l.resident), func(i int) bool { return l.resident[i].End() > offset })
}

// evict forgets resident[from:to]. It moves the chunks before them, which are few.
func (l *Log) evict(from, to int) {
	for _, c := range l.resident[from:to] {
		c.unlist()
		c.release()
	}
	removed := to - from
	copy(l.resident[removed:to], l.resident[:from])
	clear(l.resident[:removed])
	switch {
	case removed < len(l.resident):
		l.resident = l.resident[removed:]
	case cap(l.resident) <= 8:
		l.resident = l.resident[:0]
	default:
		l.resident = nil
	}
}
