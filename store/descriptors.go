package store

import (
	"errors"
	"syscall"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	descriptorPatience     = 30 * time.Second
	descriptorPollInterval = 20 * time.Millisecond
)

// patientFS waits for a file descriptor. The broker keeps some for the store, but
// a program that embeds it may take them, and Pebble treats that as a failed disk.
type patientFS struct{ vfs.FS }

func patiently[T any](open func() (T, error)) (T, error) {
	for deadline := time.Now().Add(descriptorPatience); ; time.Sleep(descriptorPollInterval) {
		if opened, err := open(); !lacksDescriptors(err) || time.Now().After(deadline) {
			return opened, err
		}
	}
}

func lacksDescriptors(err error) bool {
	return errors.Is(err, syscall.EMFILE) || errors.Is(err, syscall.ENFILE)
}

func (fs patientFS) Unwrap() vfs.FS { return fs.FS }

func (fs patientFS) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	return patiently(func() (vfs.File, error) { return fs.FS.Create(name, category) })
}

func (fs patientFS) Open(name string, options ...vfs.OpenOption) (vfs.File, error) {
	return patiently(func() (vfs.File, error) { return fs.FS.Open(name, options...) })
}

func (fs patientFS) OpenReadWrite(name string, category vfs.DiskWriteCategory, options ...vfs.OpenOption) (vfs.File, error) {
	return patiently(func() (vfs.File, error) { return fs.FS.OpenReadWrite(name, category, options...) })
}

func (fs patientFS) OpenDir(name string) (vfs.File, error) {
	return patiently(func() (vfs.File, error) { return fs.FS.OpenDir(name) })
}

func (fs patientFS) List(dir string) ([]string, error) {
	return patiently(func() ([]string, error) { return fs.FS.List(dir) })
}

// ReuseForWrite renames before it opens, so only the opening is tried again.
func (fs patientFS) ReuseForWrite(oldName, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	if file, err := fs.FS.ReuseForWrite(oldName, name, category); !lacksDescriptors(err) {
		return file, err
	}
	return fs.OpenReadWrite(name, category)
}
