package store

import (
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Open is Load and then Start.
func Open(options Options) (*Store, error) {
	s, err := Load(options)
	if err != nil {
		return nil, err
	}
	if err := s.Start(); err != nil {
		_ = s.Close() // it would repeat the error
		return nil, err
	}
	return s, nil
}

// Load opens the data directory for reading, and reads no messages. Pebble
// rewrites and deletes files as soon as it may write, so whatever could refuse a
// start belongs between Load and Start: until then no file changes, unless the
// directory is new.
func Load(options Options) (*Store, error) {
	s, err := newStore(options)
	if err == nil {
		if err = s.load(options); err != nil {
			_ = s.Close() // it would repeat the error
		}
	}
	if err != nil {
		return nil, fmt.Errorf("data directory %s: %w", options.Dir, err)
	}
	return s, nil
}

func newStore(options Options) (*Store, error) {
	dir, err := newDirectory(options.FS, options.Dir)
	s := &Store{dir: dir, logger: options.Logger, failed: make(chan struct{}), limited: map[*Log]struct{}{}}
	s.loaded.bodies, s.alarms.bySubject = map[bodyID]*loadedBody{}, map[string]error{}
	s.mu.Store, s.work.L, s.progress.L = s, &s.mu, &s.mu
	s.guard = &guard{store: s}
	s.open = newCommit(1) // never written; it takes what a refused start does as it unwinds
	return s, err
}

func (s *Store) load(options Options) error {
	if err := s.dir.create(s.dir.path); err != nil {
		return fmt.Errorf("create it: %w", err)
	}
	if err := s.dir.takeLock(); err != nil {
		return err
	}
	if err := s.readDirectory(options); err != nil {
		return err
	}
	if !s.dir.hasDatabase() {
		return s.Start()
	}
	return s.loadDatabase()
}

func (s *Store) loadDatabase() error {
	found, err := s.survey()
	if err = errors.Join(append(found.faults, err)...); err == nil {
		if s.db, err = found.view.open(); err == nil {
			_, err = s.lastCommit()
		}
	}
	return s.Refusal(err)
}

func (s *Store) readDirectory(options Options) error {
	s.setSizes(options)
	s.guard.FS = s.dir.fs
	return s.dir.load()
}

// Refusal returns the error to refuse a start with, given what could not be read.
func (s *Store) Refusal(cause error) error {
	if !isDamage(cause) || s.stop != nil {
		return cause
	}
	return fmt.Errorf("%w: %w", ErrDamaged, cause)
}

func (s *Store) lastCommit() (commitRecord, error) {
	last := commitRecord{nextID: 1}
	err := s.getRecord(commitKey, last.fields())
	return last, err
}

// Start lets a loaded store take changes. It must not overlap any other call,
// and does nothing the second time.
func (s *Store) Start() error {
	if s.stop != nil {
		return nil
	}
	err := s.openForWriting()
	if err == nil {
		err = s.resume()
	}
	if failure := s.failure(); failure != nil {
		return failure
	} else if err != nil {
		return err
	}
	for _, name := range s.guard.missing {
		s.reportFileDamage(inDatabaseFile(name, errMissing))
	}

	s.measureDisk()
	s.lazyTimer = time.AfterFunc(lazyCommitDelay, s.hurryLazyCommit)
	written := make(chan *commit, maxOverlappingCommits)
	s.committing.Go(func() { s.writeCommits(written) })
	s.committing.Go(func() { s.finishCommits(written) })
	ctx, stop := context.WithCancel(context.Background())
	s.stop = stop
	s.maintaining.Go(func() { s.every(ctx, syncNoteInterval, s.syncNote) })
	s.maintaining.Go(func() { s.every(ctx, retainInterval, s.retainAll) })
	s.maintaining.Go(func() { s.every(ctx, watchDiskInterval, s.watchDisk) })
	s.maintaining.Go(func() { s.every(ctx, reclaimInterval, s.reclaim) })
	return nil
}

func (s *Store) openForWriting() error {
	if err := errors.Join(s.closeDatabase(), s.dropNumbered(spoolFilePrefix), s.dropNumbered(checkpointPrefix)); err != nil {
		return err
	}
	if err := s.dir.prepare(); err != nil {
		return err
	}
	path := s.dir.file(syncedFile)
	file, err := s.dir.fs.OpenReadWrite(path, vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	s.guard.note = &syncedNote{guard: s.guard, path: path, file: file, record: s.dir.synced}
	compactions := newPacer(s)
	options := s.pebbleOptions(s.guard, compactions)
	// Pebble's own cache holds at least 64 files, whatever it is told.
	options.FileCache = pebble.NewFileCache(1+options.MaxOpenFiles/128, options.MaxOpenFiles)
	defer options.FileCache.Unref()
	if s.db, err = pebble.Open(s.dir.databasePath(), options); err == nil {
		compactions.release()
	}
	return err
}

func (s *Store) closeDatabase() error {
	db := s.db
	if s.db = nil; db == nil {
		return nil
	}
	return db.Close()
}

// resume carries on from the last commit, and drops what a restart loses.
func (s *Store) resume() error {
	last, err := s.lastCommit()
	if err != nil {
		return err
	}
	s.nextID, s.firstOffset = last.nextID, last.firstOffset
	s.done.Store(last.number)
	s.deadBytes.Store(int64(last.deadBytes))
	s.open = newCommit(Ticket(last.number + 1))
	// Opening has synced it, and readers are about to see it.
	s.guard.note.setCommit(last.number)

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
	if s.reportFileDamage(err); err == nil && !found {
		return nil
	}
	s.deadBytes.Add(reclaimAtOnce)
	return s.db.DeleteRange(keys.start, keys.end, pebble.Sync)
}
