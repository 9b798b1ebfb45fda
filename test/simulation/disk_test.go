package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"os"
	"path"
	"runtime"
	"slices"
	"strings"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// moment is a point in an operation that changes the disk.
type moment struct{ point, operation, file string }

func (m moment) String() string { return fmt.Sprintf("%s %s of %s", m.point, m.operation, m.file) }

const (
	walFile, tableFile, blobFile, directory = "a WAL", "a table", "a blob file", "a directory"
	writing, syncing                        = "a write", "a sync"
	overwriting                             = "an overwrite"
	midway                                  = "midway through"
)

func anyMoment(moment) bool { return true }

func (m moment) inFlush() bool {
	return m.operation == writing && (m.file == tableFile || m.file == blobFile)
}

// isRare picks the moments that those of commits and flushes would otherwise drown.
func (m moment) isRare() bool {
	inCommit := m.operation == overwriting || (m.file == walFile && (m.operation == writing || m.operation == syncing))
	return !inCommit && !m.inFlush()
}

func kindOfFile(name string) string {
	switch base := path.Base(name); {
	case path.Ext(base) == ".log":
		return walFile
	case path.Ext(base) == ".sst":
		return tableFile
	case path.Ext(base) == ".blob":
		return blobFile
	case strings.Contains(strings.ToUpper(base), "MANIFEST"):
		return "a manifest"
	case path.Base(path.Dir(name)) == "db":
		return "another file of Pebble's"
	}
	return "a file of Sluice's"
}

// disk is a filesystem whose power can be cut at any operation. The cut copies
// what survives, and from then on every change hangs until release. So the
// broker, which runs on, can finish no sync that the copy lacks, and all that it
// says until then is a promise.
type disk struct {
	*vfs.MemFS
	dead     chan struct{} // closed by the cut
	released chan struct{}

	mu       sync.Mutex // held across each change; guards the rest
	random   *rand.Rand
	trigger  func(moment) bool // says when to cut; may be nil
	removed  []string          // since their directories were last synced
	cutAt    moment
	survivor *vfs.MemFS
}

func newDisk(contents *vfs.MemFS, seed uint64) *disk {
	return &disk{MemFS: contents, random: rand.New(rand.NewPCG(seed, 0)), dead: make(chan struct{}), released: make(chan struct{})}
}

func (d *disk) cutWhen(trigger func(moment) bool) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.trigger = trigger
}

// cutNow does nothing if the power is off already.
func (d *disk) cutNow() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.survivor == nil {
		d.cut(moment{"after", "the last change", "the disk"})
	}
}

func (d *disk) cut(at moment) {
	kept := pick(d.random, 0, 100, 50, d.random.IntN(100))
	if at.point == midway {
		kept = 100 // or the tear would seldom show
	}
	d.cutAt, d.survivor = at, d.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: kept, RNG: d.random})
	// The copy by itself would undo every removal that is not synced.
	for _, name := range d.removed {
		if d.random.IntN(100) < kept {
			removeForGood(d.survivor, name)
		}
	}
	close(d.dead)
}

func removeForGood(contents *vfs.MemFS, name string) {
	if contents.Remove(name) != nil {
		return // its creation did not survive either
	}
	dir, err := contents.OpenDir(path.Dir(name))
	if err == nil {
		err = errors.Join(dir.Sync(), dir.Close())
	}
	if err != nil {
		panic(err)
	}
}

// release lets the broker of a dead disk finish, so that it can be closed.
func (d *disk) release() { close(d.released) }

func (d *disk) change(operation, file string, apply func() error) error {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.pass(moment{"before", operation, file})
	err := apply()
	d.pass(moment{"after", operation, file})
	return err
}

func (d *disk) pass(now moment) {
	if d.survivor == nil {
		if d.trigger == nil || !d.trigger(now) {
			return
		}
		d.cut(now)
	}
	d.mu.Unlock()
	defer d.mu.Lock()
	<-d.released
}

func (d *disk) open(operation, name string, open func() (vfs.File, error)) (vfs.File, error) {
	opened := &diskFile{disk: d, name: name, kind: kindOfFile(name)}
	if err := d.change(operation, opened.kind, func() (err error) {
		opened.File, err = open()
		d.forgetRemovals(func(removed string) bool { return removed == name })
		return err
	}); err != nil {
		return nil, err
	}
	return opened, nil
}

func (d *disk) forgetRemovals(settled func(name string) bool) {
	d.removed = slices.DeleteFunc(d.removed, settled)
}

func (d *disk) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.open("creation", name, func() (vfs.File, error) { return d.MemFS.Create(name, category) })
}

func (d *disk) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return d.open("opening", name, func() (vfs.File, error) { return d.MemFS.OpenReadWrite(name, category, options...) })
}

func (d *disk) ReuseForWrite(oldName, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return d.open("reuse", name, func() (vfs.File, error) { return d.MemFS.ReuseForWrite(oldName, name, category) })
}

func (d *disk) OpenDir(name string) (vfs.File, error) {
	opened, err := d.MemFS.OpenDir(name)
	if err != nil {
		return nil, err
	}
	return &diskFile{opened, d, path.Clean(name), directory}, nil
}

func (d *disk) MkdirAll(name string, mode os.FileMode) error {
	return d.change("creation", directory, func() error { return d.MemFS.MkdirAll(name, mode) })
}

func (d *disk) Rename(oldName, name string) error {
	return d.change("renaming", kindOfFile(name), func() error { return d.MemFS.Rename(oldName, name) })
}

func (d *disk) Remove(name string) error {
	return d.change("removal", kindOfFile(name), func() error {
		err := d.MemFS.Remove(name)
		if err == nil {
			d.removed = append(d.removed, name)
		}
		return err
	})
}

type diskFile struct {
	vfs.File
	disk       *disk
	name, kind string
}

// Write can be torn at any byte. The copy by itself would tear only between blocks.
func (f *diskFile) Write(data []byte) (n int, err error) {
	err = f.disk.change(writing, f.kind, func() error {
		if n, err = f.File.Write(data[:f.disk.random.IntN(len(data)+1)]); err != nil {
			return err
		}
		f.disk.pass(moment{midway, writing, f.kind})
		rest, err := f.File.Write(data[n:])
		n += rest
		return err
	})
	return n, err
}

// WriteAt is never torn: it is used within one sector, which a disk writes whole.
func (f *diskFile) WriteAt(data []byte, offset int64) (n int, err error) {
	err = f.disk.change(overwriting, f.kind, func() (err error) {
		n, err = f.File.WriteAt(data, offset)
		return err
	})
	return n, err
}

func (f *diskFile) Sync() error {
	runtime.Gosched() // a real sync takes time, in which the next commit gathers
	return f.disk.change(syncing, f.kind, func() error {
		f.disk.forgetRemovals(func(removed string) bool { return path.Dir(removed) == f.name })
		return f.File.Sync()
	})
}

func (f *diskFile) SyncData() error { return f.Sync() }
