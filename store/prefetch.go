package store

// prefetchTrips is how many finished trips may wait for their reader.
const prefetchTrips = 3

// prefetch makes a reader's next trips to the disk in the background, while the
// reader works through a backlog.
type prefetch struct {
	next  uint64    // where the next trip in trips starts; the reader only
	trips chan trip // closed after the last
	stop  chan struct{}
}

// startPrefetch carries on from a trip up to end, if the reader has been going
// straight on and there is memory to spare.
func (r *Reader) startPrefetch(last trip, end uint64) {
	if last.err != nil || last.end >= end || r.readAhead < readAheadChunks || r.log.store.pausedBytes.Load() > r.log.store.sizes.buffer/2 {
		return
	}
	r.prefetch = &prefetch{next: last.end, trips: make(chan trip, prefetchTrips-1), stop: make(chan struct{})}
	go r.prefetch.run(last, end)
}

func (p *prefetch) run(t trip, end uint64) {
	defer close(p.trips)
	for t.err == nil && t.end < end {
		select {
		case <-p.stop:
			return
		default:
		}
		t.from, t.end, t.chunks = t.end, end, nil
		t.run()
		p.trips <- t
	}
}

// takePrefetched reports false, and ends the prefetch, if it has nothing for the
// reader's offset.
func (r *Reader) takePrefetched() (t trip, found bool) {
	if p := r.prefetch; p != nil && p.next == r.offset {
		t, found = <-p.trips
		p.next = t.end
	}
	if !found {
		r.stopPrefetch()
	}
	return t, found
}

func (r *Reader) stopPrefetch() {
	if r.prefetch == nil {
		return
	}
	close(r.prefetch.stop)
	for t := range r.prefetch.trips {
		t.dropFrom(0)
	}
	r.prefetch = nil
}
