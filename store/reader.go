package store

import (
	"fmt"
	"slices"

	"github.com/sluicemq/sluice/internal/message"
)

// Record is a message and its place in a log.
type Record struct {
	message.Message
	Offset uint64
}

// Reader reads a log in order, passing over the offsets that are gone. It
// belongs to one goroutine at a time.
type Reader struct {
	log     *Log
	wake    func()
	waiting bool // Store.mu

	offset uint64   // of the next record, or below it
	chunk  *chunk   // holds offset, or is nil
	rest   []byte   // chunk's records from offset on
	ahead  []*chunk // read from disk with chunk, and next in line

	peeked bool
	record Record
	after  []byte // chunk's records after record
}

// NewReader returns a reader positioned at offset. After Peek has found
// nothing, wake is called once when there is more; it must not block.
func (l *Log) NewReader(offset uint64, wake func()) *Reader {
	r := &Reader{log: l, offset: offset, wake: wake}
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	l.readers = append(l.readers, r)
	return r
}

// Close releases the reader's memory.
func (r *Reader) Close() {
	r.dropChunks()
	l := r.log
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	at := slices.Index(l.readers, r)
	l.readers = slices.Delete(l.readers, at, at+1)
}

// Peek returns the next record, or nil if there is none yet. The record is valid
// until the next call that moves the reader.
func (r *Reader) Peek() (*Record, error) {
	for {
		if head := r.log.Head(); r.offset < head {
			r.MoveTo(head)
		}
		if r.peeked {
			return &r.record, nil
		}
		found, err := r.read()
		if err != nil && r.offset < r.log.Head() {
			continue // it was purged while being read
		}
		if err != nil {
			err = fmt.Errorf("log %d cannot be read at offset %d: %w", r.log.id, r.offset, err)
			r.log.store.reportDamage(err)
			return nil, err
		}
		if !found {
			return nil, nil
		}
		r.peeked = true
	}
}

// Chunk describes the chunk of the record that Peek returned.
func (r *Reader) Chunk() *Extent { return &r.chunk.Extent }

// Advance moves past the record that Peek returned.
func (r *Reader) Advance() {
	r.offset++
	r.rest, r.peeked = r.after, false
	if r.offset == r.chunk.End() {
		r.leaveChunk()
	}
}

// Offset returns the reader's position.
func (r *Reader) Offset() uint64 { return r.offset }

// MoveTo puts the reader at offset.
func (r *Reader) MoveTo(offset uint64) {
	switch {
	case offset == r.offset:
		return
	case r.chunk != nil && offset >= r.chunk.First && offset < r.chunk.End():
		from := r.offset
		if offset < from {
			from, r.rest = r.chunk.First, r.chunk.records
		}
		r.skip(offset - from)
	case offset < r.offset:
		r.dropChunks()
	default:
		r.leaveChunk()
	}
	r.offset, r.peeked = offset, false
}

// skip leaves rest empty at a bad record, which the next read then reports.
func (r *Reader) skip(records uint64) {
	for range records {
		r.rest, _, _ = cutRecord(r.rest, &r.record.Message, true)
	}
}

func (r *Reader) read() (found bool, err error) {
	if err := r.enterChunk(); err != nil || r.chunk == nil {
		return false, err
	}
	c := r.chunk
	var bodySize uint64
	if r.after, bodySize, err = cutRecord(r.rest, &r.record.Message, c.bodyID == 0); err != nil {
		return false, err
	}
	r.record.Offset = r.offset
	if c.sharedBody != nil {
		r.record.Body = c.sharedBody
	} else if c.bodyID != 0 {
		r.record.Body, err = r.log.store.readBody(bodyID{c.space(), c.bodyID}, bodySize)
		c.sizeBytes = len(c.records) + int(bodySize)
	}
	return err == nil, err
}

// enterChunk leaves r.chunk nil if there is nothing to read.
func (r *Reader) enterChunk() error {
	if r.chunk != nil {
		return nil
	}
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
	r.offset, r.rest = max(r.offset, r.chunk.First), r.chunk.records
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
		r.chunk, r.rest, r.after, r.record = nil, nil, nil, Record{}
	}
}

func (r *Reader) dropChunks() {
	r.leaveChunk()
	for _, c := range r.ahead {
		c.release()
	}
	r.ahead = emptied(r.ahead)
}
