package vhost

import (
	"slices"

	"github.com/sluicemq/sluice/internal/message"
)

// Whether a message is a duplicate, or finds a queue full, depends on the order
// of publishes. So it is decided when a batch is submitted, and not when the
// message is routed. Routing leaves a plan: what the message reaches, and which
// gates stand in between.

// stage is the part of a route behind one gate.
type stage struct {
	gate   *node // nil in the first stage
	queues []*queueNode
	next   []int // stages

	// The gate as it was, since a policy may change it before the message is admitted.
	delayer  *delayer       // nil unless it delays
	settings *queueSettings // nil unless it is a queue

	outcome outcome // scratch
}

// plan routes m again, stopping at each gate. first is nil for the default exchange.
func (p *Publisher) plan(first *exchangeNode, m *message.Message) []stage {
	stages := []stage{{}}
	for i := 0; i < len(stages); i++ {
		switch gate := stages[i].gate; {
		case gate == nil && first != nil && first != p.detour.releasedBy && first.gated():
			p.matches = append(p.matches[:0], &first.node)
		case gate == nil:
			p.reach(first, m, true)
		case gate.exchange != nil:
			p.reach(gate.exchange, m, true)
		default:
			stages[i].queues = []*queueNode{gate.queue}
			continue
		}
		for _, n := range p.matches {
			if n.gated() {
				at := slices.IndexFunc(stages, func(s stage) bool { return s.gate == n })
				if at < 0 {
					at, stages = len(stages), append(stages, stageBehind(n))
				}
				stages[i].next = append(stages[i].next, at)
			} else if n.queue != nil {
				stages[i].queues = append(stages[i].queues, n.queue)
			}
		}
	}
	return stages
}

func stageBehind(gate *node) stage {
	s := stage{gate: gate}
	if gate.queue != nil {
		s.settings = gate.queue.settings.Load()
	} else if gate.exchange.delays {
		s.delayer = gate.exchange.delayer
	}
	return s
}

// admission is a staged message that has a plan.
type admission struct {
	index  int // in the batch; -1 if it reaches no queue
	plan   []stage
	claims int // where its claims start in Publisher.claims, one for each stage

	persistent, ignoresLimits bool
	priority, bodySize        int
	delayMillis               uint64
	message                   *message.Message // a copy, if a gate may need one

	refusedBy map[*queueNode]struct{} // see detour
	origin    *Origin
	sequence  uint64
	waits     bool // for more than the logs that it enters
	refused   bool
}

// deferAdmission reports whether the message counts as routed. One that is held
// does. It is held as it was published, since BCC still has to route it.
func (p *Publisher) deferAdmission(m, published *message.Message, origin *Origin) bool {
	r, headers := &p.route, m.Properties.Headers()
	a := admission{
		index: -1, plan: r.plan, claims: len(p.claims), origin: origin, sequence: origin.Sequence,
		persistent: m.Properties.Persistent(), ignoresLimits: p.detour.ignoresLimits, refusedBy: p.detour.refusedBy,
		priority: priorityOf(m.Properties), bodySize: len(m.Body),
	}
	needsCopy := false
	for _, s := range r.plan {
		var c claim
		if s.gate != nil && !p.detour.direct {
			if s.gate.window != nil {
				c = s.gate.window.claim(headers)
			}
			if s.delayer != nil {
				a.delayMillis = delayMillis(m)
			}
			needsCopy = needsCopy || (s.settings != nil && s.settings.deadLettersOverflow)
		}
		p.claims = append(p.claims, c)
	}
	if len(r.logs) == 0 && a.delayMillis == 0 {
		p.claims = p.claims[:a.claims]
		return false
	}
	if p.mayOverflow = p.mayOverflow || needsCopy; needsCopy || a.delayMillis > 0 {
		a.message = published.Clone()
		p.heldBytes += len(m.Properties) + len(m.Body)
	}
	// Behind a delayed exchange that is the whole route, no log needs it yet.
	if heldAtOnce := a.delayMillis > 0 && r.startsWithDelay(); len(r.logs) > 0 && !heldAtOnce {
		a.index = p.batch.Add(m, r.logs, &origin.Ticket)
	}
	p.admissions, p.heldBytes = append(p.admissions, a), p.heldBytes+admissionBytes*len(r.plan)
	return true
}

// admissionBytes is roughly what each stage of an admission costs.
const admissionBytes = 128

func (r *route) startsWithDelay() bool {
	if len(r.plan[0].queues) > 0 || len(r.plan[0].next) != 1 {
		return false
	}
	return r.plan[1].delayer != nil
}
