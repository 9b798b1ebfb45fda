//go:build unix

package store

import (
	"errors"
	"io"
	"syscall"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const hasFlock = true

// flock takes the file over. Unlike Pebble's lock it works on a file opened for
// reading, and outlasts the closing of that file elsewhere in the process.
func flock(file vfs.File, exclusive bool) (io.Closer, error) {
	how := syscall.LOCK_SH
	if exclusive {
		how = syscall.LOCK_EX
	}
	if err := syscall.Flock(int(file.Fd()), how|syscall.LOCK_NB); err != nil {
		return nil, errors.Join(err, file.Close())
	}
	return flocked{file}, nil
}

type flocked struct{ file vfs.File }

// Close unlocks first, as a child process that is starting shares the descriptor.
func (f flocked) Close() error {
	return errors.Join(syscall.Flock(int(f.file.Fd()), syscall.LOCK_UN), f.file.Close())
}
