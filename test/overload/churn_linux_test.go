package overload

import (
	"context"
	"errors"
	"flag"
	"io/fs"
	"math/rand/v2"
	"os"
	"path/filepath"
	"runtime"
	"slices"
	"sync"
	"testing"
	"time"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

var (
	churn = flag.Duration("churn", 3*time.Second, "how long the mixed load runs")
	seed  = flag.Uint64("seed", 1, "seed for the mixed load")
)

const (
	churnRounds = 12
	// Caches and retention take about this long to fill.
	warmUp = 2 * time.Minute
)

// gauge is something that must not grow from round to round.
type gauge struct {
	name    string
	warms   bool // it is flat only after warmUp
	slack   int  // on top of a tenth
	read    func() int
	samples []int
}

// The same load runs against the real program, and against a broker in this
// process, whose goroutines and heap can be counted once the clients have gone.
func TestMixedLoadEndsFlat(t *testing.T) {
	t.Logf("-seed=%d", *seed)
	dataDir, cfg := t.TempDir(), config.Ephemeral()
	s := serve(t, programPath(t), dataDir)
	cfg.InMemory, cfg.DataDir = false, t.TempDir()
	embedded, err := broker.Start(cfg)
	must(t, err)
	defer func() { must(t, embedded.Close()) }()

	gauges := []*gauge{
		{name: "resident MiB", warms: true, slack: 32, read: func() int { return s.usage().ResidentBytes / mib }},
		{name: "disk MiB", warms: true, slack: 64, read: func() int { return diskBytes(dataDir) / mib }},
		{name: "descriptors", warms: true, slack: 16, read: func() int { return s.usage().Files }},
		{name: "sockets", read: func() int { return s.usage().Sockets }},
		{name: "embedded heap MiB", warms: true, slack: 8, read: liveHeapMiB},
		{name: "embedded goroutines", read: runtime.NumGoroutine},
	}
	for round := range churnRounds {
		ctx, stop := context.WithTimeout(t.Context(), *churn/churnRounds)
		runMixedLoad(ctx, t, rand.New(rand.NewPCG(*seed, uint64(round))), s.url, embedded.URL())
		stop()
		for _, g := range gauges {
			g.samples = append(g.samples, g.read())
		}
	}
	for _, g := range gauges {
		t.Log(g.name, g.samples)
		if early := slices.Max(g.samples[2:6]); !g.warms {
			// The last clients may still be leaving.
			eventually(t, g.name+" are as few as before", func() bool { return g.read() <= early })
		} else if late := slices.Min(g.samples[churnRounds-3:]); *churn >= 6*warmUp && late > early+early/10+g.slack {
			t.Errorf("%s grew from %d to %d", g.name, early, late)
		}
	}
}

// runMixedLoad has each kind of client connect again and again.
func runMixedLoad(ctx context.Context, t *testing.T, random *rand.Rand, urls ...string) {
	var clients sync.WaitGroup
	for _, url := range urls {
		for name, visit := range visits {
			random := rand.New(rand.NewPCG(random.Uint64(), 0))
			clients.Go(func() {
				for ctx.Err() == nil && !t.Failed() {
					c, err := dial(t, url)
					if err == nil {
						err = errors.Join(visit(c, random), c.sock.Close())
					}
					if err != nil {
						t.Errorf("%s: %v", name, err)
					}
				}
			})
		}
	}
	clients.Wait()
}

func liveHeapMiB() int {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // the second empties the pools
	runtime.ReadMemStats(&stats)
	return (int(stats.HeapAlloc) - len(noise())) / mib
}

func diskBytes(dir string) (total int) {
	// Files come and go meanwhile.
	_ = filepath.WalkDir(dir, func(path string, _ fs.DirEntry, _ error) error {
		if info, err := os.Stat(path); err == nil {
			total += int(info.Size())
		}
		return nil
	})
	return total
}
