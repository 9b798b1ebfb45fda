package store

import (
	"fmt"
	"io"
	"slices"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/objstorage"
	"github.com/cockroachdb/pebble/v2/sstable"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble's markers are empty files, named marker.NAME.COUNTER.VALUE.
const (
	markerPrefix   = "marker."
	manifestMarker = "manifest"
	formatMarker   = "format-version"
)

// view is the database's files as a read-only Pebble is shown them: the sound
// part of each log and of the manifest, and markers to match.
type view struct {
	*guard
	manifest     uint64
	manifestFile string           // the manifest, or its twin
	walBytes     map[string]int64 // none of a log that is not here
	emptied      []string         // tables to show as holding nothing
	replayed     func(wal string) // may be nil
}

func (v view) open() (*pebble.DB, error) {
	options := v.store.pebbleOptions(v, newPacer(v.store))
	options.ReadOnly = true
	db, err := pebble.Open(v.store.dir.databasePath(), options)
	return db, inDatabaseFile(v.manifestFile, err)
}

func (v view) List(path string) ([]string, error) {
	names, err := v.guard.List(path)
	return append(slices.DeleteFunc(names, func(name string) bool { return strings.HasPrefix(name, markerPrefix) }),
		fmt.Sprintf("%s%s.000001.%s", markerPrefix, manifestMarker, manifestName(v.manifest)),
		fmt.Sprintf("%s%s.000001.%s", markerPrefix, formatMarker, pebbleFormat),
	), err
}

func (v view) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	switch name := v.PathBase(path); {
	case strings.HasPrefix(name, manifestPrefix):
		return v.guard.Open(v.store.dir.databaseFile(v.manifestFile))
	case slices.Contains(v.emptied, name):
		var table objstorage.MemObj
		err := sstable.NewWriter(&table, v.store.pebbleOptions(v, nil).MakeWriterOptions(0, pebbleFormat.MaxTableFormat())).Close()
		return vfs.NewMemFile(table.Data()), err
	case strings.HasSuffix(name, walSuffix):
		if v.replayed != nil {
			v.replayed(name)
		}
		if v.walBytes[name] == 0 {
			return vfs.NewMemFile(nil), nil
		}
		file, err := v.guard.Open(path)
		return shortened{file, io.LimitReader(file, v.walBytes[name])}, err
	}
	return v.guard.Open(path, options...)
}

type shortened struct {
	vfs.File
	start io.Reader
}

func (s shortened) Read(into []byte) (int, error) { return s.start.Read(into) }
