package store

import (
	"fmt"
	"slices"

	"github.com/sluicemq/sluice/internal/message"
)

// Record is a message and its place in a log. Its Body is nil until
// Reader.LoadBody.
type Record struct {
	message.Message
	Offset   uint64
	BodySize int
}

// Reader reads a log in order, passing over the offsets that are gone. It
// belongs to one goroutine at a time.
type Reader struct {
	log     *Log
	wake    func()
	waiting bool // Store.mu

	offset uint64 // of the next record, or below it
	chunk  *chunk // holds offset, or is nil
	heads  []byte // chunk's, from offset on
	bodyAt int    // where offset's body is among chunk's
	blocks blockReader

	ahead     []*chunk  // read from disk with chunk, and next in line
	readAhead int       // how many chunks the next trip to the disk may bring
	prefetch  *prefetch // of what follows ahead; may be nil

	peeked bool
	record Record
	after  []byte // the heads after record's

	checkLimits bool
	pausedBytes int64 // its share of Store.pausedBytes
}

// NewReader returns a reader positioned at offset. After Peek has found
// nothing, wake is called once when there is more; it must not block.
func (l *Log) NewReader(offset uint64, wake func()) *Reader {
	r := &Reader{log: l, offset: offset, wake: wake}
	r.Refresh()
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.readers = append(l.readers, r)
	return r
}

// Close releases the reader's memory.
func (r *Reader) Close() {
	r.Rest()
	l := r.log
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	at := slices.Index(l.readers, r)
	l.readers = slices.Delete(l.readers, at, at+1)
}

// Refresh has the next Peek hold the log to its retention limits as they stand
// then. Later records are newer, so once is enough for a run of reads.
func (r *Reader) Refresh() { r.checkLimits = r.log.retention.Load() != nil }

// Peek returns the next record, or nil if there is none yet. The record is valid
// until the next call that moves the reader.
func (r *Reader) Peek() (*Record, error) {
	for {
		if head := r.log.Head(); r.offset < head {
			r.MoveTo(head)
		}
		switch {
		case !r.peeked:
			// An error below the head is only a message removed while it was read.
			if err := r.read(); err != nil && r.offset >= r.log.Head() {
				return nil, r.Damaged(err)
			} else if err == nil && !r.peeked {
				return nil, nil
			}
		case r.checkLimits:
			r.checkLimits = false
			r.log.retainIfOutside(r.chunk)
		default:
			return &r.record, nil
		}
	}
}

// Pause ends a run of reads, and reports whether the reader still holds memory.
func (r *Reader) Pause() bool {
	r.record.Body = nil
	held := int64(cap(r.blocks.buffer))
	if r.chunk != nil {
		held += r.chunk.memoryBytes()
	}
	for _, c := range r.ahead {
		held += c.memoryBytes()
	}
	if r.prefetch != nil {
		held += prefetchTrips * readAheadBytes
	}
	if held != r.pausedBytes && r.account(held) > r.log.store.sizes.buffer {
		r.Rest()
	}
	return r.pausedBytes > 0
}

// Rest lets go of all that the reader holds. It keeps its place.
func (r *Reader) Rest() {
	r.dropChunks()
	r.account(0)
}

func (r *Reader) account(held int64) (total int64) {
	total, r.pausedBytes = r.log.store.pausedBytes.Add(held-r.pausedBytes), held
	return total
}

// LoadBody gives the record that Peek returned its body. It reports false if
// the message has been removed meanwhile.
func (r *Reader) LoadBody() (bool, error) {
	c, record := r.chunk, &r.record
	var err error
	switch {
	case record.Body != nil:
	case c.sharedBody != nil:
		record.Body = c.sharedBody
	case c.bodyID != 0:
		record.Body, err = r.log.store.loadBody(bodyID{c.space(), c.bodyID}, record.BodySize)
	case c.packed:
		record.Body, err = r.blocks.body(c.bodies, r.bodyAt, record.BodySize)
	default:
		record.Body = c.bodies[r.bodyAt:][:record.BodySize]
	}
	if err != nil && r.offset >= r.log.Head() {
		return false, r.Damaged(err)
	}
	return err == nil, nil
}

