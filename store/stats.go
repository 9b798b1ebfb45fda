package store

import (
	"slices"
	"time"
)

// Stats is what the store has done since it started, and the state of its disk.
type Stats struct {
	Commits      uint64 // synced ones
	Messages     uint64 // in those, counted once for each queue or stream
	Spilled      uint64 // transient messages that went to disk
	WrittenBytes uint64 // of both kinds, before compression

	SyncSeconds     Histogram // from handing a commit to Pebble until it is synced
	MessagesPerSync Histogram // of the commits that hold any

	BacklogBytes   int64 // accepted, and waiting for the disk
	TransientBytes int64 // of messages that are only in memory
	DiskBytes      uint64
	// FreeBytes and TotalBytes are 0 on a filesystem that does not tell, such as one in memory.
	FreeBytes, TotalBytes uint64
	FreeLimitBytes        int64

	ShortOfDisk bool
	Damaged     int // how many queues, streams and files were found to be
	Failed      bool
}

// Histogram counts observations as Prometheus does.
type Histogram struct {
	Count   uint64
	Sum     float64
	Buckets map[float64]uint64 // how many were at most each bound
}

const histogramBuckets = 14

type bounds [histogramBuckets]float64

var (
	syncSecondsBounds = bounds{.0001, .00025, .0005, .001, .0025, .005, .01, .025, .05, .1, .25, .5, 1, 5}
	messagesBounds    = bounds{1, 2, 5, 10, 25, 50, 100, 250, 500, 1000, 2500, 5000, 10_000, 50_000}
)

type tally struct {
	sum    float64
	counts [histogramBuckets + 1]uint64 // the last is past every bound
}

func (t *tally) observe(b *bounds, value float64) {
	bucket, _ := slices.BinarySearch(b[:], value)
	t.counts[bucket]++
	t.sum += value
}

func (t *tally) histogram(b *bounds) Histogram {
	h := Histogram{Sum: t.sum, Buckets: make(map[float64]uint64, len(b))}
	for i, bound := range b {
		h.Count += t.counts[i]
		h.Buckets[bound] = h.Count
	}
	h.Count += t.counts[len(b)]
	return h
}

// commitCounts is added to once for each commit, under Store.mu.
type commitCounts struct {
	spilled, bytes        uint64
	syncSeconds, messages tally
}

func (n *commitCounts) add(c *commit) {
	var durable uint64
	for _, written := range c.chunks {
		if n.bytes += uint64(written.sizeBytes()); written.Durable {
			durable += written.End() - written.First
		} else {
			n.spilled += written.End() - written.First
		}
	}
	if c.durable {
		n.syncSeconds.observe(&syncSecondsBounds, time.Since(c.pending.since).Seconds())
	}
	if durable > 0 {
		n.messages.observe(&messagesBounds, float64(durable))
	}
}

// Stats may be called between Start and Close.
func (s *Store) Stats() Stats {
	s.mu.Lock()
	counts, transientBytes := s.counts, s.transient.bytes
	s.mu.Unlock()
	stats := Stats{
		Spilled: counts.spilled, WrittenBytes: counts.bytes,
		SyncSeconds: counts.syncSeconds.histogram(&syncSecondsBounds), MessagesPerSync: counts.messages.histogram(&messagesBounds),
		BacklogBytes: s.backlogBytes.Load(), TransientBytes: transientBytes, FreeLimitBytes: s.disk.limit,
		ShortOfDisk: s.ShortOfDisk(), Damaged: s.alarms.count(), Failed: s.stopped(),
	}
	stats.Commits, stats.Messages = stats.SyncSeconds.Count, uint64(stats.MessagesPerSync.Sum)
	// After a panic Pebble may still hold its locks.
	if !stats.Failed {
		// Pebble takes the log that it is writing at the size it had when it was opened.
		m := s.db.Metrics()
		stats.DiskBytes = m.DiskSpaceUsage() + m.WAL.Size - min(m.WAL.Size, m.WAL.PhysicalSize)
	}
	if usage, err := s.disk.fs.GetDiskUsage(s.disk.path); err == nil {
		stats.FreeBytes, stats.TotalBytes = usage.AvailBytes, usage.TotalBytes
	}
	return stats
}

func (a *alarms) count() int {
	a.mu.Lock()
	defer a.mu.Unlock()
	return len(a.bySubject)
}
