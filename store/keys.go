package store

import (
	"bytes"
	"encoding/binary"
	"fmt"
	"math/bits"
)

// Format versions 1 and 2. A key is a space octet, a kind octet, and then numbers of
// 64 bits, big-endian. Values in braces are records: such numbers too, in order.
//
//	m c                 {commit number, the durable one before, next id, dead bytes,
//	                    the first offset of a new stream}
//	m d NAME            a definition, opaque to the store
//	m g LOG LAST        {first offset}: a gap in a stream; see gap.go
//	m k LOG K SIZE NAME {cursor, skipped, delivered mark}: a bookmark in a stream;
//	                    K and SIZE are octets; K is a BookmarkKind
//	  ... and PAGE      {8 words}: which of 512 offsets are unsettled in a group
//	  ... and OFFSET n  {returns, due time}: the note on a requeued message
//	m l LOG 0           {head, end, live, live bytes, delivered mark, body bytes,
//	                    disk bytes, time, expiring, gaps}
//	m p LOG LAST        {8 words}: which messages of a chunk are settled
//	S c LOG LAST        a chunk, keyed by its last offset; see chunk.go
//	S r LOG LAST        {body id}, if that chunk's message has a shared body
//	S b BODY 0          {references, pieces}
//	S b BODY 1..pieces  a piece of the body, as one section; see pack.go
//	S t LINE DUE ID     a delayed message: its head, as in a chunk, and its body
//
// S is d for durable messages and s for spilled transient ones. Logs and bodies
// draw their ids from one counter, so a queue declared again starts empty.
//
// A crash can leave two things behind, and start-up deletes both: everything in
// space s, and the pieces of bodies whose commit never happened, which are those
// from the next id on.
type (
	space byte
	kind  byte
)

const (
	metaSpace    space = 'm'
	durableSpace space = 'd'
	spillSpace   space = 's'

	commitKind     kind = 'c'
	definitionKind kind = 'd'
	gapKind        kind = 'g'
	bookmarkKind   kind = 'k'
	logKind        kind = 'l'
	pageKind       kind = 'p'

	chunkKind     kind = 'c'
	referenceKind kind = 'r'
	timelineKind  kind = 't'
	bodyKind      kind = 'b'

	numberedKeyBytes = 18
)

var commitKey = []byte{byte(metaSpace), byte(commitKind)}

func definitionKey(name []byte) []byte {
	return append([]byte{byte(metaSpace), byte(definitionKind)}, name...)
}

func bookmarkPrefix(log uint64) []byte {
	return binary.BigEndian.AppendUint64([]byte{byte(metaSpace), byte(bookmarkKind)}, log)
}

func numberedKey(s space, k kind, id, number uint64) []byte {
	key := make([]byte, numberedKeyBytes)
	key[0], key[1] = byte(s), byte(k)
	binary.BigEndian.PutUint64(key[2:], id)
	binary.BigEndian.PutUint64(key[10:], number)
	return key
}

func numberedPrefix(s space, k kind, id uint64) []byte {
	return numberedKey(s, k, id, 0)[:numberedKeyBytes-8]
}

// keyID returns the first number of a numberedKey.
func keyID(key []byte) uint64 { return binary.BigEndian.Uint64(key[2:]) }

// keyNumber returns the last number of a numberedKey.
func keyNumber(key []byte) uint64 { return binary.BigEndian.Uint64(key[10:]) }

// keyRange is the keys from start up to, and not including, end.
type keyRange struct{ start, end []byte }

// prefixRange expects a prefix that starts with a space.
func prefixRange(prefix []byte) keyRange {
	end := bytes.Clone(prefix)
	for end[len(end)-1] == 0xFF {
		end = end[:len(end)-1]
	}
	end[len(end)-1]++
	return keyRange{prefix, end}
}

func numberedRange(s space, k kind, id, from, to uint64) keyRange {
	return keyRange{numberedKey(s, k, id, from), numberedKey(s, k, id, to)}
}

// record lists the fields of a stored value.
type record []*uint64

func (r record) append(dst []byte) []byte {
	for _, field := range r {
		dst = binary.BigEndian.AppendUint64(dst, *field)
	}
	return dst
}

func (r record) decode(value []byte) error {
	if len(value) != 8*len(r) {
		return fmt.Errorf("damaged: a record of %d bytes should have %d", len(value), 8*len(r))
	}
	for i, field := range r {
		*field = binary.BigEndian.Uint64(value[8*i:])
	}
	return nil
}

type commitRecord struct{ number, previous, nextID, deadBytes, firstOffset uint64 }

func (c *commitRecord) fields() record {
	return record{&c.number, &c.previous, &c.nextID, &c.deadBytes, &c.firstOffset}
}

type logRecord struct {
	head          uint64 // no message before it is left
	end           uint64 // the offset of the next message
	live          uint64 // durable messages that are not settled
	liveBytes     uint64 // in the bodies of the chunks that hold those
	deliveredMark uint64 // no durable message from it on has been delivered
	bodyBytes     uint64 // in all bodies ever appended
	diskBytes     uint64 // roughly what deleting the log would free
	timeMillis    uint64 // of the newest message; never goes back
	expiring      uint64 // 1 once a message has had the expiration property
	gaps          uint64 // how many a salvage has left in it
}

func (l *logRecord) fields() record {
	return record{&l.head, &l.end, &l.live, &l.liveBytes, &l.deliveredMark, &l.bodyBytes, &l.diskBytes, &l.timeMillis, &l.expiring, &l.gaps}
}

type bodyRecord struct{ references, pieces uint64 }

func (b *bodyRecord) fields() record { return record{&b.references, &b.pieces} }

// Page has a bit for each of a run of offsets, lowest bit first.
type Page [maxChunkMessages / 64]uint64

// Has reports whether bit i is set.
func (p *Page) Has(i uint64) bool { return p[i/64]&(1<<(i%64)) != 0 }

// Flip changes bit i.
func (p *Page) Flip(i uint64) { p[i/64] ^= 1 << (i % 64) }

// Count returns how many bits are set.
func (p *Page) Count() (n int) {
	for _, word := range p {
		n += bits.OnesCount64(word)
	}
	return n
}

func (p *Page) fields() record {
	return record{&p[0], &p[1], &p[2], &p[3], &p[4], &p[5], &p[6], &p[7]}
}
