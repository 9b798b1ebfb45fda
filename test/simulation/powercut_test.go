package simulation

import (
	"cmp"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

var cuts = flag.Int("cuts", 100, "how many power cuts to simulate")

func TestPowerCuts(t *testing.T) {
	t.Parallel()
	tally := map[string]int{}
	campaign{
		flag: "cuts", crashes: *cuts, perWorld: 100,
		percent:    map[phase]int{recovering: 25, closing: 10, flooded: 2, inUpkeep: 1},
		newMachine: func() machine { return &simulated{contents: vfs.NewCrashableMem(), tally: tally} },
	}.run(t)
	for _, where := range slices.Sorted(maps.Keys(tally)) {
		t.Logf("%6d %s", tally[where], where)
	}
}

// lastWords is how long a broker may talk on after its disk has died, which is
// when one that does not wait for its syncs gives itself away.
const lastWords = 500 * time.Microsecond

// simulated is a machine with a broker in this process, on a disk in memory.
type simulated struct {
	contents  *vfs.MemFS
	lastStart startLength // of the last that was not cut short
	tally     map[string]int
}

func (m *simulated) crash(w *world, when phase) (string, error) {
	d := newDisk(m.contents, w.random.Uint64())
	var length startLength
	if when == recovering {
		d.cutWhen(m.lastStart.trigger(w.random))
		d.release() // there are no clients to tell
	} else {
		d.cutWhen(length.count)
	}
	b, err := boot(d, w.memoryLimit())
	if err != nil {
		return "", err
	}
	if when == recovering {
		d.cutNow()
	} else {
		d.cutWhen(nil)
		m.lastStart = length
		err = w.live(b.URL(), b.HTTPAddr().String(), powerCut{d, b.Broker}.during(when))
		d.cutNow()
		d.release()
	}
	err = errors.Join(err, b.stop())
	m.contents = d.survivor
	m.tally[fmt.Sprintf("%s, at %s", when, d.cutAt.file)]++
	return d.cutAt.String(), err
}

// embedded is a broker that must log no errors.
type embedded struct {
	*broker.Broker
	complaints *observer.ObservedLogs
}

func boot(d *disk, memoryLimit config.ByteSize) (embedded, error) {
	settings := config.Ephemeral()
	settings.TransientMemory, settings.MemoryLimit = transientMemory, memoryLimit
	core, complaints := observer.New(zap.ErrorLevel)
	b, err := broker.Start(settings, broker.WithFS(d), broker.WithLogger(zap.New(core)))
	if err != nil {
		err = fmt.Errorf("%w: the broker does not start: %w", errBroken, err)
	}
	return embedded{b, complaints}, err
}

func (b embedded) stop() error {
	err := b.Close()
	for _, entry := range b.complaints.All() {
		err = errors.Join(err, fmt.Errorf("the broker logged: %s %v", entry.Message, entry.ContextMap()))
	}
	return err
}

// startLength counts the moments of a start.
type startLength struct{ all, rare int }

// count is a trigger that never fires.
func (l *startLength) count(now moment) bool {
	if l.all++; now.isRare() {
		l.rare++
	}
	return false
}

// trigger cuts short a start that is like the one counted, or a first one.
func (l *startLength) trigger(random *rand.Rand) func(moment) bool {
	const firstStart = 100
	if oneIn(random, 4) {
		return within(cmp.Or(l.all, firstStart), random, anyMoment)
	}
	return within(cmp.Or(l.rare, firstStart), random, moment.isRare)
}

// within is a trigger for one of the next moments of some kind.
func within(moments int, random *rand.Rand, counts func(moment) bool) func(moment) bool {
	return nth(1+random.IntN(moments), counts)
}

func nth(n int, counts func(moment) bool) func(moment) bool {
	return func(now moment) bool {
		if counts(now) {
			n--
		}
		return n <= 0
	}
}

func either(first, second func(moment) bool) func(moment) bool {
	return func(now moment) bool { return first(now) || second(now) }
}

type powerCut struct {
	disk   *disk
	broker *broker.Broker
}

func (p powerCut) during(when phase) crasher {
	return func(l *life, load func()) {
		switch when {
		case flooded:
			p.disk.cutWhen(either(within(150, l.random, moment.isRare), within(6000, l.random, moment.inFlush)))
		case inUpkeep:
			l.idleUntilUpkeep()
			p.disk.cutWhen(within(50, l.random, moment.isRare))
		case working:
			p.disk.cutWhen(within(200, l.random, anyMoment))
		}
		load()
		if when == closing {
			l.awaitSteps(l.random.IntN(60))
			l.doomed.Store(true)
			p.disk.cutWhen(within(25, l.random, anyMoment))
			go func() {
				_ = p.broker.Close() // a later call gives the same result
				p.disk.cutNow()
			}()
		}
		l.await(p.disk.dead)
		time.Sleep(lastWords)
	}
}
