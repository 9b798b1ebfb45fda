package store

import (
	"cmp"
	"errors"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// One trip to the disk stops at either limit. It brings one chunk after a jump,
// and twice as many each time that the reader goes straight on.
const (
	readAheadBytes  = 256 << 10
	readAheadChunks = 128
)

var errMissingChunk = errors.New("its chunk is missing")

// trip reads stored chunks from an offset on.
type trip struct {
	log       *Log
	from, end uint64 // every chunk that exists between them is on disk
	spilled   bool
	maxChunks int

	chunks []*chunk
	err    error
}

// fetch fills r.ahead, which is empty, with the next chunks. If there are none
// yet it arranges for the reader to be woken.
func (r *Reader) fetch() error {
	for {
		t, prefetched := r.takePrefetched()
		if !prefetched {
			var resident *chunk
			if resident, t = r.log.locate(r.offset, r); resident != nil {
				r.ahead = append(r.ahead, resident)
			}
			end := t.end
			if end <= r.offset {
				return nil
			}
			r.readAhead = min(max(1, 2*r.readAhead), readAheadChunks)
			t.maxChunks, t.chunks = r.readAhead, r.ahead
			t.run()
			r.startPrefetch(t, end)
		}
		if r.ahead = t.chunks; t.err != nil || len(r.ahead) > 0 {
			return t.err
		}
		if r.log.kind == StreamLog {
			return errMissingChunk
		}
		r.offset = t.end
	}
}

// locate returns the chunk at offset if it is in memory, and otherwise the trip
// that finds it: a chunk leaves memory only once it has been written. If nothing
// there is readable yet, the trip is empty and r will be woken.
func (l *Log) locate(offset uint64, r *Reader) (*chunk, trip) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	if l.dropped || offset >= l.End() {
		r.waiting = r.wake != nil
		return nil, trip{}
	}
	c, end := l.resident.find(offset, l.End())
	if c != nil {
		return c.retain(), trip{}
	}
	return nil, trip{log: l, from: offset, end: end, spilled: l.spilled}
}

// run merges the durable and the spilled chunks. Each scan shortens t.end to
// where it stopped, so that neither runs past the other.
func (t *trip) run() {
	if t.log.kind != TransientLog {
		t.scan(durableSpace)
	}
	if t.spilled && t.err == nil {
		t.scan(spillSpace)
		slices.SortFunc(t.chunks, func(a, b *chunk) int { return cmp.Compare(a.First, b.First) })
	}
	if t.err != nil {
		t.end = 0
	}
	t.dropFrom(t.end)
}

func (t *trip) dropFrom(offset uint64) {
	for n := len(t.chunks); n > 0 && t.chunks[n-1].First >= offset; n-- {
		t.chunks[n-1].release()
		t.chunks = slices.Delete(t.chunks, n-1, n)
	}
}

// scan stops short of a damaged chunk, which is an error only when it is the next.
func (t *trip) scan(in space) {
	var reached uint64
	bytes, chunks, more := 0, 0, true
	t.err = t.log.store.scan(numberedRange(in, chunkKind, t.log.id, t.from, t.end), func(it *pebble.Iterator) (bool, error) {
		value, err := it.ValueAndErr()
		if err != nil {
			return false, err
		}
		c := newChunk(t.log)
		c.Durable = in == durableSpace
		if err := c.decodeValue(keyNumber(it.Key()), value); err != nil {
			c.release()
			return false, err
		}
		t.chunks = append(t.chunks, c)
		reached, bytes, chunks = c.End(), bytes+len(c.heads)+len(c.bodies), chunks+1
		more = bytes < readAheadBytes && chunks < t.maxChunks
		return more, nil
	})
	if chunks > 0 && (t.err != nil || !more) {
		t.end, t.err = reached, nil
	}
}
