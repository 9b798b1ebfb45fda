package store

import (
	"errors"
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
)

const maxMemTables = 3

func (s *Store) pebbleOptions() *pebble.Options {
	options := &pebble.Options{
		FS:                 s.dir.fs,
		FormatMajorVersion: pebble.FormatValueSeparation,
		Logger:             pebbleLogger{s},
		MaxOpenFiles:       s.sizes.openFiles,
		// Memtables are charged to the block cache, and there are usually two: the one
		// in use, and one kept for reuse. What is left is for blocks.
		CacheSize:                   2*s.sizes.memTable + s.sizes.buffer/2,
		MemTableSize:                uint64(s.sizes.memTable),
		MemTableStopWritesThreshold: maxMemTables,
		// Tables hold little but keys, so a deep level 0 is cheap and a stall is not.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: 200,
		EventListener: &pebble.EventListener{
			BackgroundError: func(err error) { s.logger.Error("storage error", zap.Error(err)) },
			// Without this handler one bad block ends the process.
			DataCorruption: func(info pebble.DataCorruptionInfo) {
				s.reportDamage(fmt.Errorf("%s is damaged: %w", info.Path, info.Details))
			},
		},
	}
	// Chunks are compressed before they are written, which shrinks the WAL too.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.Experimental.EnableColumnarBlocks = func() bool { return true }
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		return pebble.ValueSeparationPolicy{
			Enabled:     true,
			MinimumSize: 256,
			// Logs are read in the order written, so rewriting blobs buys no locality.
			MaxBlobReferenceDepth: 1000,
			RewriteMinimumAge:     30 * time.Second,
			TargetGarbageRatio:    0.3,
		}
	}
	return options
}

type pebbleLogger struct{ store *Store }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.store.logger.Debug("pebble", zap.String("event", fmt.Sprintf(format, args...)))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.store.logger.Error("pebble", zap.String("event", fmt.Sprintf(format, args...)))
}

// Fatalf must not return: Pebble would go on as if the write had succeeded. The
// committer turns the panic into a failed store.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	panic(fmt.Errorf(format, args...))
}

// scan visits the keys of a range in order, for as long as visit asks for more.
func (s *Store) scan(keys keyRange, visit func(*pebble.Iterator) (more bool, err error)) error {
	iterator, err := s.db.NewIter(&pebble.IterOptions{LowerBound: keys.start, UpperBound: keys.end})
	if err != nil {
		return err
	}
	for more := iterator.First(); more; more = more && err == nil && iterator.Next() {
		more, err = visit(iterator)
	}
	return errors.Join(err, iterator.Close())
}

// getRecord leaves into as it is if the key is missing.
func (s *Store) getRecord(key []byte, into record) error {
	value, closer, err := s.db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return nil
	} else if err != nil {
		return err
	}
	return errors.Join(into.decode(value), closer.Close())
}

// decodeCurrent reads the record that an iterator is at.
func decodeCurrent(it *pebble.Iterator, into record) error {
	value, err := it.ValueAndErr()
	if err != nil {
		return err
	}
	return into.decode(value)
}
