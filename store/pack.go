package store

import (
	"encoding/binary"
	"slices"

	pool "github.com/libp2p/go-buffer-pool"
	"github.com/minio/minlz"
)

// A section is bytes as they are stored:
//
//	0 | size u24 | the bytes
//	1 | size u24 | a MinLZ block
const (
	packedPlain        = 0
	packedMinLZ        = 1
	sectionPrefixBytes = 4

	minCompressBytes = 512
	// maxUnpackedBytes is above any section that Sluice writes.
	maxUnpackedBytes = 1 << 20
)

type section struct {
	method byte
	data   []byte
	size   int // unpacked
}

func appendSection(dst, data []byte) []byte {
	if len(data) >= minCompressBytes {
		dst = slices.Grow(dst, sectionPrefixBytes+minlz.MaxEncodedLen(len(data)))
		start := len(dst) + sectionPrefixBytes
		// Saving under an eighth is not worth decoding for.
		if block := minlz.TryEncode(dst[start:start], data, minlz.LevelFastest); block != nil && len(block) < len(data)-len(data)/8 {
			return binary.BigEndian.AppendUint32(dst, packedMinLZ<<24|uint32(len(block)))[:start+len(block)]
		}
	}
	return append(binary.BigEndian.AppendUint32(dst, packedPlain<<24|uint32(len(data))), data...)
}

func cutSection(value []byte) (s section, rest []byte, err error) {
	if len(value) < sectionPrefixBytes {
		return s, nil, errBadChunk
	}
	end := sectionPrefixBytes + int(binary.BigEndian.Uint32(value)&0xFFFFFF)
	if s.method = value[0]; end > len(value) || s.method > packedMinLZ {
		return s, nil, errBadChunk
	}
	s.data, s.size = value[sectionPrefixBytes:end], end-sectionPrefixBytes
	if s.method == packedMinLZ {
		s.size, err = minlz.DecodedLen(s.data)
	}
	if err != nil || s.size > maxUnpackedBytes {
		return s, nil, errBadChunk
	}
	return s, value[end:], nil
}

// unpack fills dst, which is s.size long.
func (s section) unpack(dst []byte) error {
	if s.method == packedPlain {
		copy(dst, s.data)
		return nil
	}
	_, err := minlz.Decode(dst, s.data)
	return err
}

// blockReader finds bodies in the packed blocks of one chunk.
type blockReader struct {
	block      []byte // the one last unpacked
	start, end int    // of block, among the chunk's bodies
	rest       []byte // the packed blocks after it; nil before the first
	buffer     []byte // pooled; holds block unless that was stored plain
}

func (b *blockReader) body(blocks []byte, at, size int) ([]byte, error) {
	if size == 0 {
		return nil, nil
	}
	if b.rest == nil || at < b.start {
		b.start, b.end, b.rest = 0, 0, blocks
	}
	for at >= b.end {
		s, rest, err := cutSection(b.rest)
		if err == nil && at < b.end+s.size {
			err = b.unpack(s)
		}
		if err != nil {
			b.rest = nil
			return nil, err
		}
		b.start, b.end, b.rest = b.end, b.end+s.size, rest
	}
	if at+size > b.end {
		return nil, errBadChunk
	}
	return b.block[at-b.start:][:size], nil
}

func (b *blockReader) unpack(s section) error {
	if s.method == packedPlain {
		b.block = s.data
		return nil
	}
	if s.size > cap(b.buffer) {
		pool.Put(b.buffer)
		b.buffer = pool.Get(s.size)
	}
	b.block = b.buffer[:s.size]
	return s.unpack(b.block)
}

func (b *blockReader) reset() {
	pool.Put(b.buffer)
	*b = blockReader{}
}
