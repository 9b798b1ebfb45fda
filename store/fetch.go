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
	readAheadBytes  = 128 << 10
	readAheadChunks = 128
)

var errMissingChunk = errors.New("its chunk is missing")

// fetch fills r.ahead, which is empty, with the next chunks. If there are none
// yet it arranges for the reader to be woken.
func (r *Reader) fetch() error {
	for {
		diskEnd, spilled := r.fetchResident()
		if diskEnd <= r.offset {
			return nil
		}
		if err := r.fetchStored(diskEnd, spilled); err != nil || len(r.ahead) > 0 {
			return err
		}
		if r.log.kind == StreamLog {
			return errMissingChunk
		}
		r.offset = diskEnd
	}
}

// fetchResident takes the chunk at r.offset if it is in memory. If not, it
// returns the offset up to which every chunk that exists is on disk: a chunk
// leaves memory only once it has been written.
func (r *Reader) fetchResident() (diskEnd uint64, spilled bool) {
	l := r.log
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	diskEnd = l.End()
	if l.dropped || r.offset >= diskEnd {
		r.waiting = r.wake != nil
		return 0, false
	}
	c, diskEnd := l.resident.find(r.offset, diskEnd)
	if c != nil {
		r.ahead = append(r.ahead, c.retain())
	}
	return diskEnd, l.spilled
}

// fetchStored merges the durable and the spilled chunks before end. Each scan
// shortens end to where it stopped, so that neither runs past the other.
func (r *Reader) fetchStored(end uint64, spilled bool) (err error) {
	r.readAhead = min(max(1, 2*r.readAhead), readAheadChunks)
	if r.log.kind != TransientLog {
		end, err = r.scanChunks(durableSpace, end)
	}
	if spilled && err == nil {
		end, err = r.scanChunks(spillSpace, end)
		slices.SortFunc(r.ahead, func(a, b *chunk) int { return cmp.Compare(a.First, b.First) })
	}
	for n := len(r.ahead); n > 0 && (err != nil || r.ahead[n-1].First >= end); n-- {
		r.ahead[n-1].release()
		r.ahead = slices.Delete(r.ahead, n-1, n)
	}
	return err
}

// scanChunks returns the offset up to which it has read all there is. It stops
// short of a damaged chunk, which is an error only when it is the next one.
func (r *Reader) scanChunks(in space, end uint64) (reached uint64, err error) {
	l, bytes, chunks, more := r.log, 0, 0, true
	err = l.store.scan(numberedRange(in, chunkKind, l.id, r.offset, end), func(it *pebble.Iterator) (bool, error) {
		value, err := it.ValueAndErr()
		if err != nil {
			return false, err
		}
		c := newChunk(l)
		c.Durable = in == durableSpace
		if err := c.decodeValue(keyNumber(it.Key()), value); err != nil {
			c.release()
			return false, err
		}
		r.ahead = append(r.ahead, c)
		reached, bytes, chunks = c.End(), bytes+len(c.heads)+len(c.bodies), chunks+1
		more = bytes < readAheadBytes && chunks < r.readAhead
		return more, nil
	})
	if chunks > 0 && (err != nil || !more) {
		return reached, nil
	}
	return end, err
}
