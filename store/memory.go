package store

const (
	maxBufferBytes = 16 << 20
	// buffersInAll is how many times sizes.buffer the store holds at its busiest:
	// three memtables, the caches, and the backlog with its copy in Pebble's batch.
	buffersInAll = 10
	// chunkOverheadBytes is charged on top of a chunk's buffers.
	chunkOverheadBytes = 256
)

// sizes suits the store to its machine.
type sizes struct {
	// buffer bounds each of these: what is on disk and stays in memory for readers
	// that keep up, what all readers have read ahead, and the backlog past which each
	// publisher waits for its own batch.
	buffer    int64
	memTable  int64
	openFiles int
}

func (s *Store) setSizes(options Options) {
	buffer := int64(maxBufferBytes)
	if options.CacheBytes > 0 {
		buffer = max(min(buffer, options.CacheBytes/buffersInAll), minMemTableBytes)
	}
	s.sizes = sizes{buffer: buffer, memTable: s.openDiskSpace(options.DiskFreeBytes, buffer), openFiles: options.MaxOpenFiles}
	s.transient.budget, s.cached.budget = options.TransientBytes, buffer
}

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
