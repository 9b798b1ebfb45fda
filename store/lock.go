package store

import (
	"errors"
	"fmt"
	"io"
	"io/fs"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// takeLock keeps other brokers and examinations out.
func (d *directory) takeLock() error {
	file, err := d.fs.OpenReadWrite(d.file(lockFile), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	return d.hold(file, true)
}

// shareLock keeps brokers out, and needs no right to write.
func (d *directory) shareLock() error {
	file, err := d.fs.Open(d.file(lockFile))
	if errors.Is(err, fs.ErrNotExist) {
		return nil // no broker runs without it
	} else if err != nil {
		return err
	}
	return d.hold(file, false)
}

func (d *directory) hold(file vfs.File, exclusive bool) error {
	var lock io.Closer
	var err error
	if hasFlock && file.Fd() != vfs.InvalidFd {
		lock, err = flock(file, exclusive)
	} else if err = file.Close(); err == nil {
		lock, err = d.fs.Lock(d.file(lockFile))
	}
	if _, cannotOpen := errors.AsType[*fs.PathError](err); err != nil && !cannotOpen {
		return fmt.Errorf("it is in use by another broker (%w)", err)
	} else if err == nil {
		d.lock = lock
	}
	return err
}
