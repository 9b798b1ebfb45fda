package store

import (
	"encoding/binary"
	"fmt"
	"hash/crc32"
	"math/bits"

	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	// Pebble reads a footer, which is shorter than this, or exactly one block.
	maxFooterBytes = 128
	// A block ends in its CRC-32C, rotated and offset.
	blockSumBytes    = 4
	blockSumRotation = 17
	blockSumOffset   = 0xa282ead8
)

// blockFile is a table or a blob file that keeps a block with a wrong checksum
// from Pebble. That would search it for the flipped bit at every read, which
// takes seconds for a chunk and hours for the largest value.
type blockFile struct {
	vfs.File
	name string
}

func (f blockFile) ReadAt(into []byte, offset int64) (int, error) {
	n, err := f.File.ReadAt(into, offset)
	if n < len(into) || n <= maxFooterBytes {
		return n, err
	}
	stored := binary.LittleEndian.Uint32(into[n-blockSumBytes:])
	computed := bits.RotateLeft32(crc32.Checksum(into[:n-blockSumBytes], castagnoli), blockSumRotation) + blockSumOffset
	if stored != computed {
		return 0, inDatabaseFile(f.name, fmt.Errorf("block %d/%d: crc32c checksum mismatch %x != %x", offset, n-block.TrailerLen, stored, computed))
	}
	return n, err
}
