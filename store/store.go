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
	db     *pebble.DB
	logger *zap.Logger
	disk   diskSpace
	sizes  sizes

	done         atomic.Uint64 // the newest finished Ticket; written under mu
	synced       atomic.Uint64 // the newest commit number known to be on disk
	deadBytes    atomic.Int64  // deleted since the reclaimer last ran
	pausedBytes  atomic.Int64  // held by readers between reads
	backlogBytes atomic.Int64  // in all commits that are not done, as of the last operation
	loaded       loadedBodies
	damage       atomic.Pointer[error]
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
	work       sync.Cond // wakes the committer
	progress   sync.Cond // wakes callers of Wait

	committing  sync.WaitGroup
	maintaining sync.WaitGroup
	stop        context.CancelFunc
}

// Open opens the data directory, creating it if need be. It reads no messages.
func Open(options Options) (*Store, error) {
	dir, err := openDirectory(options.FS, options.Dir)
	if err != nil {
		return nil, err
	}
	s := &Store{dir: dir, logger: options.Logger, failed: make(chan struct{}), limited: map[*Log]struct{}{}}
	s.loaded.bodies = map[bodyID]*loadedBody{}
	s.mu.Store, s.work.L, s.progress.L = s, &s.mu, &s.mu
	s.setSizes(options)
	if s.db, err = pebble.Open(dir.databasePath(), s.pebbleOptions()); err == nil {
		if err = s.resume(); err != nil {
			err = errors.Join(err, s.db.Close())
		}
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("open data directory %s: %w", options.Dir, err), dir.close())
	}

	s.measureDisk()
	s.lazyTimer = time.AfterFunc(lazyCommitDelay, s.hurryLazyCommit)
	written := make(chan *commit, maxOverlappingCommits)
	s.committing.Go(func() { s.writeCommits(written) })
	s.committing.Go(func() { s.finishCommits(written) })
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.maintaining.Go(func() { s.every(ctx, noteSyncedInterval, s.noteSynced) })
	s.maintaining.Go(func() { s.every(ctx, retainInterval, s.retainAll) })
	s.maintaining.Go(func() { s.every(ctx, watchDiskInterval, s.watchDisk) })
	s.maintaining.Go(func() { s.every(ctx, reclaimInterval, s.reclaim) })
	return s, nil
}

// resume carries on from the last commit, and drops what a restart loses.
func (s *Store) resume() error {
	last := commitRecord{nextID: 1}
	if err := s.getRecord(commitKey, last.fields()); err != nil {
		return err
	}
	if last.number < s.dir.notedSynced {
		return fmt.Errorf("damaged: commit %d was synced, but the database ends at commit %d", s.dir.notedSynced, last.number)
	}
	s.nextID = last.nextID
	s.done.Store(last.number)
	s.synced.Store(last.number)
	s.deadBytes.Store(int64(last.deadBytes))
	s.open = newCommit(Ticket(last.number + 1))

	spills := prefixRange([]byte{byte(spillSpace)})
	orphans := keyRange{numberedKey(durableSpace, bodyKind, last.nextID, 0), []byte{byte(durableSpace), byte(bodyKind) + 1}}
	return errors.Join(s.dropLeftovers(spills), s.dropLeftovers(orphans))
}

func (s *Store) dropLeftovers(keys keyRange) error {
	found := false
	err := s.scan(keys, func(*pebble.Iterator) (bool, error) {
		found = true
		return false, nil
	})
	if err != nil || !found {
		return err
	}
	s.deadBytes.Add(reclaimAtOnce)
	return s.db.DeleteRange(keys.start, keys.end, pebble.Sync)
}

// Failed is closed when a write or sync has failed. The store then finishes no
// more commits, and Close returns the cause.
func (s *Store) Failed() <-chan struct{} { return s.failed }

// Health returns the failure or the damage that the store has met, if any.
func (s *Store) Health() error {
	s.mu.Lock()
	defer s.mu.Unlock()
	if damage := s.damage.Load(); s.err == nil && damage != nil {
		return *damage
	}
	return s.err
}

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

// reportDamage raises the alarm that Health reports.
func (s *Store) reportDamage(damage error) {
	if s.damage.CompareAndSwap(nil, &damage) {
		s.logger.Error("stored data is damaged", zap.Error(damage))
	}
}

// Close commits what is pending and closes the directory. No Reader may be in
// use.
func (s *Store) Close() error {
	s.stop()
	s.maintaining.Wait()
	s.mu.Lock()
	s.closing = true
	s.work.Signal()
	s.mu.Unlock()
	s.committing.Wait()
	s.lazyTimer.Stop()

	s.mu.Lock()
	failure := s.err
	if failure == nil {
		s.err = ErrClosed
	}
	s.progress.Broadcast()
	s.mu.Unlock()
	if errors.Is(failure, errGaveUp) {
		// Pebble may still hold its locks, and closing it would hang.
		return errors.Join(failure, s.dir.close())
	}
	return errors.Join(failure, s.db.Close(), s.dir.noteSynced(s.synced.Load()), s.dir.close())
}
