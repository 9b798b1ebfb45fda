package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"
	"path/filepath"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
)

// A data directory holds:
//
//	LOCK    held by the running broker
//	FORMAT  the format version, in decimal; read before Pebble touches anything
//	SYNCED  the number of a commit that was synced, at most about a second old
//	RESERVE-*  space held back for a full disk; see space.go
//	db/     the Pebble database
//
// Pebble cannot tell a damaged write-ahead log from one torn by a crash, and
// stops replaying it in silence. SYNCED is how Sluice notices.
const (
	formatVersion = 1

	formatFile  = "FORMAT"
	syncedFile  = "SYNCED"
	databaseDir = "db"
)

type directory struct {
	fs          vfs.FS
	path        string
	lock        *pebble.Lock
	notedSynced uint64
}

func openDirectory(filesystem vfs.FS, path string) (*directory, error) {
	d := &directory{fs: filesystem, path: path}
	var err error
	if filesystem == nil {
		// Pebble tells its own process's locks apart by name.
		d.fs = vfs.Default
		d.path, err = filepath.Abs(path)
	}
	if err == nil {
		err = d.create(d.path)
	}
	if err != nil {
		return nil, fmt.Errorf("create data directory %s: %w", path, err)
	}
	if d.lock, err = pebble.LockDirectory(d.path, d.fs); err != nil {
		if _, cannotOpen := errors.AsType[*fs.PathError](err); cannotOpen {
			return nil, fmt.Errorf("lock data directory %s: %w", path, err)
		}
		return nil, fmt.Errorf("data directory %s is in use by another broker (%w)", path, err)
	}
	if err = d.checkFormat(); err == nil {
		d.notedSynced, _, err = d.readNumber(syncedFile)
	}
	if err != nil {
		return nil, errors.Join(fmt.Errorf("data directory %s: %w", path, err), d.close())
	}
	return d, nil
}

// create makes path and its parents, each of them safe from a power cut.
func (d *directory) create(path string) error {
	if _, err := d.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := d.fs.PathDir(path)
	if err := d.create(parent); err != nil {
		return err
	}
	if err := d.fs.MkdirAll(path, 0o750); err != nil {
		return err
	}
	return d.syncDir(parent)
}

func (d *directory) checkFormat() error {
	version, found, err := d.readNumber(formatFile)
	switch {
	case err != nil:
		return err
	case version > formatVersion:
		return fmt.Errorf("it has format version %d, and this Sluice reads up to version %d: run a newer release", version, formatVersion)
	case found:
		return nil
	}
	if _, err := d.fs.Stat(d.databasePath()); err == nil {
		return fmt.Errorf("it holds %s but no %s file, so it is damaged or not Sluice's", databaseDir, formatFile)
	}
	if err := d.writeNumber(formatFile, formatVersion); err != nil {
		return err
	}
	return d.syncDir(d.path)
}

func (d *directory) databasePath() string { return d.fs.PathJoin(d.path, databaseDir) }

// noteSynced does not sync the directory: an older number is also true.
func (d *directory) noteSynced(number uint64) error {
	if number == d.notedSynced {
		return nil
	}
	if err := d.writeNumber(syncedFile, number); err != nil {
		return err
	}
	d.notedSynced = number
	return nil
}

func (d *directory) readNumber(name string) (number uint64, found bool, err error) {
	file, err := d.fs.Open(d.fs.PathJoin(d.path, name))
	if errors.Is(err, fs.ErrNotExist) {
		return 0, false, nil
	} else if err != nil {
		return 0, false, err
	}
	text, err := io.ReadAll(io.LimitReader(file, 64))
	if err = errors.Join(err, file.Close()); err != nil {
		return 0, false, err
	}
	if number, err = strconv.ParseUint(strings.TrimSpace(string(text)), 10, 64); err != nil {
		return 0, false, fmt.Errorf("its %s file is damaged: %w", name, err)
	}
	return number, true, nil
}

func (d *directory) writeNumber(name string, number uint64) error {
	path := d.fs.PathJoin(d.path, name)
	file, err := d.fs.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = fmt.Fprintln(file, number)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	return d.fs.Rename(path+".new", path)
}

func (d *directory) syncDir(path string) error {
	dir, err := d.fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *directory) close() error { return d.lock.Close() }
