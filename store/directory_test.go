package store

import (
	"errors"
	"io/fs"
	"os"
	"path/filepath"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func checkDirectory(options ExamineOptions) error {
	e, err := Examine(options)
	if err == nil {
		_, err = e.Finish(nil)
	}
	return err
}

func TestCheckWritesNothingAndStillKeepsBrokersOut(t *testing.T) {
	if !hasFlock {
		t.Skip("here a lock needs the right to write")
	}
	dir, long := t.TempDir(), time.Unix(1e9, 0)
	s, err := tryOpen(nil, dir)
	must(t, err)
	wantError(t, checkDirectory(ExamineOptions{Dir: dir}), "in use by another broker")
	_, err = tryOpen(nil, dir)
	wantError(t, err, "in use by another broker")
	must(t, errors.Join(s.Close(), os.Chtimes(filepath.Join(dir, lockFile), long, long)))

	e, err := Examine(ExamineOptions{Dir: dir, FS: errorfs.Wrap(vfs.Default, errorfs.InjectorFunc(func(op errorfs.Op) error {
		if op.Kind.ReadOrWrite() == errorfs.OpIsWrite && op.Kind != errorfs.OpFileClose {
			return &fs.PathError{Op: "open", Path: op.Path, Err: fs.ErrPermission}
		}
		return nil
	}))})
	must(t, err)
	_, err = tryOpen(nil, dir)
	wantError(t, err, "in use by another broker")
	_, err = e.Finish(nil)
	must(t, errors.Join(err, checkDirectory(ExamineOptions{Dir: dir})))
	info, err := os.Stat(filepath.Join(dir, lockFile))
	if must(t, err); !info.ModTime().Equal(long) {
		t.Errorf("%s was changed at %v", lockFile, info.ModTime())
	}
}

func TestPreparedDirectoriesCountAsEmpty(t *testing.T) {
	for _, prepared := range []string{"data/db", "data/db/lost+found"} {
		disk := MemoryFS()
		must(t, errors.Join(disk.MkdirAll(prepared, 0o750), disk.MkdirAll("volume/lost+found", 0o750)))
		must(t, open(t, disk).Close())
		must(t, checkDirectory(ExamineOptions{Dir: "data", FS: disk, SalvageDir: "volume"}))
		wantError(t, checkDirectory(ExamineOptions{Dir: "data", FS: disk, SalvageDir: "volume"}), "it is not empty")
	}
}

func TestEmptiedDatabaseIsNotANewOne(t *testing.T) {
	disk := MemoryFS()
	must(t, open(t, disk).Close())
	must(t, errors.Join(disk.RemoveAll("data/db"), disk.Remove("data/FORMAT"), disk.MkdirAll("data/db", 0o750)))
	if _, err := tryOpen(disk, "data"); !errors.Is(err, ErrDamaged) {
		t.Errorf("a start gives %v", err)
	}
}

func TestStrayMarkerIsNamed(t *testing.T) {
	for _, stray := range []string{"db/marker.txt", "db/marker.manifest.000001.MANIFEST-000001~"} {
		disk := MemoryFS()
		must(t, open(t, disk).Close())
		file, err := disk.Create("data/"+stray, vfs.WriteCategoryUnspecified)
		must(t, err)
		must(t, file.Close())
		_, err = tryOpen(disk, "data")
		wantError(t, err, stray+" is not part of the database")
		wantError(t, checkDirectory(ExamineOptions{Dir: "data", FS: disk, Found: func(string) {}}), stray+" is not part of the database")
		must(t, disk.Remove("data/"+stray))
		must(t, open(t, disk).Close())
	}
}
