//go:build !unix

package store

import (
	"errors"
	"io"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const hasFlock = false

func flock(vfs.File, bool) (io.Closer, error) { return nil, errors.ErrUnsupported }
