package bench

import (
	"context"
	"errors"
	"fmt"
	"math"
)

const (
	// A broker reads faster than it writes, so a backlog takes longer to fill
	// than the run that it is meant to last.
	fillDurations   = 2
	maxFillMessages = 5_000_000
)

// timing says which part of a flow is measured.
type timing int

const (
	timeBoth       timing = iota // consumers run beside the publishers
	timePublishing               // consumers only check the result afterwards
	timeConsuming                // publishers only fill a backlog beforehand
)

// flow sends messages from publishers to a consumer on each queue.
type flow struct {
	layout        layout
	queueType     queueType
	peerQueueType queueType // where the peer needs another type to make the same promise

	publishers int
	bodyBytes  int
	persistent bool
	window     int // unconfirmed messages for each publisher; 0 leaves confirms off

	consuming consumeOptions
	order     func(publishers int) order // that each consumer must see
	timing    timing
}

func (f flow) play(ctx context.Context, r *run) (outcome, error) {
	kind := f.queueType
	if r.isPeer && f.peerQueueType != "" {
		kind = f.peerQueueType
	}
	t := &traffic{flow: f, run: r, bodies: newBodyPools(f.publishers, f.bodyBytes, r.poolBytes)}
	err := r.administer(ctx, func(a *admin) (err error) {
		t.route, err = f.layout(a, kind)
		return err
	})
	if err != nil {
		return outcome{}, err
	}

	var result outcome
	err = r.watchdog.guard(ctx, func(ctx context.Context, fail context.CancelCauseFunc) (err error) {
		if result, err = t.measure(ctx, fail); err == nil {
			t.close()
		}
		return err
	})
	if errors.Is(err, errStalled) {
		err = fmt.Errorf("%w, with %s", err, t.tally())
	}
	return result, err
}

func (f flow) quota(r *run) quota {
	if f.timing == timeConsuming {
		return quota{duration: fillDurations * r.duration, messages: uint64(maxFillMessages / f.publishers)}
	}
	return quota{duration: r.duration, messages: math.MaxUint64}
}

func (f flow) sampling() sampling {
	if f.window == 1 {
		return fullSampling
	}
	return sparseSampling
}
