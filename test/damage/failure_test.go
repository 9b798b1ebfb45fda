package damage

import (
	"errors"
	"math/rand/v2"
	"path"
	"sync/atomic"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

// The store's own tests fail every change in turn. These show what a program sees.
func TestFailedDiskReachesTheEmbeddingProgram(t *testing.T) {
	for _, pattern := range []string{"*.log", "*.sst", "*.blob", "MANIFEST-*", "SYNCED", "db"} {
		t.Run(pattern, func(t *testing.T) {
			var failing atomic.Bool
			disk := vfs.NewCrashableMem()
			cfg := config.Ephemeral()
			cfg.DataDir, cfg.MemoryLimit = dataDir, 64*config.MiB // for small memtables, which flush soon
			b, err := broker.Start(cfg, broker.WithFS(errorfs.Wrap(disk, errorfs.InjectorFunc(func(op errorfs.Op) error {
				if matches, _ := path.Match(pattern, path.Base(op.Path)); matches && failing.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
					return errorfs.ErrInjected
				}
				return nil
			}))))
			must(t, err)
			c := connect(t, b)
			defer c.close()
			c.declare("q", nil)
			failing.Store(true)

			message, confirmed := numbered(1), make(chan int)
			message.Body = make([]byte, 60<<10)
			_, _ = rand.NewChaCha8([32]byte{}).Read(message.Body)
			go func() {
				count := 0
				for c.confirmed("", "q", message) == nil {
					count++
				}
				confirmed <- count
			}()
			select {
			case <-b.Failed():
			case <-time.After(patience):
				t.Fatal("the broker goes on")
			}
			if err := b.Close(); !errors.Is(err, errorfs.ErrInjected) {
				t.Fatalf("the broker closes with %v", err)
			}

			b, err = start(disk.CrashClone(vfs.CrashCloneCfg{}), dataDir)
			must(t, err)
			defer func() { must(t, b.Close()) }()
			after := connect(t, b)
			defer after.close()
			status, err := after.QueueDeclarePassive("q", true, false, false, false, nil)
			if want := <-confirmed; err != nil || status.Messages < want {
				t.Errorf("%d of %d confirmed messages are left: %v", status.Messages, want, err)
			}
		})
	}
}
