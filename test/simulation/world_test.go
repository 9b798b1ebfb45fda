package simulation

import (
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var seed = flag.Uint64("seed", 1, "seed of the first world; each further world takes the next number")

// workload is some clients, and a model of what they have been promised.
type workload interface {
	// declare makes its topology, once in a world.
	declare(*client) error
	// audit compares a broker that has just started with the model, and then brings
	// the model up to date with whatever was in doubt.
	audit(*client) error
	// clients returns what each of its connections does in the coming life.
	clients() []step
}

// world is the models that belong to one data directory.
type world struct {
	random    *rand.Rand
	workloads []workload
	flood     *flood
	declared  bool
	cramped   bool // in the coming life
}

func newWorld(seed uint64) *world {
	random := rand.New(rand.NewPCG(seed, 0))
	w := &world{random: random, flood: newFlood(random)}
	w.workloads = []workload{
		newLapses(random), // first, or a queue that is back would expire unseen
		newTraffic(random), newChurn(random), newDeaths(random), newResends(random), newDebuts(random),
		newRefusals(random), newAgeing(random), newShards(random), newSpills(random), w.flood,
	}
	return w
}

// crasher calls load to set the clients to work, and returns once the broker can
// promise nothing more.
type crasher func(l *life, load func())

// live audits a broker that has just started, and has it crash under load.
func (w *world) live(url, httpAddress string, crash crasher) error {
	l := newLife(url, httpAddress, w.random)
	if w.cramped {
		l.frameBytes = crampedFrameBytes
	}
	watchdog := time.AfterFunc(patience, func() {
		l.fail(errors.New("the broker has stalled"))
		l.hangUp()
	})
	defer watchdog.Stop()
	load, err := w.prepare(l)
	if err == nil {
		crash(l, load)
	}
	return errors.Join(l.end(), err)
}

func (w *world) prepare(l *life) (load func(), err error) {
	if err := w.audit(l); err != nil {
		return nil, err
	}
	clients := map[*client]step{}
	for _, work := range w.workloads {
		for _, next := range work.clients() {
			c, err := l.connect()
			if err != nil {
				return nil, err
			}
			clients[c] = next
		}
	}
	return func() {
		for c, next := range clients {
			l.run(c, next)
		}
	}, nil
}

func (w *world) audit(l *life) error {
	c, err := l.connect()
	if err == nil && !w.declared {
		w.declared, err = true, w.declare(c)
	}
	if err != nil {
		return err
	}
	for _, work := range w.workloads {
		if err := work.audit(c); err != nil {
			return fmt.Errorf("audit: %w", err)
		}
	}
	if w.cramped {
		if err := hoard(c); err != nil {
			return err
		}
	}
	return checkHealth(l.httpAddress)
}

func (w *world) declare(c *client) error {
	err := c.declare(barrierStream, streamWith(amqp.Table{"x-max-length": 1}))
	for _, work := range w.workloads {
		err = errors.Join(err, work.declare(c))
	}
	return err
}

// phase is what a broker is doing when it crashes.
type phase string

const (
	working    phase = "under load"
	flooded    phase = "in a flood"
	inUpkeep   phase = "during upkeep"
	closing    phase = "while closing"
	recovering phase = "while recovering"
)

// schedule returns the phases of a world's crashes in random order, with those
// during recovery in runs. A phase that has a share comes at least once.
func schedule(random *rand.Rand, crashes int, percent map[phase]int) []phase {
	var runs [][]phase
	left := crashes
	for _, p := range slices.Sorted(maps.Keys(percent)) {
		for count := min(left, max(1, crashes*percent[p]/100)); count > 0; {
			length := 1
			if p == recovering {
				length = min(count, 1+random.IntN(4))
			}
			runs, count, left = append(runs, slices.Repeat([]phase{p}, length)), count-length, left-length
		}
	}
	runs = append(runs, slices.Repeat([][]phase{{working}}, left)...)
	random.Shuffle(len(runs), func(i, j int) { runs[i], runs[j] = runs[j], runs[i] })
	return slices.Concat(runs...)
}

// machine runs one world's brokers.
type machine interface {
	// crash starts a broker on what the last one left, and crashes it in that phase.
	// It describes the moment.
	crash(w *world, when phase) (moment string, err error)
}

// campaign is a number of crashes, spread over worlds so that disks stay small.
type campaign struct {
	flag              string // that sets crashes
	crashes, perWorld int
	percent           map[phase]int // of the crashes; the rest are under load
	newMachine        func() machine
}

func (c campaign) run(t *testing.T) {
	start := time.Now()
	for worldSeed, left := *seed, c.crashes; left > 0; worldSeed, left = worldSeed+1, left-c.perWorld {
		crashes := min(left, c.perWorld)
		if err := c.runWorld(newWorld(worldSeed), crashes); err != nil {
			t.Fatalf("seed %d, %v\nrepeat with: go test ./test/simulation -run '^%s$' -seed=%d -%s=%d -count=20 -failfast",
				worldSeed, err, t.Name(), worldSeed, c.flag, crashes)
		}
	}
	t.Logf("%d %s from seed %d in %v", c.crashes, c.flag, *seed, time.Since(start).Round(time.Millisecond))
}

func (c campaign) runWorld(w *world, crashes int) error {
	m, last := c.newMachine(), "none"
	// One more life audits the last crash.
	for done, when := range append(schedule(w.random, crashes, c.percent), working) {
		w.flood.on, w.cramped = when == flooded, oneIn(w.random, 6)
		moment, err := m.crash(w, when)
		if err != nil {
			return fmt.Errorf("after %d %s (the last: %s): %w", done, c.flag, last, err)
		}
		last = fmt.Sprintf("%s, %s", when, moment)
	}
	return nil
}
