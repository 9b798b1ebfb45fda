// Package store keeps logs and definitions in one Pebble database.
//
// A Log is a sequence of messages addressed by offset. Every change, whoever
// makes it, is put in order under one lock and joins the open commit. The
// committer writes each commit as one Pebble batch, so a commit survives a
// crash whole or not at all, and never without the ones before it. A Ticket
// names a commit, and is done once that commit is synced.
//
// keys.go draws the key layout, and chunk.go the values that hold messages.
package store

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
)

// FS is the filesystem that a store lives on.
type FS = vfs.FS

// MemoryFS returns an empty filesystem that lives in memory.
func MemoryFS() FS { return vfs.NewMem() }

// Options configures a Store.
type Options struct {
	Dir            string
	FS             FS    // nil means the real one
	TransientBytes int64 // transient messages beyond this spill to disk
	CacheBytes     int64 // for memtables and other buffers; 0 is as much as is of use
	DiskFreeBytes  int64 // publishers wait while less is free; 0 suits it to the disk
	MaxOpenFiles   int   // 0 is Pebble's default
	Logger         *zap.Logger
}

// ErrClosed is returned for work that arrives after Close.
var ErrClosed = errors.New("the store is closed")

// Store is an open data directory. Its methods are safe for concurrent use.
type Store struct {
	dir    *directory
	guard  *guard
	db     *pebble.DB // read-only until Start
	detour *detour    // nil unless the store is being examined
	logger *zap.Logger
	disk   diskSpace
	sizes  sizes

	firstOffset uint64 // of a new stream; see renumber.go

	done         atomic.Uint64 // the newest finished Ticket; written under mu
	deadBytes    atomic.Int64  // deleted since the reclaimer last ran
	pausedBytes  atomic.Int64  // held by readers between reads
	backlogBytes atomic.Int64  // in all commits that are not done, as of the last operation
	loaded       loadedBodies
	alarms       alarms
	backups      backups
	failed       chan struct{}

	// mu puts all changes in order. It also guards every Log, and is never held
	// across I/O or a call out of this package.
	mu         Mutex
	nextID     uint64            // for logs and large bodies
	open       *commit           // taking changes
	full       []*commit         // closed and waiting for the committer, oldest first
	unfinished []*commit         // closed and not done, oldest first
	addedBytes int               // to the backlog, by the operation in hand
	limited    map[*Log]struct{} // the streams with retention
	lazyTimer  *time.Timer
	transient  budgetList // chunks that exist only in memory
	cached     budgetList // chunks that are also on disk
	err        error      // why the store no longer commits
	closing    bool
	counts     commitCounts
	work       sync.Cond // wakes the committer
	progress   sync.Cond // wakes callers of Wait

	committing  sync.WaitGroup
	maintaining sync.WaitGroup
	stop        context.CancelFunc // nil until Start
	gaveUp      bool               // Pebble has panicked; the committer only
}

// Failed is closed when a write or sync has failed. The store then finishes no
// more commits, and Close returns the cause.
func (s *Store) Failed() <-chan struct{} { return s.failed }

func (s *Store) stopped() bool {
	select {
	case <-s.failed:
		return true
	default:
		return false
	}
}

func (s *Store) failure() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.err
}

// Health returns the failure or the damage that the store has met, if any.
func (s *Store) Health() error { return cmp.Or(s.failure(), s.alarms.err()) }

func (s *Store) fail(cause error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.failLocked(cause)
}

func (s *Store) failLocked(cause error) {
	if s.err == nil {
		s.err = fmt.Errorf("the store has stopped: %w", cause)
		close(s.failed)
		s.work.Signal()
		s.progress.Broadcast()
	}
}

// Close commits what is pending and closes the directory. No Reader may be in
// use.
func (s *Store) Close() error {
	s.closeBackups()
	if s.stop != nil {
		s.stop()
		s.maintaining.Wait()
		s.mu.Lock()
		s.closing = true
		s.work.Signal()
		s.mu.Unlock()
		s.committing.Wait()
		s.lazyTimer.Stop()
	}
	var err error
	// After a panic Pebble may still hold its locks, and closing it would hang.
	if s.db != nil && !s.gaveUp {
		err = s.db.Close()
	}
	if s.guard.note != nil {
		err = errors.Join(err, s.guard.note.close())
	}

	s.mu.Lock()
	failure := s.err
	if failure == nil {
		s.err = ErrClosed
	}
	s.progress.Broadcast()
	s.mu.Unlock()
	return errors.Join(cmp.Or(failure, err), s.dir.close())
}
