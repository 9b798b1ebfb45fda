package store

import (
	"context"
	"maps"
	"math"
	"slices"
	"sync"
	"time"
)

// retainInterval is how often limits are applied to streams that nobody is
// reading. A reader applies them itself, so it never sees a message outside.
const retainInterval = 250 * time.Millisecond

// Limits says which of a stream's messages are kept: the newest that are within
// all three.
type Limits struct {
	Messages  uint64
	BodyBytes uint64
	Age       time.Duration
}

// Unlimited returns limits that keep everything.
func Unlimited() Limits { return Limits{math.MaxUint64, math.MaxUint64, math.MaxInt64} }

type retention struct {
	limits Limits

	mu           sync.Mutex // held while the log is searched, and taken before Store.mu
	checkedEnd   uint64     // the log's end when the limits were last applied
	oldestMillis uint64     // no kept message arrived before it
	retryAt      time.Time  // after a search has failed
}

// cutoff is where a stream's limits fall at one moment. What is below any of
// the three goes.
type cutoff struct{ offset, bodyBytes, timeMillis uint64 }

// SetLimits may be called at any time, by one goroutine at a time. Once it returns,
// the old limits drop nothing more.
func (l *Log) SetLimits(limits Limits) {
	if old := l.retention.Load(); old != nil {
		old.mu.Lock()
		defer old.mu.Unlock()
	}
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if limits == Unlimited() || l.dropped {
		l.retention.Store(nil)
		delete(s.limited, l)
		return
	}
	l.retention.Store(&retention{limits: limits})
	s.limited[l] = struct{}{}
}

func (l *Log) cutoff(limits *Limits) (end uint64, below cutoff) {
	readable := l.Readable()
	end, bodyBytes := readable.Messages, readable.BodyBytes
	return end, cutoff{
		offset:     l.Back(end, limits.Messages),
		bodyBytes:  bodyBytes - min(bodyBytes, limits.BodyBytes),
		timeMillis: uint64(max(0, time.Now().Add(-limits.Age).UnixMilli())),
	}
}

func (l *Log) retainIfOutside(c *chunk) {
	state := l.retention.Load()
	if state == nil {
		return
	}
	if _, below := l.cutoff(&state.limits); c.First < below.offset || c.bodyBytesBefore < below.bodyBytes || c.timeMillis < below.timeMillis {
		l.Retain()
	}
}

// Retain moves a stream's head to the oldest message within its limits. If
// damage is in the way it raises the alarm, and the stream keeps more than that.
func (l *Log) Retain() {
	state := l.retention.Load()
	if state == nil {
		return
	}
	state.mu.Lock()
	defer state.mu.Unlock()
	if l.retention.Load() != state {
		return
	}
	end, below := l.cutoff(&state.limits)
	if l.Head() >= end || (end == state.checkedEnd && state.oldestMillis >= below.timeMillis) || time.Now().Before(state.retryAt) {
		return
	}
	r := l.newProbe()
	defer r.dropChunks()
	head, err := r.firstWithinBytes(max(l.Head(), below.offset), end, below.bodyBytes)
	oldest := state.oldestMillis
	if err == nil && oldest < below.timeMillis {
		oldest = below.timeMillis
		head, err = r.search(head, end, func(c *chunk) bool {
			if c.timeMillis >= below.timeMillis {
				oldest = c.timeMillis // bisection ends on the earliest of these
			}
			return c.timeMillis >= below.timeMillis
		})
	}
	if err != nil {
		state.retryAt = time.Now().Add(pauseAfter(err))
		return
	}
	state.checkedEnd, state.oldestMillis = end, oldest
	l.trim(head)
}

// firstWithinBytes returns the first offset from low on that has at least so
// many body bytes before it in the log.
func (r *Reader) firstWithinBytes(low, high, bodyBytes uint64) (uint64, error) {
	if bodyBytes == 0 {
		return low, nil
	}
	offset, err := r.search(low, high, func(c *chunk) bool {
		return c.bodyBytesBefore+uint64(c.BodyBytes) >= bodyBytes
	})
	for r.MoveTo(offset); err == nil && r.offset < high; r.Advance() {
		var record *Record
		if record, err = r.Peek(); record == nil || r.chunk.bodyBytesBefore+uint64(r.bodyAt) >= bodyBytes {
			break
		}
	}
	return min(r.offset, high), err
}

// trim need not be synced: after a crash the limits give the same head again.
func (l *Log) trim(head uint64) {
	s := l.store
	s.mu.Lock()
	defer s.mu.Unlock()
	if head > l.state.head {
		l.cut(l.state.head, head)
		l.setHead(head)
		s.change(l)
		s.commitLazily()
	}
}

func (s *Store) retainAll(context.Context) error {
	s.mu.Lock()
	logs := slices.Collect(maps.Keys(s.limited))
	s.mu.Unlock()
	for _, l := range logs {
		l.Retain()
	}
	return nil
}
