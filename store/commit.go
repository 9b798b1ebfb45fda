package store

import (
	"sync"
	"time"
)

const (
	// fullCommitBytes keeps a batch far below the half memtable that forces a flush.
	fullCommitBytes = 1 << 20
	// A commit this big is written while the one before it syncs. A smaller one
	// stays open, because whatever missed it would wait for one more sync.
	overlapCommitBytes    = 64 << 10
	maxOverlappingCommits = 4
	// Nobody waits for a settlement, so it rides with the next commit that someone
	// does wait for, or goes by itself after this long.
	lazyCommitDelay = 10 * time.Millisecond
)

// Ticket is the number of a commit. The zero Ticket is always done.
type Ticket uint64

// Waiter is told when a commit is done.
type Waiter interface {
	// Committed runs on the committer's goroutine, so it must not block.
	Committed(token uint64)
}

type waiting struct {
	waiter Waiter
	token  uint64
}

// commit is the changes that become durable together. Store.mu guards it while
// it is open; after that only waiters changes.
type commit struct {
	ticket  Ticket
	bytes   int
	urgent  bool // someone is waiting for it
	lazy    bool // it has changes that nobody is waiting for
	durable bool // it needs a sync; false if it holds only spills

	logs          []changedLog
	chunks        []*chunk
	pages         map[pageID]Page
	places        map[*Bookmark]Place
	bookmarkPages map[bookmarkPage]Page
	dropped       [][]byte // prefixes of keys to delete
	releases      []release
	cuts          []cut
	writes        []write
	nextID        uint64

	waiters []waiting
	pending pendingSync // the committer only
}

// changedLog is a log's state as of the end of a commit.
type changedLog struct {
	log     *Log
	state   logRecord
	dropped bool
}

// write sets a key or, with a nil value, deletes it.
type write struct{ key, value []byte }

type pageID struct{ log, last uint64 }

var commitPool = sync.Pool{New: func() any {
	return &commit{pages: map[pageID]Page{}, places: map[*Bookmark]Place{}, bookmarkPages: map[bookmarkPage]Page{}}
}}

func newCommit(ticket Ticket) *commit {
	c := commitPool.Get().(*commit)
	c.ticket = ticket
	return c
}

func (c *commit) recycle() {
	clear(c.pages)
	clear(c.places)
	clear(c.bookmarkPages)
	*c = commit{
		logs: emptied(c.logs), chunks: emptied(c.chunks),
		pages: c.pages, places: c.places, bookmarkPages: c.bookmarkPages,
		releases: emptied(c.releases), waiters: emptied(c.waiters),
	}
	commitPool.Put(c)
}

// change makes the open commit store the state of l, and returns that commit.
func (s *Store) change(l *Log) *commit {
	if l.changedIn != s.open.ticket {
		l.changedIn = s.open.ticket
		s.open.logs = append(s.open.logs, changedLog{log: l})
		s.open.durable = true
	}
	return s.open
}

// schedule has the open commit write c.
func (s *Store) schedule(c *chunk) {
	c.log.state.diskBytes += uint64(c.sizeBytes())
	s.open.chunks = append(s.open.chunks, c.retain())
}

func (s *Store) addBacklog(bytes int) {
	s.open.bytes += bytes
	s.addedBytes += bytes
}

// countBacklog follows an operation, and returns what that added.
func (s *Store) countBacklog() (added int) {
	if added, s.addedBytes = s.addedBytes, 0; added > 0 {
		s.backlogBytes.Add(int64(added))
		s.disk.headroom.Add(-diskCopies * int64(added))
	}
	return added
}

// hurry marks the open commit as waited for, and returns its ticket.
func (s *Store) hurry() Ticket {
	ticket := s.open.ticket
	s.open.urgent = true
	s.offerOpenCommit()
	return ticket
}

func (s *Store) commitLazily() {
	if !s.open.urgent && !s.open.lazy {
		s.open.lazy = true
		s.lazyTimer.Reset(lazyCommitDelay)
	}
}

func (s *Store) hurryLazyCommit() {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.open.lazy {
		s.hurry()
	}
}

// offerOpenCommit wakes the committer if it would take the open commit. Call it
// only between operations.
func (s *Store) offerOpenCommit() {
	if s.open.bytes >= fullCommitBytes {
		s.closeOpenCommit()
	} else if s.openCommitIsDue() {
		s.work.Signal()
	}
}

func (s *Store) openCommitIsDue() bool {
	if s.closing {
		return s.open.urgent || s.open.lazy
	}
	return s.open.urgent && (len(s.unfinished) == 0 || s.open.bytes >= overlapCommitBytes)
}

func (s *Store) closeOpenCommit() {
	c := s.open
	for i := range c.logs {
		changed := &c.logs[i]
		changed.log.seal()
		changed.state, changed.dropped = changed.log.state, changed.log.dropped
	}
	c.nextID = s.nextID
	s.full, s.unfinished = append(s.full, c), append(s.unfinished, c)
	s.open = newCommit(c.ticket + 1)
	s.work.Signal()
}

// Done reports whether the commit is synced and its messages are readable.
func (s *Store) Done(ticket Ticket) bool { return uint64(ticket) <= s.done.Load() }

// Wait blocks until the commit is done, or never will be.
func (s *Store) Wait(ticket Ticket) error {
	if s.Done(ticket) {
		return nil
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if ticket == s.open.ticket {
		s.hurry()
	}
	for !s.Done(ticket) {
		if s.err != nil {
			return s.err
		}
		s.progress.Wait()
	}
	return nil
}

// Notify arranges for waiter to be told when the commit is done. It returns
// false, and arranges nothing, if the commit is done already.
func (s *Store) Notify(ticket Ticket, waiter Waiter, token uint64) bool {
	if s.Done(ticket) {
		return false
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.Done(ticket) {
		return false
	}
	c := s.open
	if ticket == c.ticket {
		s.hurry()
	} else {
		c = s.unfinished[ticket-s.unfinished[0].ticket]
	}
	c.waiters = append(c.waiters, waiting{waiter, token})
	return true
}
