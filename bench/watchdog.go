package bench

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"
	"time"
)

const watchdogChecks = 10

var errStalled = errors.New("stalled")

// watchdog ends work that has stopped making progress.
type watchdog struct {
	patience time.Duration
	fed      atomic.Bool
}

func (w *watchdog) feed() { w.fed.Store(true) }

// guard runs work under a context that ends when work returns, stalls or cancels
// it. That breaks the connections dialled under it, so the cause is reported
// rather than the errors that follow from it.
func (w *watchdog) guard(ctx context.Context, work func(context.Context, context.CancelCauseFunc) error) error {
	ctx, cancel := context.WithCancelCause(ctx)
	var watching sync.WaitGroup
	defer watching.Wait()
	defer cancel(nil)
	watching.Go(func() { cancel(w.watch(ctx)) })

	err := work(ctx, cancel)
	if cause := context.Cause(ctx); cause != nil {
		return cause
	}
	return err
}

func (w *watchdog) watch(ctx context.Context) error {
	ticker := time.NewTicker(max(w.patience/watchdogChecks, time.Millisecond))
	defer ticker.Stop()
	for quiet := 0; quiet < watchdogChecks; {
		select {
		case <-ctx.Done():
			return nil
		case <-ticker.C:
		}
		if quiet++; w.fed.Swap(false) {
			quiet = 0
		}
	}
	return fmt.Errorf("%w: the broker made no progress for %s", errStalled, w.patience)
}
