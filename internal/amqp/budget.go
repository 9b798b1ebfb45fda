package amqp

import (
	"sync"
	"sync/atomic"
)

// maxUnfinishedBytes caps that share on a large machine, as spooling costs little.
const maxUnfinishedBytes = 256 << 20

// budget is the memory that clients can make the broker hold. Each use has a
// share of its own, so that clients who fill one take nothing from the others.
type budget struct {
	// unfinished is half-sent messages and open transactions. Their clients may never
	// finish, so nobody waits for it: what does not fit is spooled to disk.
	unfinished share
	// arriving is messages on their way to the store. Publishers wait for it.
	arriving share
	// sending is large bodies on their way to a socket. Consumers of others wait for
	// it, and meanwhile clients that have stopped reading are closed.
	sending share
	// buffers is the rest of what sockets read and write. Once it is full, buffers
	// stay small.
	buffers share
	// unacked is what is known of unacknowledged deliveries. Once it is full, a
	// consumer has to answer some before it gets more.
	unacked share
}

func newBudget(bytes int64) *budget {
	b, fifth := new(budget), bytes/5
	b.unfinished.limit, b.sending.limit, b.buffers.limit, b.unacked.limit = min(fifth, maxUnfinishedBytes), fifth, fifth, fifth
	b.arriving.limit = fifth / 2 // it is copied on the way
	return b
}

// share is one part of the budget. It is safe for concurrent use.
type share struct {
	limit int64
	used  atomic.Int64

	awaited atomic.Bool // waiters is not empty
	mu      sync.Mutex  // guards waiters, and is taken last of all
	waiters map[waker]struct{}
}

type waker interface{ wake() }

func (s *share) full() bool     { return s.used.Load() >= s.limit }
func (s *share) halfFull() bool { return s.used.Load() >= s.limit/2 }

// take succeeds unless the share is full, so that any size gets its turn. The
// share can therefore pass its limit by one request.
func (s *share) take(bytes int) bool {
	for used := s.used.Load(); used < s.limit; used = s.used.Load() {
		if s.used.CompareAndSwap(used, used+int64(bytes)) {
			return true
		}
	}
	return false
}

// takeOrWait is take, but after a refusal w is woken when there may be room.
func (s *share) takeOrWait(bytes int, w waker) bool {
	if s.take(bytes) {
		return true
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	s.awaited.Store(true) // before the second try, so that no release falls between
	if s.take(bytes) {
		s.awaited.Store(len(s.waiters) > 0)
		return true
	}
	if s.waiters == nil {
		s.waiters = map[waker]struct{}{}
	}
	s.waiters[w] = struct{}{}
	return false
}

// add counts memory that is in use already or, if negative, is free again.
func (s *share) add(bytes int) {
	if s.used.Add(int64(bytes)) >= s.limit || bytes >= 0 || !s.awaited.Load() {
		return
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	waiters := s.waiters
	s.waiters = nil
	s.awaited.Store(false)
	// The caller may hold locks that a waiter needs.
	go func() {
		for w := range waiters {
			w.wake()
		}
	}()
}

// holding is what one owner has of one share.
type holding int

func (h *holding) set(of *share, bytes int) {
	if change := bytes - int(*h); change != 0 {
		*h = holding(bytes)
		of.add(change)
	}
}

func (h *holding) take(of *share, bytes int) bool {
	taken := of.take(bytes)
	if taken {
		*h += holding(bytes)
	}
	return taken
}
