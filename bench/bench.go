package bench

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"time"
)

// Plan says what to measure. Only Peer, SkipUnsupported and Progress may be left out.
type Plan struct {
	Workloads []Workload
	Broker    *Address
	Peer      *Address
	Client    Client
	// Duration is how long each run publishes.
	Duration time.Duration
	// Runs is how often each workload runs against each broker.
	Runs int
	// StallTimeout is how long a broker may make no progress.
	StallTimeout time.Duration
	// SkipUnsupported leaves out the workloads that need Sluice when Broker is
	// something else. Otherwise that is an error.
	SkipUnsupported bool
	// Progress is called before each run, and never during one.
	Progress func(Step)

	poolBytes int // tests save time with fewer distinct bodies
}

// Step is a run that is about to start.
type Step struct {
	Workload    string
	Address     *Address
	Done, Total int // runs of the whole plan
}

// Run carries out the plan and stops at the first failure. Even then the report
// holds the workloads that were completed, and the queues are deleted.
func Run(ctx context.Context, plan Plan) (Report, error) {
	if err := plan.validate(); err != nil {
		return Report{}, err
	}
	dial, err := plan.Client.dialer()
	if err != nil {
		return Report{}, err
	}
	return plan.carryOut(ctx, dial)
}

func (p Plan) validate() error {
	switch {
	case p.Broker == nil:
		return errors.New("no broker to measure")
	case p.Duration <= 0:
		return fmt.Errorf("the duration must be positive, not %s", p.Duration)
	case p.Runs <= 0:
		return fmt.Errorf("the number of runs must be positive, not %d", p.Runs)
	case p.StallTimeout <= 0:
		return fmt.Errorf("the stall timeout must be positive, not %s", p.StallTimeout)
	}
	return nil
}

func (p Plan) carryOut(ctx context.Context, dial dialFunc) (Report, error) {
	report := Report{Broker: p.Broker.String(), Client: p.Client, DurationSeconds: p.Duration.Seconds(), Runs: p.Runs}
	if p.Peer != nil {
		report.Peer = p.Peer.String()
	}
	workloads, skipped, err := p.schedule(ctx, dial)
	if err != nil {
		return report, err
	}
	report.Skipped = skipped

	var step Step
	for _, workload := range workloads {
		step.Total += p.Runs * len(p.sides(workload))
	}
	for _, workload := range workloads {
		sides := p.sides(workload)
		outcomes := make([][]outcome, len(sides))
		for turn := range p.Runs * len(sides) {
			side := turn % len(sides)
			step.Workload, step.Address = workload.Name, sides[side]
			if p.Progress != nil {
				p.Progress(step)
			}
			runtime.GC() // so that one run does not pay for the garbage of the last
			r := p.newRun(sides[side], dial)
			r.isPeer = side > 0
			measured, err := r.play(ctx, workload.scenario)
			if err != nil {
				return report, fmt.Errorf("%s on %s: %w", workload.Name, r.address, err)
			}
			outcomes[side] = append(outcomes[side], measured)
			step.Done++
		}
		report.add(workload, outcomes)
	}
	return report, nil
}

func (p Plan) newRun(address *Address, dial dialFunc) *run {
	r := &run{address: address, dial: dial, duration: p.Duration, poolBytes: cmp.Or(p.poolBytes, usualPoolBytes)}
	r.watchdog.patience = p.StallTimeout
	return r
}
