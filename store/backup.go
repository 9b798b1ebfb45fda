package store

import (
	"context"
	"errors"
	"fmt"
	"io"
	"strconv"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

const (
	// A checkpoint is a numbered directory, which a start deletes.
	checkpointPrefix = "BACKUP-"
	// Each backup keeps deleted messages on the disk for as long as it runs.
	maxBackups = 2
)

// Backup refuses with these before it writes anything.
var (
	ErrTooManyBackups  = fmt.Errorf("%d backups are running already", maxBackups)
	ErrNoRoomForBackup = errors.New("the disk is too full for a backup, which copies the write-ahead logs first")
)

type backups struct {
	// mu guards the rest. It is held while a checkpoint is made or deleted, and so
	// keeps Close away, but never while an archive is written.
	mu      sync.Mutex
	begun   uint64
	running int
	closed  bool
}

// Backup writes a tar archive of a data directory, as a crash during the call could
// have left it. So it holds every commit that was done before the call. The store
// carries on meanwhile, and no failure of a backup stops it.
func (s *Store) Backup(ctx context.Context, tar io.Writer) error {
	// Settlements that nobody waits for would otherwise be missed.
	s.mu.Lock()
	ticket := s.open.ticket
	s.mu.Unlock()
	if err := s.Wait(ticket); err != nil {
		return err
	}
	synced := s.guard.note.commit()
	checkpoint, err := s.beginBackup()
	if err != nil {
		return err
	}
	defer s.endBackup(checkpoint)

	walBytes, err := checkpoint.measureLogs(synced)
	if err != nil {
		return err
	}
	return writeArchive(cancellableWriter{tar, func() error { return context.Cause(ctx) }}, checkpoint, walBytes)
}

type cancellableWriter struct {
	to    io.Writer
	cause func() error
}

func (w cancellableWriter) Write(data []byte) (int, error) {
	if err := w.cause(); err != nil {
		return 0, err
	}
	return w.to.Write(data)
}

func (s *Store) beginBackup() (*directory, error) {
	b := &s.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	switch {
	case b.closed:
		return nil, ErrClosed
	case b.running == maxBackups:
		return nil, ErrTooManyBackups
	}
	b.begun++
	checkpoint := &directory{fs: s.expendableFS(), path: s.dir.file(checkpointPrefix + strconv.FormatUint(b.begun, 10))}
	err := checkpoint.create(checkpoint.path)
	if err == nil {
		err = s.db.Checkpoint(checkpoint.databasePath())
	}
	if err != nil {
		_ = checkpoint.fs.RemoveAll(checkpoint.path) // or the next start does
		return nil, fmt.Errorf("make a checkpoint: %w", err)
	}
	b.running++
	return checkpoint, nil
}

func (s *Store) endBackup(checkpoint *directory) {
	b := &s.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.running--; !b.closed {
		_ = checkpoint.fs.RemoveAll(checkpoint.path) // or the next start does
	}
}

// closeBackups makes those that are running fail at their next file.
func (s *Store) closeBackups() {
	b := &s.backups
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.closed = true; b.running > 0 {
		_ = s.dropNumbered(checkpointPrefix) // or the next start does
	}
}

// inCheckpoint reports whether Pebble is writing a backup's copy, which the guard
// leaves alone.
func (g *guard) inCheckpoint(path string) bool {
	return strings.HasPrefix(path, g.store.dir.file(checkpointPrefix))
}

// createInCheckpoint asks for room each time, as a filesystem without hard links
// has Pebble copy every file.
func (s *Store) createInCheckpoint(path string) (vfs.File, error) {
	if !s.HasDiskRoomToMove(int(s.sizes.memTable)) {
		return nil, ErrNoRoomForBackup
	}
	file, err := s.expendableFS().Create(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return nil, err
	}
	return unsyncedFile{file}, nil
}

// unsyncedFile is not wanted after a crash, so it keeps out of the way of commits.
type unsyncedFile struct{ vfs.File }

func (unsyncedFile) Sync() error                { return nil }
func (unsyncedFile) SyncData() error            { return nil }
func (unsyncedFile) SyncTo(int64) (bool, error) { return true, nil }

// measureLogs returns how many bytes of a checkpoint's last write-ahead log hold
// whole batches, and notes the last commit among them. That log was copied while it
// was being written, so it may end in anything, even in a gap and then later batches.
func (d *directory) measureLogs(synced uint64) (walBytes map[string]int64, err error) {
	logs, err := wal.Scan(wal.Dir{FS: d.fs, Dirname: d.databasePath()})
	if err != nil {
		return nil, err
	}
	var chain commitChain
	walBytes = map[string]int64{}
	for i, log := range logs {
		_, path := log.SegmentLocation(0)
		name := d.fs.PathBase(path)
		walBytes[name], err = chain.follow(log)
		if torn := i == len(logs)-1 && isDamage(err); err != nil && !torn {
			return nil, inDatabaseFile(name, err)
		}
	}
	if chain.known && chain.reached < synced {
		return nil, inDatabaseFile("*"+walSuffix, fmt.Errorf("commit %d was synced, but those after %d cannot be read", synced, chain.reached))
	}
	d.synced.commit = max(synced, chain.reached)
	return walBytes, nil
}
