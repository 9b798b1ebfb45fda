package store

import (
	"context"
	"fmt"
	"time"

	"go.uber.org/zap"
)

const (
	syncNoteInterval  = time.Second
	reclaimInterval   = time.Second
	watchDiskInterval = 100 * time.Millisecond

	minReclaimBytes = 32 << 20
	// When space is short, this many times fewer dead bytes are worth reclaiming.
	lowDiskEagerness = 64
	// reclaimAtOnce stands for dead bytes that nobody counted.
	reclaimAtOnce = 1 << 50
)

func (s *Store) every(ctx context.Context, interval time.Duration, task func(context.Context) error) {
	ticker := time.NewTicker(interval)
	defer ticker.Stop()
	for failing := false; ; {
		select {
		case <-ctx.Done():
			return
		case <-s.failed:
			return
		case <-ticker.C:
			err := task(ctx)
			if err != nil && !failing && ctx.Err() == nil {
				s.logger.Error("storage upkeep failed, and will be tried again", zap.Error(s.explain(err)))
			}
			failing = err != nil
		}
	}
}

func (s *Store) syncNote(context.Context) error {
	s.guard.note.sync()
	return nil
}

// reclaim gives back the space of deleted messages. Pebble would not by itself:
// it does not count blob bytes when it picks compactions. Compacting rewrites
// tables and not blobs, so it pays once the dead bytes rival the tables. Each
// commit stores the count, so a restart carries on.
func (s *Store) reclaim(ctx context.Context) error {
	dead, eagerness := s.deadBytes.Load(), int64(1)
	if s.ShortOfDisk() {
		eagerness = lowDiskEagerness
	}
	if dead < minReclaimBytes/eagerness || dead < s.db.Metrics().Total().TablesSize/4/eagerness {
		// Pebble rewrites a partly dead blob once it is old enough, but looks only when
		// something happens. Closing a snapshot is the cheapest such thing.
		return s.db.NewSnapshot().Close()
	}
	if err := s.db.Compact(ctx, []byte{0x00}, []byte{0xFF}, false); err != nil {
		return fmt.Errorf("reclaim disk space: %w", err)
	}
	s.deadBytes.Add(-dead)
	return nil
}
