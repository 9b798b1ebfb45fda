package store

const (
	// cacheBytes is how much that is already on disk stays in memory for the
	// readers that keep up.
	cacheBytes = 16 << 20
	// Between reads, all readers together hold about this much that they have read
	// ahead. Past it, each lets go of its own.
	pausedReaderBytes = 16 << 20
	// chunkOverheadBytes is charged on top of a chunk's buffers.
	chunkOverheadBytes = 256
)

// residency is a chunk's place in a budgetList list.
type residency struct {
	list       *budgetList // nil while the chunk is being written, or once evicted
	prev, next *chunk
}

// budgetList is chunks under one budget, oldest first. The oldest give way, so a
// stalled queue cannot keep memory from the busy ones.
type budgetList struct {
	oldest, newest *chunk
	bytes, budget  int64
}

func (c *chunk) memoryBytes() int64 {
	return int64(cap(c.heads) + cap(c.bodies) + len(c.sharedBody) + chunkOverheadBytes)
}

func (r *budgetList) push(c *chunk) {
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
		s.addBacklog(c.sizeBytes() + chunkOverheadBytes)
		s.open.urgent = true
	}
}

// noteWritten keeps a chunk that is now on disk in memory only if someone may
// be about to read it.
func (s *Store) noteWritten(c *chunk) {
	if resident, _ := c.log.resident.find(c.First, 0); resident != c {
		return
	}
	if !c.Durable || len(c.log.readers) == 0 {
		c.evict()
		return
	}
	s.cached.push(c)
	for s.cached.bytes > s.cached.budget {
		s.cached.oldest.evict()
	}
}
