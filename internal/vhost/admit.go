package vhost

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/store"
)

// Whether a message is a duplicate depends on the order of publishes, so it is
// decided when a batch is submitted and not when the message is routed. Routing
// leaves a plan: what the message reaches, and which windows stand in between.

// stage is the part of a route behind one window. The first stage has none.
type stage struct {
	window *window
	logs   []*store.Log
	next   []int // stages

	outcome outcome // scratch
}

// outcome is the best that became of a message behind a stage.
type outcome int

const (
	notVisited outcome = iota
	nowhere
	inMemory
	onDisk
)

// admission is a staged message that has a plan.
type admission struct {
	index      int // in the batch
	plan       []stage
	claims     int // where its claims start in Publisher.claims, one for each stage
	persistent bool
	ticket     *store.Ticket
	duplicate  bool
}

// plan routes m again, stopping at each window. first is nil for the default exchange.
func (p *Publisher) plan(first *exchangeNode, m *message.Message) []stage {
	stages, behind := []stage{{}}, []*node{nil}
	for i := 0; i < len(stages); i++ {
		switch n := behind[i]; {
		case n == nil && first != nil && first.window != nil:
			p.matches = append(p.matches[:0], &first.node)
		case n == nil:
			p.reach(first, m, true)
		case n.exchange != nil:
			p.reach(n.exchange, m, true)
		default:
			stages[i].logs = []*store.Log{n.queue.log}
			continue
		}
		for _, n := range p.matches {
			if n.window != nil {
				at := slices.Index(behind, n)
				if at < 0 {
					at, stages, behind = len(stages), append(stages, stage{window: n.window}), append(behind, n)
				}
				stages[i].next = append(stages[i].next, at)
			} else if n.queue != nil {
				stages[i].logs = append(stages[i].logs, n.queue.log)
			}
		}
	}
	return stages
}

func (p *Publisher) deferAdmission(index int, m *message.Message, ticket *store.Ticket) {
	plan, headers := p.route.plan, m.Properties.Headers()
	p.admissions = append(p.admissions, admission{
		index: index, plan: plan, claims: len(p.claims), persistent: m.Properties.Persistent(), ticket: ticket,
	})
	p.claims = append(p.claims, claim{})
	for i := 1; i < len(plan); i++ {
		p.claims = append(p.claims, plan[i].window.claim(headers))
	}
}

// admit drops the duplicates from the batch, adds the new keys to it, and submits it.
func (p *Publisher) admit(submit func() store.Ticket) store.Ticket {
	p.vhost.admitting.Lock()
	defer p.vhost.admitting.Unlock()
	pass := admissionPass{claims: p.claims, nowMillis: uint64(time.Now().UnixMilli())}
	for i := range p.admissions {
		p.batch.Narrow(p.admissions[i].index, pass.decide(&p.admissions[i]))
	}
	for _, w := range pass.windows {
		w.save(p.batch)
	}
	ticket := submit()
	for _, w := range pass.windows {
		w.ticket, w.touched = max(w.ticket, ticket), false
		pass.originals = max(pass.originals, w.ticket)
	}
	// A duplicate is confirmed once its original is safe.
	for _, a := range p.admissions {
		if a.duplicate {
			*a.ticket, ticket = max(*a.ticket, pass.originals), max(ticket, pass.originals)
		}
	}
	p.admissions, p.claims = nil, nil
	return ticket
}

type admissionPass struct {
	claims    []claim
	nowMillis uint64
	windows   []*window // those that were asked
	originals store.Ticket
	accepted  []*store.Log // by the message in hand
}

func (pass *admissionPass) decide(a *admission) []*store.Log {
	for i := range a.plan {
		a.plan[i].outcome = notVisited
	}
	pass.accepted = pass.accepted[:0]
	pass.visit(a, 0)
	slices.SortFunc(pass.accepted, func(a, b *store.Log) int { return cmp.Compare(a.ID(), b.ID()) })
	return slices.Compact(pass.accepted)
}

// visit remembers a key only if its message got somewhere, so that one returned
// as unroutable can be sent again.
func (pass *admissionPass) visit(a *admission, at int) outcome {
	s, c := &a.plan[at], &pass.claims[a.claims+at]
	if s.outcome != notVisited {
		return s.outcome
	}
	s.outcome = nowhere
	if c.made {
		if !s.window.touched {
			s.window.touched, pass.windows = true, append(pass.windows, s.window)
		}
		if s.window.holds(c, pass.nowMillis) {
			a.duplicate = true
			return nowhere
		}
	}
	for _, log := range s.logs {
		pass.accepted, s.outcome = append(pass.accepted, log), max(s.outcome, inMemory)
		if log.Keeps(a.persistent) {
			s.outcome = onDisk
		}
	}
	for _, next := range s.next {
		s.outcome = max(s.outcome, pass.visit(a, next))
	}
	if c.made && s.outcome != nowhere {
		s.window.remember(c, pass.nowMillis, s.outcome == onDisk)
	}
	return s.outcome
}
