package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// The names that Pebble gives its files, and its reasons for creating them.
const (
	tableSuffix    = ".sst"
	blobSuffix     = ".blob"
	walSuffix      = ".log"
	manifestPrefix = "MANIFEST-"
	optionsPrefix  = "OPTIONS-"

	forManifest    vfs.DiskWriteCategory = "pebble-manifest"
	forCompaction  vfs.DiskWriteCategory = "pebble-compaction"
	forBlobRewrite vfs.DiskWriteCategory = "pebble-blob-file-rewrite"
)

var errStopped = errors.New("the store has stopped")

// guard is the filesystem as Pebble sees it.
//
// Pebble answers a failed write with a panic, often on a goroutine of its own, or
// retries it for ever. So it is never told of one. The first failure stops the
// store, and from then on every change is dropped and reported as made: the files
// stay as a crash at that moment would leave them, and Pebble can close as usual.
// Whoever waits for a sync must therefore ask whether the store has stopped.
type guard struct {
	vfs.FS
	store *Store

	// Set before Pebble opens for writing.
	note    *syncedNote
	missing []string // tables and blobs that the manifest names

	manifest  *manifestFile          // the newest; Pebble writes manifests in turn
	rewriting atomic.Pointer[string] // the blob that is about to be rewritten
	badBlob   atomic.Bool            // a rewrite has met damage
}

// isShortage reports whether err is a lack of room or of descriptors, which says
// nothing against what is stored.
func isShortage(err error) bool {
	return errors.Is(err, syscall.ENOSPC) || errors.Is(err, syscall.EDQUOT) || lacksDescriptors(err)
}

// attempt makes a change unless the store has stopped. It returns the error if
// that is bearable, and otherwise stops the store.
func (g *guard) attempt(path string, bearable func(error) bool, change func() error) error {
	if g.store.stopped() {
		return nil
	}
	err := change()
	if err == nil || (bearable != nil && bearable(err)) {
		return err
	}
	if _, named := errors.AsType[*fs.PathError](err); !named {
		err = fmt.Errorf("write %s: %w", path, err)
	}
	g.store.fail(err)
	return nil
}

func (g *guard) MkdirAll(path string, mode fs.FileMode) error {
	if g.inCheckpoint(path) {
		return g.store.expendableFS().MkdirAll(path, mode)
	}
	return g.attempt(path, nil, func() error { return g.FS.MkdirAll(path, mode) })
}

func (g *guard) Rename(from, to string) error {
	return g.attempt(to, nil, func() error { return g.FS.Rename(from, to) })
}

// Remove may fail: that only leaves a file for the next start to remove.
func (g *guard) Remove(path string) error {
	if g.orderMarker(path); g.store.stopped() {
		return nil
	}
	if strings.HasPrefix(g.PathBase(path), manifestPrefix) {
		_ = g.FS.Remove(path + twinSuffix)
	}
	return g.FS.Remove(path)
}

// orderMarker syncs the directory before a marker comes or goes. Pebble creates a
// manifest and its marker, removes the old marker, and syncs only then, so a power
// cut could leave a marker without its manifest, or no marker at all.
func (g *guard) orderMarker(path string) {
	if strings.HasPrefix(g.PathBase(path), markerPrefix) {
		dir := g.PathDir(path)
		_ = g.attempt(dir, nil, func() error { return g.store.dir.syncDir(dir) }) // a failure stops the store
	}
}

// Lock takes nothing, as the store holds the whole directory.
func (*guard) Lock(string) (io.Closer, error) { return vfs.NewMemFile(nil), nil }

func (g *guard) OpenDir(path string) (vfs.File, error) {
	if g.inCheckpoint(path) {
		return vfs.NewMemFile(nil), nil // Pebble would panic if its sync failed
	}
	dir, err := g.FS.OpenDir(path)
	if err != nil {
		return nil, err
	}
	return &guardedFile{File: dir, guard: g, path: path}, nil
}

