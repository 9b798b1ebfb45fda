package store

import (
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// pauseAfter is how long failed upkeep waits. Room may soon come back, and damage stays.
func pauseAfter(failure error) time.Duration {
	if isShortage(failure) {
		return time.Second
	}
	return 10 * time.Second
}

// pacer is a pebble.CompactionScheduler that runs one compaction at a time, and
// pauses after one fails. Pebble by itself would try again at once, for ever.
type pacer struct {
	store   *Store
	db      pebble.DBForCompaction
	failure atomic.Pointer[error] // of the running compaction

	calling sync.RWMutex // read-held during a call into db
	closing chan struct{}

	mu    sync.Mutex
	busy  bool
	asked bool // a compaction has been refused for being second
}

// newPacer runs nothing until release, as pebble.Open would wait for it.
func newPacer(s *Store) *pacer { return &pacer{store: s, closing: make(chan struct{}), busy: true} }

func (p *pacer) Register(_ int, db pebble.DBForCompaction) { p.db = db }

func (p *pacer) Unregister() {
	p.calling.Lock()
	defer p.calling.Unlock()
	close(p.closing)
}

func (p *pacer) TrySchedule() (bool, pebble.CompactionGrantHandle) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.busy || p.store.stopped() {
		p.asked = true
		return false, nil
	}
	p.busy = true
	return true, p
}

func (p *pacer) Done() {
	if failure := p.failure.Swap(nil); failure != nil {
		time.AfterFunc(pauseAfter(*failure), p.release)
	} else {
		p.release()
	}
}

// release hands the turn to a waiting compaction, if there is one.
func (p *pacer) release() {
	for again := true; again && !p.passOn(); {
		p.mu.Lock()
		again, p.busy, p.asked = p.asked, p.asked, false
		p.mu.Unlock()
	}
}

func (p *pacer) passOn() bool {
	p.calling.RLock()
	defer p.calling.RUnlock()
	select {
	case <-p.closing:
		return false
	default:
		return !p.store.stopped() && p.db.Schedule(p)
	}
}

func (p *pacer) sleepAfter(failure error) {
	select {
	case <-time.After(pauseAfter(failure)):
	case <-p.closing:
	}
}

func (*pacer) UpdateGetAllowedWithoutPermission()                {}
func (*pacer) Started()                                          {}
func (*pacer) MeasureCPU(pebble.CompactionGoroutineKind)         {}
func (*pacer) CumulativeStats(pebble.CompactionGrantHandleStats) {}
