// Package migrate moves a live broker's definitions and messages into Sluice.
//
// It keeps no state of its own. A queue's message is acknowledged at the source
// only once the target has confirmed it, so what is still at the source is what
// is left to do. A stream is not emptied by reading, so each copy carries its
// old offset, and the newest copy says where to go on.
package migrate

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluicemq/sluice/internal/apiclient"
)

// The default and the largest Options.Window.
const (
	DefaultWindow = 500
	MaxWindow     = 10_000
)

// Options say what to move, and where.
type Options struct {
	Source, Target *apiclient.Client // each logs in as an administrator
	VHosts         []string          // none means all

	SkipDefinitions, SkipMessages bool

	// Window is the most messages of one queue that are on their way at once, and
	// so the most that an abrupt end can leave in both brokers.
	Window   int
	Progress Progress
}

// Progress is told how a run goes, from several goroutines.
type Progress interface {
	Expect(messages int64) // an estimate, given once and first
	Moved()                // one more
	Notice(text string)
}

type migration struct {
	Options
	// exactCounts is false for RabbitMQ, whose API is some seconds behind.
	exactCounts bool
	report      *Report
}

// Run migrates until it is done or ctx ends. The report is never nil, and the
// error is nil only if nothing is left.
func Run(ctx context.Context, options Options) (*Report, error) {
	m := &migration{Options: options, report: &Report{Unsupported: []string{}, Notes: []string{}, Queues: []*Outcome{}}}
	err := m.run(ctx)
	if ctx.Err() != nil {
		err = fmt.Errorf("%w: run the same command again to go on", context.Cause(ctx))
	}
	return m.report, m.report.conclude(err)
}

func (m *migration) run(ctx context.Context) error {
	if m.Window < 1 || m.Window > MaxWindow {
		return fmt.Errorf("the window must be from 1 to %d messages", MaxWindow)
	}
	if err := m.checkBrokers(ctx); err != nil {
		return err
	}
	if !m.SkipDefinitions {
		if err := m.copyDefinitions(ctx); err != nil {
			return err
		}
	}
	if m.SkipMessages {
		return nil
	}
	return m.moveMessages(ctx)
}

func (m *migration) checkBrokers(ctx context.Context) error {
	product, err := identify(ctx, m.Target)
	if err != nil {
		return fmt.Errorf("the target: %w", err)
	}
	if product != sluice {
		return fmt.Errorf("the target, %s, is not Sluice: are source and target the wrong way round?", m.Target)
	}
	if product, err = identify(ctx, m.Source); err != nil {
		return fmt.Errorf("the source: %w", err)
	}
	m.exactCounts = product == sluice
	for _, name := range m.VHosts {
		_, err := apiclient.Get[struct{}](ctx, m.Source, apiclient.API("vhosts", name))
		if apiclient.IsNotFound(err) {
			return fmt.Errorf("the source has no vhost %q", name)
		} else if err != nil {
			return fmt.Errorf("vhost %q: %w", name, err)
		}
	}
	return nil
}

func (m *migration) wants(vhost string) bool {
	return len(m.VHosts) == 0 || slices.Contains(m.VHosts, vhost)
}

func (m *migration) moveMessages(ctx context.Context) error {
	queues, err := m.listQueues(ctx)
	if err != nil {
		return err
	}
	var expected int64
	byVHost := map[string][]*Outcome{}
	for _, q := range queues {
		byVHost[q.VHost] = append(byVHost[q.VHost], m.report.add(q))
		expected += q.Messages
	}
	m.Progress.Expect(expected)
	for _, vhost := range slices.Sorted(maps.Keys(byVHost)) {
		err := m.moveVHost(ctx, vhost, byVHost[vhost])
		if errors.Is(err, errSameBroker) {
			return err
		}
		for _, outcome := range byVHost[vhost] {
			// An interrupt is the run's error, and no problem of a queue that has nothing left.
			if !outcome.settled && (ctx.Err() == nil || outcome.Left > 0) {
				outcome.fail(err)
			}
		}
	}
	return m.findStragglers(ctx)
}
