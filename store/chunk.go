package store

import (
	"encoding/binary"
	"errors"
	"sync"
	"sync/atomic"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/sluicemq/sluice/internal/message"
)

// A chunk is a run of one log's messages, all durable or all transient, and the
// unit of writing, reading and deleting. Its stored value is
//
//	count | time in ms | body bytes before it in the log | body id | heads | block...
//
// with the four numbers as uvarints, and the rest as sections; see pack.go. The
// heads are, for each message,
//
//	exchange size u8 | key size u8 | properties size × 2 + dead-lettered, uvarint |
//	body size uvarint | exchange | routing key | properties
//
// and the blocks are the bodies end to end, cut between two of them. So a reader
// unpacks only the bodies that it wants, and a filter passes over most.
//
// A chunk with a body id holds one message, whose body is stored apart.
const (
	maxChunkBytes    = 64 << 10 // passed only by a chunk of one message
	maxChunkMessages = 512

	// A stream's block ends once it has both. Smaller ones would compress badly.
	minBlockBytes    = 8 << 10
	minBlockMessages = 32
	maxBlocks        = maxChunkBytes/minBlockBytes + 1
)

var errBadChunk = errors.New("a chunk does not decode")

// Extent describes a chunk without holding on to its messages.
type Extent struct {
	First     uint64
	Count     int
	Durable   bool
	BodyBytes int

	bodyID    uint64
	headBytes int
}

// End returns the offset after the chunk's last message.
func (e *Extent) End() uint64 { return e.First + uint64(e.Count) }

func (e *Extent) sizeBytes() int { return e.headBytes + e.BodyBytes }

func (e *Extent) space() space {
	if e.Durable {
		return durableSpace
	}
	return spillSpace
}

// chunk does not change once sealed, so whoever holds a reference may read it
// without a lock. The last reference returns it to the pool.
type chunk struct {
	Extent
	log             *Log
	timeMillis      uint64
	bodyBytesBefore uint64
	references      atomic.Int32

	heads      []byte
	bodies     []byte // as packed blocks if the chunk was read from disk
	packed     bool
	sharedBody []byte // nil if the chunk was read from disk

	blockEnds  [maxBlocks - 1]uint32 // in bodies, of each block but the last
	blocks     int                   // how many of those there are
	blockFirst int                   // the index of the last block's first message

	residency // Store.mu
}

var chunkPool = sync.Pool{New: func() any { return new(chunk) }}

func newChunk(log *Log) *chunk {
	c := chunkPool.Get().(*chunk)
	c.log = log
	c.references.Store(1)
	return c
}

func (c *chunk) retain() *chunk {
	c.references.Add(1)
	return c
}

func (c *chunk) release() {
	if c.references.Add(-1) == 0 {
		pool.Put(c.heads)
		pool.Put(c.bodies)
		*c = chunk{}
		chunkPool.Put(c)
	}
}

func (c *chunk) hasRoomFor(bytes int) bool {
	return c.Count < maxChunkMessages && len(c.heads)+len(c.bodies)+bytes <= maxChunkBytes && c.bodyID == 0
}

// growPooled makes room for more bytes through the pool, and for sizeHint in all.
func growPooled(buffer []byte, more, sizeHint int) []byte {
	grown := pool.Get(max(len(buffer)+more, sizeHint))[:len(buffer)]
	copy(grown, buffer)
	pool.Put(buffer)
	return grown
}

func (c *chunk) blockStart() int {
	if c.blocks == 0 {
		return 0
	}
	return int(c.blockEnds[c.blocks-1])
}

// endFullBlock starts a new block if the last has enough.
func (c *chunk) endFullBlock() {
	if c.Count-c.blockFirst >= minBlockMessages && len(c.bodies)-c.blockStart() >= minBlockBytes {
		c.blockEnds[c.blocks] = uint32(len(c.bodies))
		c.blocks, c.blockFirst = c.blocks+1, c.Count
	}
}

func (c *chunk) appendValue(dst []byte) []byte {
	for _, n := range [...]uint64{uint64(c.Count), c.timeMillis, c.bodyBytesBefore, c.bodyID} {
		dst = binary.AppendUvarint(dst, n)
	}
	dst = appendSection(dst, c.heads)
	start := uint32(0)
	for _, end := range c.blockEnds[:c.blocks] {
		dst, start = appendSection(dst, c.bodies[start:end]), end
	}
	if last := c.bodies[start:]; len(last) > 0 {
		dst = appendSection(dst, last)
	}
	return dst
}

// decodeValue fills in a new chunk from the value stored under offset last.
func (c *chunk) decodeValue(last uint64, value []byte) error {
	var count uint64
	for _, field := range [...]*uint64{&count, &c.timeMillis, &c.bodyBytesBefore, &c.bodyID} {
		var n int
		if *field, n = binary.Uvarint(value); n <= 0 {
			return errBadChunk
		}
		value = value[n:]
	}
	heads, blocks, err := cutSection(value)
	if err != nil || count == 0 || count > maxChunkMessages || count-1 > last {
		return errBadChunk
	}
	c.First, c.Count, c.headBytes = last-(count-1), int(count), heads.size
	c.heads, c.bodies, c.packed = pool.Get(heads.size), append(growPooled(nil, len(blocks), 0), blocks...), true
	if err := heads.unpack(c.heads); err != nil {
		return err
	}
	for len(blocks) > 0 {
		var block section
		if block, blocks, err = cutSection(blocks); err != nil {
			return err
		}
		c.BodyBytes += block.size
	}
	if c.bodyID != 0 {
		var m message.Message
		_, bodySize, _ := cutHead(c.heads, &m)
		c.BodyBytes += bodySize
	}
	return nil
}

func appendHead(dst []byte, m *message.Message) []byte {
	dst = append(dst, byte(len(m.Exchange)), byte(len(m.RoutingKey)))
	sizeAndFlag := uint64(len(m.Properties)) << 1
	if m.DeadLettered {
		sizeAndFlag++
	}
	dst = binary.AppendUvarint(dst, sizeAndFlag)
	dst = binary.AppendUvarint(dst, uint64(len(m.Body)))
	return append(append(append(dst, m.Exchange...), m.RoutingKey...), m.Properties...)
}

// cutHead points m, but for its body, at the head at the front of heads.
func cutHead(heads []byte, m *message.Message) (rest []byte, bodySize int, err error) {
	if len(heads) < 4 {
		return nil, 0, errBadChunk
	}
	exchangeSize, keySize := uint64(heads[0]), uint64(heads[1])
	propertiesSize, n := binary.Uvarint(heads[2:])
	m.DeadLettered, propertiesSize = propertiesSize&1 == 1, propertiesSize>>1
	if n <= 0 || propertiesSize > maxUnpackedBytes {
		return nil, 0, errBadChunk
	}
	rest = heads[2+n:]
	size, n := binary.Uvarint(rest)
	keyEnd := exchangeSize + keySize
	end := keyEnd + propertiesSize
	if n <= 0 || size > maxBodyBytes || end > uint64(len(rest)-n) {
		return nil, 0, errBadChunk
	}
	rest = rest[n:]
	m.Exchange, m.RoutingKey, m.Properties = rest[:exchangeSize], rest[exchangeSize:keyEnd], rest[keyEnd:end]
	return rest[end:], int(size), nil
}
