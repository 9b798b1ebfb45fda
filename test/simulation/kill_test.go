package simulation

import (
	"errors"
	"flag"
	"fmt"
	"testing"
	"time"

	"github.com/sluicemq/sluice/test/internal/program"
)

var kills = flag.Int("kills", 4, "how many times to kill the real program under load")

func TestKills(t *testing.T) {
	t.Parallel()
	path, err := program.Build(t.TempDir())
	if err != nil {
		t.Fatal(err)
	}
	campaign{
		flag: "kills", crashes: *kills, perWorld: 25,
		percent:    map[phase]int{flooded: 12, closing: 12, inUpkeep: 8},
		newMachine: func() machine { return &host{t: t, program: path, dataDir: t.TempDir()} },
	}.run(t)
}

// host is a machine that runs the real program on the real disk.
type host struct {
	t                *testing.T
	program, dataDir string
	startTime        time.Duration // of the last whole start
}

func (h *host) start(w *world) (*program.Process, error) {
	flags := []string{"--transient-memory", fmt.Sprint(transientMemory)}
	if w.cramped {
		flags = append(flags, "--memory-limit", crampedMemory.String())
	}
	return program.Start(h.t.Context(), h.program, h.dataDir, flags...)
}

// crash sometimes kills a broker during recovery first, which is not counted.
func (h *host) crash(w *world, when phase) (string, error) {
	for oneIn(w.random, 3) {
		process, err := h.start(w)
		if err != nil {
			return "", err
		}
		time.Sleep(time.Duration(w.random.Float64() * float64(h.startTime)))
		if err := process.Kill(); err != nil {
			return "", err
		}
	}
	began := time.Now()
	process, err := h.start(w)
	if err != nil {
		return "", err
	}
	url, httpAddress, err := process.Ready()
	if err != nil {
		return "", err
	}
	h.startTime = time.Since(began)
	steps, killed := 1+w.random.IntN(5000), false
	err = w.live(url, httpAddress, func(l *life, load func()) {
		if when == inUpkeep {
			l.idleUntilUpkeep()
		}
		load()
		l.awaitSteps(steps)
		l.doomed.Store(true)
		var err error
		if when == closing {
			err = process.Terminate()
			time.Sleep(time.Duration(l.random.Int64N(int64(5 * time.Millisecond))))
		}
		if err, killed = errors.Join(err, process.Kill()), true; err != nil {
			l.fail(err)
		}
	})
	if !killed {
		err = errors.Join(err, process.Kill())
	}
	return fmt.Sprintf("after %d steps", steps), err
}
