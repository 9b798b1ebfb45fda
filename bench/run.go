package bench

import (
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"strings"
	"time"
)

// scenario is what a workload does in one run.
type scenario interface {
	play(ctx context.Context, r *run) (outcome, error)
}

// outcome is what one run measured.
type outcome struct {
	completed                  uint64
	elapsed                    time.Duration
	confirm, delivery, declare histogram
}

// run is one scenario played once against one broker.
type run struct {
	address   *Address
	isPeer    bool
	dial      dialFunc
	duration  time.Duration
	poolBytes int
	watchdog  watchdog

	began time.Time
	// name starts the name of all that the run declares. Those are noted before
	// the broker is asked, so a declare whose answer is lost is still undone.
	name              string
	queues, exchanges []string
}

// play leaves nothing behind on the broker, however the scenario ends.
func (r *run) play(ctx context.Context, s scenario) (outcome, error) {
	r.began, r.name = time.Now(), "bench-"+strings.ToLower(rand.Text()[:8])
	result, err := s.play(ctx, r)
	if cleanupErr := r.cleanUp(context.WithoutCancel(ctx)); cleanupErr != nil {
		err = errors.Join(err, fmt.Errorf("could not delete the queues and exchanges named %s*: %w", r.name, cleanupErr))
	}
	return result, err
}

func (r *run) now() time.Duration { return time.Since(r.began) }

func (r *run) connect(ctx context.Context) (connection, error) {
	defer r.watchdog.feed()
	return r.dial(ctx, r.address)
}

func (r *run) cleanUp(ctx context.Context) error {
	if len(r.queues)+len(r.exchanges) == 0 {
		return nil
	}
	return r.administer(ctx, (*admin).deleteAll)
}
