package store

import (
	"encoding/binary"
	"errors"
	"slices"
	"sync"
	"sync/atomic"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/minio/minlz"

	"github.com/sluicemq/sluice/internal/message"
)

// A chunk is a run of one log's messages, all durable or all transient, and the
// unit of writing, reading and deleting. Its stored value is
//
//	count | time in ms | body bytes before it in the log | body id | packed records
//
// with the four numbers as uvarints. Packed data is the octet 0 and the bytes,
// or the octet 1 and a MinLZ block. A record is
//
//	exchange size u8 | key size u8 | properties size uvarint | body size uvarint |
//	exchange | routing key | properties | body
//
// A chunk with a body id holds one record, whose body is stored apart.
const (
	maxChunkBytes    = 64 << 10 // passed only by a chunk of one record
	maxChunkMessages = 512

	packedPlain = 0
	packedMinLZ = 1

	minCompressBytes = 512
	// maxUnpackedBytes is above any chunk or body piece that Sluice writes.
	maxUnpackedBytes = 1 << 20
)

var errBadChunk = errors.New("a chunk does not decode")

// Extent describes a chunk without holding on to its messages.
type Extent struct {
	First   uint64
	Count   int
	Durable bool

	bodyID    uint64
	sizeBytes int // of the records and any shared body
}

// End returns the offset after the chunk's last message.
func (e *Extent) End() uint64 { return e.First + uint64(e.Count) }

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
	records         []byte
	sharedBody      []byte // nil in a chunk read from disk
	references      atomic.Int32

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
		pool.Put(c.records)
		*c = chunk{}
		chunkPool.Put(c)
	}
}

func (c *chunk) hasRoomFor(record []byte) bool {
	return c.Count < maxChunkMessages && len(c.records)+len(record) <= maxChunkBytes && c.bodyID == 0
}

func (c *chunk) add(record []byte, sizeHint int) {
	if size := len(c.records) + len(record); size > cap(c.records) {
		grown := pool.Get(max(size, sizeHint))[:len(c.records)]
		copy(grown, c.records)
		pool.Put(c.records)
		c.records = grown
	}
	c.records = append(c.records, record...)
	c.Count++
}

func (c *chunk) appendValue(dst []byte) []byte {
	for _, n := range [...]uint64{uint64(c.Count), c.timeMillis, c.bodyBytesBefore, c.bodyID} {
		dst = binary.AppendUvarint(dst, n)
	}
	return appendPacked(dst, c.records)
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
	size, err := unpackedSize(value)
	if err != nil || count == 0 || count > maxChunkMessages || count-1 > last {
		return errBadChunk
	}
	c.First, c.Count, c.sizeBytes = last-(count-1), int(count), size
	c.records = pool.Get(size)
	return unpack(c.records, value)
}

func appendPacked(dst, data []byte) []byte {
	if len(data) >= minCompressBytes {
		dst = slices.Grow(dst, 1+minlz.MaxEncodedLen(len(data)))
		packed := dst[:len(dst)+1]
		// Saving under an eighth is not worth decoding for.
		if block := minlz.TryEncode(packed[len(packed):], data, minlz.LevelFastest); block != nil && len(block) < len(data)-len(data)/8 {
			packed[len(dst)] = packedMinLZ
			return packed[:len(packed)+len(block)]
		}
	}
	return append(append(dst, packedPlain), data...)
}

func unpackedSize(packed []byte) (int, error) {
	if len(packed) > 0 && packed[0] == packedPlain {
		return len(packed) - 1, nil
	}
	if len(packed) > 0 && packed[0] == packedMinLZ {
		if size, err := minlz.DecodedLen(packed[1:]); err == nil && size <= maxUnpackedBytes {
			return size, nil
		}
	}
	return 0, errBadChunk
}

// unpack fills dst, whose length unpackedSize gave.
func unpack(dst, packed []byte) error {
	if packed[0] == packedPlain {
		copy(dst, packed[1:])
		return nil
	}
	_, err := minlz.Decode(dst, packed[1:])
	return err
}

func appendRecord(dst []byte, m *message.Message, withBody bool) []byte {
	dst = append(dst, byte(len(m.Exchange)), byte(len(m.RoutingKey)))
	dst = binary.AppendUvarint(dst, uint64(len(m.Properties)))
	dst = binary.AppendUvarint(dst, uint64(len(m.Body)))
	dst = append(append(append(dst, m.Exchange...), m.RoutingKey...), m.Properties...)
	if withBody {
		dst = append(dst, m.Body...)
	}
	return dst
}

// cutRecord points m at the record at the front of records, and returns the
// rest. Without withBody it leaves m.Body alone and reports only its size.
func cutRecord(records []byte, m *message.Message, withBody bool) (rest []byte, bodySize uint64, err error) {
	if len(records) < 4 {
		return nil, 0, errBadChunk
	}
	exchangeSize, keySize := uint64(records[0]), uint64(records[1])
	propertiesSize, n := binary.Uvarint(records[2:])
	if n <= 0 || propertiesSize > maxUnpackedBytes {
		return nil, 0, errBadChunk
	}
	rest = records[2+n:]
	if bodySize, n = binary.Uvarint(rest); n <= 0 || bodySize > maxBodyBytes {
		return nil, 0, errBadChunk
	}
	rest = rest[n:]
	keyEnd := exchangeSize + keySize
	propertiesEnd := keyEnd + propertiesSize
	end := propertiesEnd
	if withBody {
		end += bodySize
	}
	if end > uint64(len(rest)) {
		return nil, 0, errBadChunk
	}
	m.Exchange, m.RoutingKey, m.Properties = rest[:exchangeSize], rest[exchangeSize:keyEnd], rest[keyEnd:propertiesEnd]
	if withBody {
		m.Body = rest[propertiesEnd:end]
	}
	return rest[end:], bodySize, nil
}
