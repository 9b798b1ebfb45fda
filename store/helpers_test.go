package store

import (
	"fmt"
	"math/rand/v2"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/goleak"
	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m, goleak.IgnoreAnyFunction("os/signal.loop")) }

var (
	transient  = wire.Properties{0x00, 0x00}
	persistent = wire.Properties{0x10, 0x00, 2}
)

const testTransientBytes = 256 << 10

func tryOpen(fs FS, dir string) (*Store, error) {
	return Open(Options{Dir: dir, FS: fs, TransientBytes: testTransientBytes, Logger: zap.NewNop()})
}

func open(t *testing.T, fs FS) *Store {
	t.Helper()
	s, err := tryOpen(fs, "data")
	must(t, err)
	return s
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// noise does not compress.
func noise(seed byte, size int) []byte {
	data := make([]byte, size)
	_, _ = rand.NewChaCha8([32]byte{seed}).Read(data)
	return data
}

func stage(s *Store, logs []*Log, properties wire.Properties, bodies ...[]byte) Ticket {
	var ticket Ticket
	batch := s.NewBatch()
	for _, body := range bodies {
		batch.Add(&message.Message{Exchange: []byte("x"), RoutingKey: []byte("key"), Properties: properties, Body: body}, logs, &ticket)
	}
	batch.Submit()
	return ticket
}

func publish(t *testing.T, logs []*Log, properties wire.Properties, bodies ...[]byte) {
	t.Helper()
	s := logs[0].store
	must(t, s.Wait(stage(s, logs, properties, bodies...)))
}

// settleCommits waits for the commits that nobody else would.
func settleCommits(t *testing.T, s *Store) {
	t.Helper()
	s.mu.Lock()
	ticket := s.hurry()
	s.mu.Unlock()
	must(t, s.Wait(ticket))
}

// readAll returns the bodies from offset on. With settle it consumes them.
func readAll(t *testing.T, l *Log, offset uint64, settle bool) (bodies []string) {
	t.Helper()
	r := l.NewReader(offset, nil)
	defer r.Close()
	var progress Progress
	for {
		record, err := r.Peek()
		if must(t, err); record == nil {
			return bodies
		}
		_, err = r.LoadBody()
		must(t, err)
		bodies = append(bodies, string(record.Body))
		if settle {
			if record.Offset >= progress.End() {
				l.Track(&progress, *r.Chunk())
			}
			progress.Settle(record.Offset)
			l.store.ApplyLazily(&Settlement{l, []*Progress{&progress}, progress.First})
		}
		r.Advance()
	}
}

// countKeys returns how many keys there are of each space and kind.
func countKeys(t *testing.T, s *Store) map[string]int {
	t.Helper()
	settleCommits(t, s)
	counts := map[string]int{}
	must(t, s.scan(keyRange{}, func(it *pebble.Iterator) (bool, error) {
		counts[string(it.Key()[:2])]++
		return true, nil
	}))
	return counts
}

func numbered(from, to int) (bodies [][]byte) {
	for i := from; i < to; i++ {
		bodies = append(bodies, fmt.Appendf(nil, "message %d", i))
	}
	return bodies
}
