package store

import "time"

// OffsetAt returns the offset of the first message of a stream to arrive at or
// after the given time, or the end.
func (l *Log) OffsetAt(when time.Time) (uint64, error) {
	r := l.newProbe()
	defer r.dropChunks()
	return r.search(l.Head(), l.End(), func(c *chunk) bool { return !time.UnixMilli(int64(c.timeMillis)).Before(when) })
}

// ArrivalMillis returns when the first message of a stream from offset on arrived,
// or 0 if there is none that can be read.
func (l *Log) ArrivalMillis(offset uint64) uint64 {
	if offset >= l.End() {
		return 0
	}
	r := l.newProbe()
	defer r.dropChunks()
	r.MoveTo(offset)
	if record, _ := r.Peek(); record == nil {
		return 0
	}
	return r.ArrivalMillis()
}

// BodyBytesBefore returns where a message of a stream starts in the sum of all its
// bodies, or false if it cannot be read.
func (l *Log) BodyBytesBefore(offset uint64) (uint64, bool) {
	r := l.newProbe()
	defer r.dropChunks()
	r.MoveTo(offset)
	if record, _ := r.Peek(); record == nil {
		return 0, false
	}
	return r.chunk.bodyBytesBefore + uint64(r.bodyAt), true
}

// newProbe returns a reader that retention does not apply to, and that does not
// make the log keep chunks in memory.
func (l *Log) newProbe() *Reader { return &Reader{log: l} }

// search finds, by bisection, the first chunk of a stream between low and high
// that is late enough. It returns that chunk's first offset in the range, or
// high. It tries low first, as retention's answer is most often there.
func (r *Reader) search(low, high uint64, lateEnough func(*chunk) bool) (uint64, error) {
	for probe := low; low < high; probe = low + (high-low)/2 {
		// A gap goes with the chunk after it.
		gap := r.log.gapAt(probe)
		if gap.end >= high {
			high = max(gap.first, low)
			continue
		}
		r.MoveTo(gap.end)
		record, err := r.Peek()
		switch {
		case err != nil || record == nil:
			return high, err
		case record.Offset > gap.end: // the head has moved meanwhile
			low = min(record.Offset, high)
		case lateEnough(r.chunk):
			high = max(min(r.chunk.First, gap.first), low)
		default:
			low = min(r.chunk.End(), high)
		}
	}
	return low, nil
}
