package store

import (
	"regexp"
	"strconv"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// badBlocks makes a block with a wrong checksum fail at once from the second read
// on. Pebble searches it for the flipped bit each time, which takes up to seconds.
type badBlocks struct {
	mu    sync.RWMutex
	known map[blockID]error
}

type blockID struct {
	file   string
	offset int64
}

var checksumMismatch = regexp.MustCompile(`block (\d+)/\d+: \w+ checksum mismatch`)

// blame is inDatabaseFile for an error from reading a table or a blob file.
func (g *guard) blame(name string, err error) error {
	if err = inDatabaseFile(name, err); err == nil {
		return nil
	}
	if match := checksumMismatch.FindStringSubmatch(err.Error()); match != nil {
		offset, _ := strconv.ParseInt(match[1], 10, 64)
		g.badBlocks.mu.Lock()
		defer g.badBlocks.mu.Unlock()
		g.badBlocks.known[blockID{name, offset}] = err
	}
	return err
}

type watchedFile struct {
	vfs.File
	name string
	bad  *badBlocks
}

func (f *watchedFile) ReadAt(into []byte, offset int64) (int, error) {
	f.bad.mu.RLock()
	err := f.bad.known[blockID{f.name, offset}]
	f.bad.mu.RUnlock()
	if err != nil {
		return 0, err
	}
	return f.File.ReadAt(into, offset)
}