// Damaged raises the store's alarm, and returns the error for the reader's user.
func (r *Reader) Damaged(cause error) error {
	return r.log.Damaged(fmt.Sprint("at offset ", r.offset), cause)
}

// Chunk describes the chunk of the record that Peek returned.
func (r *Reader) Chunk() *Extent { return &r.chunk.Extent }

// ArrivalMillis returns when the record that Peek returned arrived.
func (r *Reader) ArrivalMillis() uint64 { return r.chunk.timeMillis }

// WakeAfter has wake called once the log's end has passed end, however much the
// reader has yet to read.
func (r *Reader) WakeAfter(end uint64) {
	r.log.store.mu.Lock()
	passed := r.log.End() > end
	r.waiting = r.waiting || !passed
	r.log.store.mu.Unlock()
	if passed {
		r.wake()
	}
}

// Advance moves past the record that Peek returned.
func (r *Reader) Advance() {
	r.offset++
	r.heads, r.bodyAt, r.peeked = r.after, r.bodyAt+r.record.BodySize, false
	if r.offset == r.chunk.End() {
		r.leaveChunk()
	}
}

// MoveTo puts the reader at offset.
func (r *Reader) MoveTo(offset uint64) {
	switch {
	case offset == r.offset:
		return
	case r.chunk != nil && offset >= r.chunk.First && offset < r.chunk.End():
		from := r.offset
		if offset < from {
			from, r.heads, r.bodyAt = r.chunk.First, r.chunk.heads, 0
		}
		r.skip(offset - from)
	case offset < r.offset:
		r.dropChunks()
	default:
		if r.leaveChunk(); offset > r.offset+maxChunkMessages {
			r.readAhead = 0
		}
	}
	r.offset, r.peeked = offset, false
}

// skip leaves heads empty at a bad one, which the next read then reports.
func (r *Reader) skip(records uint64) {
	for range records {
		var bodySize int
		r.heads, bodySize, _ = cutHead(r.heads, &r.record.Message)
		r.bodyAt += bodySize
	}
}

// read sets peeked if there is a record.
func (r *Reader) read() (err error) {
	if r.chunk == nil {
		if err := r.enterChunk(); err != nil || r.chunk == nil {
			return err
		}
	}
	r.after, r.record.BodySize, err = cutHead(r.heads, &r.record.Message)
	r.record.Offset, r.record.Body, r.peeked = r.offset, nil, err == nil
	return err
}

// enterChunk leaves r.chunk nil if there is nothing to read.
func (r *Reader) enterChunk() error {
	r.offset = r.log.PastGap(r.offset)
	for len(r.ahead) > 0 && r.ahead[0].End() <= r.offset {
		r.takeAhead().release()
	}
	if len(r.ahead) == 0 {
		if err := r.fetch(); err != nil || len(r.ahead) == 0 {
			return err
		}
	}
	if r.log.kind == StreamLog && r.ahead[0].First > r.offset {
		return errMissingChunk
	}
	r.chunk = r.takeAhead()
	r.offset, r.heads, r.bodyAt = max(r.offset, r.chunk.First), r.chunk.heads, 0
	r.skip(r.offset - r.chunk.First)
	return nil
}

func (r *Reader) takeAhead() *chunk {
	c := r.ahead[0]
	r.ahead = slices.Delete(r.ahead, 0, 1)
	return c
}

func (r *Reader) leaveChunk() {
	if r.chunk != nil {
		r.chunk.release()
		r.blocks.reset()
		r.chunk, r.heads, r.after, r.record, r.peeked = nil, nil, nil, Record{}, false
	}
}

func (r *Reader) dropChunks() {
	r.stopPrefetch()
	r.leaveChunk()
	for _, c := range r.ahead {
		c.release()
	}
	r.ahead, r.readAhead = emptied(r.ahead), 0
}
