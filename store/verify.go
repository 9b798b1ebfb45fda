package store

import (
	"context"
	"errors"
	"strings"

	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/sstable/blob"
	"github.com/cockroachdb/pebble/v2/sstable/block"
	"github.com/cockroachdb/pebble/v2/sstable/colblk"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A blob file's index is a columnar block, with the offsets of the other blocks
// and of their end in one column. Pebble does not export its decoder.
const (
	blobIndexHeaderBytes   = 4
	blobIndexOffsetsColumn = 1
)

// verifyFile checks every block of a table or a blob file against its checksum.
func (s *Store) verifyFile(name string) error {
	file, err := s.dir.fs.Open(s.dir.databaseFile(name))
	if err != nil {
		return inDatabaseFile(name, err)
	}
	verify := s.verifyTable
	if strings.HasSuffix(name, blobSuffix) {
		verify = verifyBlob
	}
	return inDatabaseFile(name, errors.Join(verify(blockFile{file, name}), file.Close()))
}

// borrowed is a file that its reader does not close.
type borrowed struct{ vfs.File }

func (borrowed) Close() error { return nil }

func (s *Store) verifyTable(file vfs.File) error {
	readable, err := sstable.NewSimpleReadable(borrowed{file})
	if err != nil {
		return err
	}
	table, err := sstable.NewReader(context.Background(), readable, s.pebbleOptions(s.guard, nil).MakeReaderOptions())
	if err != nil {
		return err
	}
	return errors.Join(table.ValidateBlockChecksums(), table.Close())
}

// openBlob checks the footer. What it returns need not be closed.
func openBlob(file vfs.File) (*blob.FileReader, error) {
	readable, err := sstable.NewSimpleReadable(borrowed{file})
	if err != nil {
		return nil, err
	}
	return blob.NewFileReader(context.Background(), readable, blob.FileReaderOptions{})
}

func verifyBlob(file vfs.File) error {
	blobs, err := openBlob(file)
	if err != nil {
		return err
	}
	index, err := blobs.ReadIndexBlock(context.Background(), block.NoReadEnv, nil)
	if err != nil {
		return err
	}
	defer index.Release()
	var decoder colblk.BlockDecoder
	decoder.Init(index.BlockData(), blobIndexHeaderBytes)
	offsets := colblk.DecodeColumn(&decoder, blobIndexOffsetsColumn, decoder.Rows()+1, colblk.DataTypeUint, colblk.DecodeUnsafeUints)
	for i := range decoder.Rows() {
		handle := block.Handle{Offset: offsets.At(i), Length: offsets.At(i+1) - offsets.At(i) - block.TrailerLen}
		values, err := blobs.ReadValueBlock(context.Background(), block.NoReadEnv, nil, handle)
		if err != nil {
			return err
		}
		values.Release()
	}
	return nil
}
