package store

import (
	"fmt"
	"slices"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// The committer is two goroutines. One writes commits in order; the other waits
// for each one's sync and then lets readers and publishers know. No timer sizes
// a commit: it is whatever arrived while the last one was syncing.

// pendingSync is a batch that Pebble has applied and is syncing.
type pendingSync struct {
	batch *pebble.Batch
	since time.Time
}

func (s *Store) writeCommits(written chan<- *commit) {
	defer close(written)
	w := commitWriter{store: s, previous: s.done.Load()}
	for c := s.takeCommit(); c != nil; c = s.takeCommit() {
		if err := w.write(c); err != nil {
			s.fail(fmt.Errorf("write commit %d: %w", c.ticket, err))
			return
		}
		written <- c
	}
}

// takeCommit returns nil once the store has failed, or is closing and has
// nothing left to write.
func (s *Store) takeCommit() *commit {
	s.mu.Lock()
	defer s.mu.Unlock()
	for s.err == nil {
		if len(s.full) == 0 && s.openCommitIsDue() {
			s.closeOpenCommit()
		}
		if len(s.full) > 0 {
			c := s.full[0]
			s.full = slices.Delete(s.full, 0, 1)
			return c
		}
		if s.closing {
			break
		}
		s.work.Wait()
	}
	return nil
}

func (s *Store) finishCommits(written <-chan *commit) {
	var wakes []func()
	for c := range written {
		if err := c.pending.wait(); err != nil {
			s.fail(fmt.Errorf("sync commit %d: %w", c.ticket, err))
		} else if c.durable {
			s.guard.note.setCommit(uint64(c.ticket))
		}
		// This is how a failed write shows; see guard. A failed sync may have lost pages
		// that a later sync would call clean, so no later commit can be trusted either.
		if s.stopped() {
			continue
		}
		wakes = s.finish(c, wakes)
		for _, w := range c.waiters {
			w.waiter.Committed(w.token)
		}
		for _, wake := range wakes {
			wake()
		}
		wakes = emptied(wakes)
		c.recycle()
	}
}

func (p pendingSync) wait() error {
	if p.batch == nil {
		return nil
	}
	if err := p.batch.SyncWait(); err != nil {
		return err
	}
	return p.batch.Close()
}

func (s *Store) finish(c *commit, wakes []func()) []func() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.counts.add(c)
	for _, written := range c.chunks {
		s.noteWritten(written)
		written.release()
	}
	for _, changed := range c.logs {
		if l := changed.log; len(l.unsynced) > 0 && l.unsynced[0].ticket == c.ticket {
			l.unsynced = slices.Delete(l.unsynced, 0, 1)
			wakes = l.advance(wakes)
		}
	}
	s.backlogBytes.Add(-int64(c.bytes))
	s.unfinished = slices.Delete(s.unfinished, 0, 1)
	s.done.Store(uint64(c.ticket))
	s.progress.Broadcast()
	if s.openCommitIsDue() {
		s.work.Signal()
	}
	return wakes
}