func (g *guard) ReuseForWrite(from, to string, why vfs.DiskWriteCategory) (vfs.File, error) {
	return g.create(to, nil, func() (vfs.File, error) { return g.FS.ReuseForWrite(from, to, why) })
}

func (g *guard) Create(path string, why vfs.DiskWriteCategory) (vfs.File, error) {
	if g.inCheckpoint(path) {
		return g.store.createInCheckpoint(path)
	}
	g.orderMarker(path)
	var bearable func(error) bool
	switch why {
	case forManifest:
		return g.createManifest(path)
	case forBlobRewrite:
		// Damage in its input would make the rewrite panic.
		if err := g.store.verifyFile(*g.rewriting.Load()); err != nil {
			g.badBlob.Store(!isShortage(err))
			return nil, err
		}
		fallthrough
	case forCompaction:
		bearable = isShortage // its input is still there
	}
	return g.create(path, bearable, func() (vfs.File, error) { return g.FS.Create(path, why) })
}

func (g *guard) create(path string, bearable func(error) bool, create func() (vfs.File, error)) (vfs.File, error) {
	f := &guardedFile{File: vfs.NewMemFile(nil), guard: g, path: path, bearable: bearable}
	err := g.attempt(path, bearable, func() error {
		file, err := create()
		if err == nil {
			f.File = file
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return f, nil
}

// List includes what is missing, so that Pebble comes to Open for it.
func (g *guard) List(path string) ([]string, error) {
	names, err := g.FS.List(path)
	return slices.Concat(names, g.missing), err
}

// Open reports damage in errors of its own, because Pebble panics when it is the
// one to find a blob missing or its footer bad.
func (g *guard) Open(path string, options ...vfs.OpenOption) (vfs.File, error) {
	name := g.PathBase(path)
	if strings.HasPrefix(name, optionsPrefix) {
		// Nothing in it is needed, so damage in it should not stop a start.
		return vfs.NewMemFile(nil), nil
	}
	if g.store.stopped() {
		return nil, errStopped
	}
	file, err := g.FS.Open(path, options...)
	if err == nil && strings.HasSuffix(name, blobSuffix) {
		if _, err = openBlob(file); err != nil {
			_ = file.Close()
		}
	}
	if err != nil {
		return nil, inDatabaseFile(name, err)
	}
	if strings.HasSuffix(name, blobSuffix) || strings.HasSuffix(name, tableSuffix) {
		file = blockFile{file, name}
	}
	return file, nil
}

// guardedFile is a file or a directory that Pebble changes.
type guardedFile struct {
	vfs.File
	guard    *guard
	path     string
	bearable func(error) bool
	err      error // why it was abandoned
}

// attempt removes a file that there is no room for, as Pebble does not always.
func (f *guardedFile) attempt(change func() error) error {
	if f.err != nil {
		return f.err
	}
	err := f.guard.attempt(f.path, f.bearable, change)
	if err != nil {
		_, _ = f.File.Close(), f.guard.Remove(f.path)
		f.File, f.err = vfs.NewMemFile(nil), err
	}
	return err
}

func (f *guardedFile) Write(data []byte) (int, error) {
	err := f.attempt(func() error {
		_, err := f.File.Write(data)
		return err
	})
	if err != nil {
		return 0, err
	}
	return len(data), nil
}

func (f *guardedFile) Sync() error     { return f.attempt(f.File.Sync) }
func (f *guardedFile) SyncData() error { return f.attempt(f.File.SyncData) }

func (f *guardedFile) SyncTo(length int64) (full bool, err error) {
	err = f.attempt(func() (err error) {
		full, err = f.File.SyncTo(length)
		return err
	})
	return full, err
}

func (f *guardedFile) Close() error {
	err := f.File.Close()
	return f.guard.attempt(f.path, f.bearable, func() error { return err })
}
