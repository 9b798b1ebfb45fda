package store

import (
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// twinSuffix names a manifest's copy. Only a manifest says which blobs a table
// refers to, so without one there would be nothing to salvage.
const twinSuffix = ".copy"

// manifestFile writes a manifest and its twin, and notes what is synced.
type manifestFile struct {
	vfs.File
	twin    vfs.File
	note    *syncedNote
	written manifestMark
	current bool // Pebble's marker names it
}

func (g *guard) createManifest(path string) (vfs.File, error) {
	m := &manifestFile{note: g.note, written: manifestMark{number: manifestNumber(g.PathBase(path))}}
	var err, twinErr error
	m.File, err = g.Create(path, vfs.WriteCategoryUnspecified)
	m.twin, twinErr = g.Create(path+twinSuffix, vfs.WriteCategoryUnspecified)
	g.manifest = m
	return m, errors.Join(err, twinErr)
}

func (m *manifestFile) Write(data []byte) (int, error) {
	m.written.bytes += uint64(len(data))
	m.written.sum = uint64(crc32.Update(uint32(m.written.sum), castagnoli, data))
	// A file may overwrite what it is given.
	_, twinErr := m.twin.Write(slices.Clone(data))
	n, err := m.File.Write(data)
	return n, errors.Join(err, twinErr)
}

func (m *manifestFile) Sync() error {
	err := errors.Join(m.File.Sync(), m.twin.Sync())
	if m.current {
		m.note.setManifest(m.written)
	}
	return err
}

func (m *manifestFile) becomeCurrent() {
	m.current = true
	m.note.setManifest(m.written)
}

func (m *manifestFile) Close() error { return errors.Join(m.File.Close(), m.twin.Close()) }

func manifestName(number uint64) string { return fmt.Sprintf("%s%06d", manifestPrefix, number) }

// manifestNumber returns 0 for any other name.
func manifestNumber(name string) uint64 {
	number, _ := strconv.ParseUint(strings.TrimPrefix(name, manifestPrefix), 10, 64)
	return number
}

// verifyManifest checks that a file of the database starts as marked.
func (d *directory) verifyManifest(name string, mark manifestMark) error {
	file, err := d.fs.Open(d.databaseFile(name))
	if err != nil {
		return inDatabaseFile(name, err)
	}
	sum := crc32.New(castagnoli)
	size, err := io.Copy(sum, io.LimitReader(file, int64(mark.bytes)))
	switch err = errors.Join(err, file.Close()); {
	case err != nil:
	case uint64(size) < mark.bytes:
		err = fmt.Errorf("it has %d bytes, and %d were synced", size, mark.bytes)
	case uint64(sum.Sum32()) != mark.sum:
		err = errChecksum
	}
	return inDatabaseFile(name, err)
}
