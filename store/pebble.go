package store

import (
	"errors"
	"fmt"
	"math"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
)

const (
	pebbleFormat = pebble.FormatValueSeparation
	maxMemTables = 3
	// A start reads the manifest more than once.
	maxManifestBytes = 2 << 20
)

func (s *Store) pebbleOptions(fs FS, compactions *pacer) *pebble.Options {
	options := &pebble.Options{
		FS:                  fs,
		FormatMajorVersion:  pebbleFormat,
		Logger:              pebbleLogger{s},
		EventListener:       s.pebbleEvents(compactions),
		MaxOpenFiles:        s.sizes.openFiles,
		MaxManifestFileSize: maxManifestBytes,
		// Memtables are charged to the block cache, and there are usually two: the one
		// in use, and one kept for reuse. What is left is for blocks.
		CacheSize:                   2*s.sizes.memTable + s.sizes.buffer/2,
		MemTableSize:                uint64(s.sizes.memTable),
		MemTableStopWritesThreshold: maxMemTables,
		// Tables hold little but keys, so a deep level 0 is cheap. A stall is not, and
		// would never end while damage or a full disk holds up compactions.
		L0CompactionThreshold: 8,
		L0StopWritesThreshold: math.MaxInt32,
		// A table that is missing or cut short stops only those who need it.
		DisableConsistencyCheck: true,
	}
	options.Experimental.CompactionScheduler = compactions
	// Chunks are compressed before they are written, which shrinks the WAL too.
	options.ApplyCompressionSettings(func() pebble.DBCompressionSettings { return pebble.DBCompressionNone })
	options.Experimental.EnableColumnarBlocks = func() bool { return true }
	options.Experimental.ValueSeparationPolicy = func() pebble.ValueSeparationPolicy {
		policy := pebble.ValueSeparationPolicy{
			Enabled:     true,
			MinimumSize: 256,
			// Logs are read in the order written, so rewriting blobs buys no locality.
			MaxBlobReferenceDepth: 1000,
			RewriteMinimumAge:     30 * time.Second,
			TargetGarbageRatio:    0.3,
		}
		if s.guard.badBlob.Load() {
			policy.TargetGarbageRatio = 1 // no rewrites, as Pebble would pick that blob again
		} else if s.ShortOfDisk() {
			policy.TargetGarbageRatio = 0.01
		}
		return policy
	}
	options.EnsureDefaults()
	return options
}

func (s *Store) pebbleEvents(compactions *pacer) *pebble.EventListener {
	var lastFailure atomic.Pointer[error]
	compacted := func(err error) {
		if err == nil || errors.Is(err, pebble.ErrCancelledCompaction) {
			return
		}
		if before := lastFailure.Swap(&err); isShortage(err) && (before == nil || !isShortage(*before)) {
			s.logger.Warn("compactions are waiting for disk space or file descriptors", zap.Error(err))
		}
		s.reportFileDamage(err)
		compactions.failure.Store(&err)
	}
	return &pebble.EventListener{
		ManifestCreated: func(pebble.ManifestCreateInfo) { s.guard.manifest.becomeCurrent() },
		CompactionEnd:   func(info pebble.CompactionInfo) { compacted(info.Err) },
		BlobFileRewriteBegin: func(info pebble.BlobFileRewriteInfo) {
			s.guard.rewriting.Store(new(info.Input.DiskFileNum.String() + blobSuffix))
		},
		BlobFileRewriteEnd: func(info pebble.BlobFileRewriteInfo) { compacted(info.Err) },
		BackgroundError: func(err error) {
			// Flushes do not fail, so any other is from the loader of table statistics,
			// which holds no lock and would try again at once.
			if last := lastFailure.Load(); last == nil || !errors.Is(err, *last) {
				s.reportFileDamage(err)
				compactions.sleepAfter(err)
			}
		},
		// Whoever was reading gets the error. Without this handler it ends the process.
		DataCorruption: func(pebble.DataCorruptionInfo) {},
	}
}

type pebbleLogger struct{ store *Store }

func (l pebbleLogger) Infof(format string, args ...any) {
	l.store.logger.Debug("pebble", zap.String("event", fmt.Sprintf(format, args...)))
}

func (l pebbleLogger) Errorf(format string, args ...any) {
	l.store.logger.Error("pebble", zap.String("event", fmt.Sprintf(format, args...)))
}

// Fatalf must not return. The guard keeps failed writes from Pebble, so what is
// left is its own broken invariants.
func (l pebbleLogger) Fatalf(format string, args ...any) {
	err := fmt.Errorf(format, args...)
	l.store.fail(err)
	panic(err)
}
