package broker

import (
	"io"

	"github.com/sluicemq/sluice/store"
)

// Restore unpacks a backup into a data directory, which must be empty or missing.
// It refuses an archive that is cut short or damaged, and then leaves dir empty.
func Restore(tar io.Reader, dir string) error { return store.Restore(tar, dir) }
