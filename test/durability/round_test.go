package durability

import (
	"errors"
	"math/rand/v2"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// starter starts a broker on whatever the last crash left behind.
type starter func() (url string, crash func())

// underEachCrash expects the check to hold under kill -9 and under power cuts.
func underEachCrash(t *testing.T, check func(*testing.T, *rand.Rand, starter) error) {
	t.Run("kills", func(t *testing.T) {
		t.Parallel()
		must(t, check(t, newRandom(t), kills(t)))
	})
	t.Run("power cuts", func(t *testing.T) {
		t.Parallel()
		random := newRandom(t)
		must(t, check(t, random, powerCuts(t, random)))
	})
}

// wantBroken expects a check to notice a fault that was planted for it.
func wantBroken(t *testing.T, found, want error) {
	t.Helper()
	if !errors.Is(found, want) {
		t.Fatalf("the check found %v, want: %v", found, want)
	}
}

// scenario is a workload that carries on from one broker to the next.
type scenario interface {
	// check looks at a broker that has just started, and has no other clients.
	check(c *client) error
	// start sets the clients to work on inputs that are numbered up to r.end.
	start(r *round)
}

const inputsPerRound = 600

// playRounds crashes the broker in the middle of each round, lets a last round
// finish and checks once more. It returns the first broken promise.
func playRounds(t *testing.T, random *rand.Rand, start starter, s scenario) error {
	for n := 0; ; n++ {
		url, crash := start()
		if err := s.check(connect(t, url)); err != nil || n > *crashes {
			crash()
			return err
		}
		r := &round{t: t, url: url, random: random, end: (n + 1) * inputsPerRound, ended: make(chan struct{})}
		if r.goal = r.end; n < *crashes {
			r.goal -= inputsPerRound/4 + random.IntN(inputsPerRound/2)
		}
		stalled := time.AfterFunc(patience, func() { r.note(func() error { return errors.New("the work has stalled") }) })
		s.start(r)
		<-r.ended
		stalled.Stop()
		crash()
		if r.clients.Wait(); r.err != nil {
			return r.err
		}
	}
}

// round is the life of one broker.
type round struct {
	t         *testing.T
	url       string
	random    *rand.Rand // the test's goroutine only
	end, goal int        // the broker is crashed when goal inputs are done
	clients   sync.WaitGroup
	ended     chan struct{}

	mu   sync.Mutex // also guards the scenario's state
	over bool
	err  error
}

// note records what a client has seen, and reports whether the round goes on. A
// simulated broker runs on after its disk is copied, so once the round is over
// nothing it says is a promise.
func (r *round) note(record func() error) bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.over {
		return false
	}
	if r.err = record(); r.err != nil || r.over {
		r.over = true
		close(r.ended)
	}
	return !r.over
}

// reached tells how many inputs are done. Call it within note.
func (r *round) reached(done int) { r.over = done >= r.goal }

// run runs a client, with a new connection each time it returns nil. An error
// counts unless the crash explains it.
func (r *round) run(work func(*client, *rand.Rand) error) {
	random := rand.New(rand.NewPCG(r.random.Uint64(), 0))
	r.clients.Go(func() {
		for going := true; going; {
			c, err := dial(r.t, r.url)
			if err == nil {
				err = work(c, random)
			}
			going = r.note(func() error { return err })
		}
	})
}

var errConsumerEnded = errors.New("the consumer ended")

// feed carries on a stream in which each message is its own offset.
func (r *round) feed(stream string, decorate func(n int, message *amqp.Publishing)) {
	c := connect(r.t, r.url)
	first := c.count(stream)
	r.clients.Go(func() {
		var err error
		for n := first; n < r.end && err == nil; n++ {
			message := numbered(n)
			decorate(n, &message)
			if n%20 == 0 { // slow enough that the workers sometimes catch up
				err = c.confirmed("", stream, message)
			} else {
				err = c.Publish("", stream, false, false, message)
			}
		}
		r.note(func() error { return err })
	})
}
