package store

// The methods in this file remove messages from a log. They are for the log's
// one owner, which must not call them concurrently.

// Progress records which messages of one chunk are settled.
type Progress struct {
	Extent
	settled   Page
	unsettled int
	unsaved   uint64 // settled since it was last applied
	hasPage   bool   // on disk
}

// release deletes one chunk from disk.
type release struct {
	Extent
	log     uint64
	hasPage bool
}

// cut deletes the chunks of a log from one offset up to another.
type cut struct {
	space         space
	log, from, to uint64
}

// Track sets p to the progress of a chunk that a Reader has just reached.
func (l *Log) Track(p *Progress, chunk Extent) {
	*p = Progress{Extent: chunk, unsettled: chunk.Count}
	if p.settled, p.hasPage = l.restoredPages[chunk.End()-1]; p.hasPage {
		delete(l.restoredPages, chunk.End()-1)
		p.unsettled -= p.settled.Count()
	}
}

// IsSettled reports whether the message at offset is settled.
func (p *Progress) IsSettled(offset uint64) bool { return p.settled.Has(offset - p.First) }

// Settle marks the unsettled message at offset. It reports whether that is the
// first change since p was last applied.
func (p *Progress) Settle(offset uint64) (firstChange bool) {
	p.settled.Flip(offset - p.First)
	p.unsettled--
	p.unsaved++
	return p.unsaved == 1
}

// Unsettled returns how many of the chunk's messages are not settled.
func (p *Progress) Unsettled() int { return p.unsettled }

// Settlement is the Change that stores progress, and deletes the chunks that are
// now wholly settled.
type Settlement struct {
	Log     *Log
	Changed []*Progress
	Head    uint64 // no message before it is unsettled
}

func (change *Settlement) apply(s *Store) (durable bool) {
	l := change.Log
	if l.dropped {
		return false
	}
	l.setHead(change.Head)
	for _, p := range change.Changed {
		id := pageID{l.id, p.End() - 1}
		if p.Durable {
			l.state.live -= p.unsaved
			if p.unsettled == 0 {
				l.state.liveBytes -= uint64(p.BodyBytes)
			}
			s.change(l)
			durable = true
		}
		p.unsaved = 0
		if p.unsettled == 0 {
			delete(s.open.pages, id)
			l.release(p)
		} else if p.Durable {
			s.open.pages[id], p.hasPage = p.settled, true
		}
	}
	return durable
}

func (l *Log) release(p *Progress) {
	s, onDisk := l.store, true
	if c, _ := l.resident.find(p.First, 0); c != nil {
		onDisk = c.list != &s.transient
		c.evict()
	}
	if onDisk {
		s.open.releases = append(s.open.releases, release{Extent: p.Extent, log: l.id, hasPage: p.hasPage})
		l.freeDiskBytes(uint64(p.sizeBytes()))
		s.commitLazily()
	}
}

func (l *Log) freeDiskBytes(bytes uint64) {
	l.state.diskBytes -= min(l.state.diskBytes, bytes)
	l.store.deadBytes.Add(int64(bytes))
}

// Backlog is what the last run left in a log.
type Backlog struct {
	Amount               // the durable messages that are not settled
	DeliveredMark uint64 // none from that offset on has been delivered
	Expiring      bool   // some may have the expiration property
}

// Backlog must come before any other use of the log. Its bytes count partly
// settled chunks whole. After an error, only a purge makes the log fit to deliver from.
func (l *Log) Backlog() (Backlog, error) {
	backlog := Backlog{Amount{l.state.live, l.state.liveBytes}, l.state.deliveredMark, l.state.expiring != 0}
	if l.pagesErr != nil {
		return backlog, l.Damaged("at its acknowledgements", l.pagesErr)
	}
	return backlog, nil
}

// WasSettled reports whether the last run settled a message, in a chunk that has
// not been tracked yet.
func (l *Log) WasSettled(offset uint64, chunk *Extent) bool {
	settled := l.restoredPages[chunk.End()-1]
	return settled.Has(offset - chunk.First)
}

// SettledBodyBytes returns what Backlog counted too much, and must come before the
// first Track. It passes over damage, which a reader will report again.
func (l *Log) SettledBodyBytes() (bytes uint64) {
	r := l.newProbe()
	defer r.dropChunks()
	for last, settled := range l.restoredPages {
		r.MoveTo(last)
		if record, _ := r.Peek(); record == nil {
			continue
		}
		first := r.chunk.First
		for r.MoveTo(first); r.offset <= last; r.Advance() {
			record, _ := r.Peek()
			if record == nil {
				break
			}
			if settled.Has(record.Offset - first) {
				bytes += uint64(record.BodySize)
			}
		}
	}
	return bytes
}

// SetDeliveredMark stores the mark that Backlog returns after a restart.
func (l *Log) SetDeliveredMark(mark uint64) Ticket {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if l.dropped {
		return 0
	}
	l.state.deliveredMark = mark
	s.change(l)
	return s.hurry()
}

// Purge deletes the readable messages from an offset on, which must not be
// inside a chunk, and returns where they end. The caller says how many durable
// messages before from are unsettled, and the body bytes of their chunks.
func (l *Log) Purge(from uint64, kept Amount) (end Amount, ticket Ticket) {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	end = l.readableAmount()
	if l.dropped {
		return end, 0
	}
	if l.needsNewCommit() {
		s.closeOpenCommit()
	}
	l.cut(max(from, l.state.head), end.Messages)
	l.restoredPages = nil
	if from <= l.state.head {
		l.setHead(end.Messages)
	}
	if l.kind == TransientLog {
		return end, 0
	}
	l.state.live, l.state.liveBytes = kept.Messages, kept.BodyBytes
	for _, pending := range l.unsynced {
		l.state.live += pending.durable.Messages
		l.state.liveBytes += pending.durable.BodyBytes
	}
	s.change(l)
	return end, s.hurry()
}
