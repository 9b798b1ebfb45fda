package store

import (
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func TestLackOfFileDescriptorsIsWaitedOut(t *testing.T) {
	var lacking atomic.Bool
	var opens atomic.Int64
	s := open(t, errorfs.Wrap(MemoryFS(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if lacking.Load() && (op.Kind == errorfs.OpCreate || op.Kind == errorfs.OpOpen) && opens.Add(1)%3 != 0 {
			return syscall.EMFILE
		}
		return nil
	})))
	l := s.NewLog(StreamLog)
	lacking.Store(true)
	publish(t, []*Log{l}, persistent, noise(1, 1<<20))
	must(t, s.db.Flush())
	if bodies := readAll(t, l, 0, false); len(bodies) != 1 || bodies[0] != string(noise(1, 1<<20)) || opens.Load() == 0 {
		t.Errorf("read %d messages after %d attempts to open a file", len(bodies), opens.Load())
	}
	lacking.Store(false)
	must(t, s.Health())
	must(t, s.Close())
}
