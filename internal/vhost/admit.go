package vhost

import (
	"cmp"
	"slices"

	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// outcome is what became of a message behind a stage. Of several, the last
// listed counts.
type outcome int

const (
	notVisited outcome = iota
	nowhere
	inMemory
	onDisk
	refused
)

// admissionPass takes one batch through its gates.
type admissionPass struct {
	batch     *store.Batch
	claims    []claim
	nowMillis uint64

	windows    []*window // those that were asked
	rooms      map[*queueNode]*queue.Room
	earliest   map[*delayer]uint64 // the least due time given to each
	overflowed []*undertaker       // those that dead-letter the message in hand
	accepted   []*store.Log        // by the message in hand
}

// admit takes out of the batch what its gates refuse or hold, and submits it.
func (p *Publisher) admit(submit func() store.Ticket) store.Ticket {
	p.vhost.admitting.Lock()
	defer p.vhost.admitting.Unlock()
	pass := admissionPass{
		batch: p.batch, nowMillis: nowMillis(),
		rooms: map[*queueNode]*queue.Room{}, earliest: map[*delayer]uint64{},
	}
	// Dead-lettering overflow adds to the admissions.
	for i := 0; i < len(p.admissions); i++ {
		pass.claims, pass.overflowed = p.claims, pass.overflowed[:0]
		pass.decide(&p.admissions[i])
		m, how := p.admissions[i].message, detour{refusedBy: p.admissions[i].refusedBy}
		for _, u := range pass.overflowed {
			u.from.tally.CountRefusal()
			u.forward(p, queue.Dead{Message: m, Cause: queue.Overflowed}, how, &Origin{})
		}
	}
	for _, w := range pass.windows {
		w.save(p.batch)
	}
	ticket := submit()
	for d, dueMillis := range pass.earliest {
		if !p.vhost.store.Notify(ticket, d, dueMillis) {
			d.Committed(dueMillis)
		}
	}
	// A duplicate is confirmed once its original is safe.
	safe := ticket
	for _, w := range pass.windows {
		w.ticket, w.touched = max(w.ticket, ticket), false
		safe = max(safe, w.ticket)
	}
	for i := range p.admissions {
		a := &p.admissions[i]
		if a.waits {
			a.origin.Ticket, ticket = max(a.origin.Ticket, safe), safe
		}
		if a.refused {
			a.origin.Refused = append(a.origin.Refused, a.sequence)
		}
	}
	p.admissions, p.claims, p.heldBytes = nil, nil, 0
	return ticket
}

func (pass *admissionPass) decide(a *admission) {
	for i := range a.plan {
		a.plan[i].outcome = notVisited
	}
	pass.accepted = pass.accepted[:0]
	a.refused = pass.visit(a, 0) == refused
	if a.index >= 0 {
		slices.SortFunc(pass.accepted, func(a, b *store.Log) int { return cmp.Compare(a.ID(), b.ID()) })
		pass.batch.Narrow(a.index, slices.Compact(pass.accepted))
	}
}

// visit remembers a key only if its message got somewhere and was not refused,
// so that one that is returned or nacked can be sent again.
func (pass *admissionPass) visit(a *admission, at int) outcome {
	s, c := &a.plan[at], &pass.claims[a.claims+at]
	if s.outcome != notVisited {
		return s.outcome
	}
	s.outcome = nowhere
	if c.made && pass.isDuplicate(s.gate.window, c) {
		a.waits = true
		return nowhere
	}
	if s.outcome = pass.stopAtGate(a, s); s.outcome == nowhere {
		for _, q := range s.queues {
			if q.closed.Load() {
				continue
			}
			log := q.logFor(a.priority)
			pass.accepted, s.outcome = append(pass.accepted, log), max(s.outcome, keptOn(log.Keeps(a.persistent)))
		}
		for _, next := range s.next {
			s.outcome = max(s.outcome, pass.visit(a, next))
		}
	}
	if c.made && (s.outcome == inMemory || s.outcome == onDisk) {
		s.gate.window.remember(c, pass.nowMillis, s.outcome == onDisk)
	}
	return s.outcome
}

func keptOn(disk bool) outcome {
	if disk {
		return onDisk
	}
	return inMemory
}

func (pass *admissionPass) isDuplicate(w *window, c *claim) bool {
	if !w.touched {
		w.touched, pass.windows = true, append(pass.windows, w)
	}
	return w.holds(c, pass.nowMillis)
}

// stopAtGate returns nowhere if the message goes on.
func (pass *admissionPass) stopAtGate(a *admission, s *stage) outcome {
	switch gate := s.gate; {
	case gate == nil || (gate.queue != nil && gate.queue.closed.Load()):
	case s.delayer != nil && a.delayMillis > 0:
		d, dueMillis := s.delayer, pass.nowMillis+a.delayMillis
		pass.batch.Include(d.timeline.Hold(a.message, dueMillis))
		pass.earliest[d], a.waits = min(cmp.Or(pass.earliest[d], never), dueMillis), true
		return keptOn(gate.durable)
	case s.settings != nil && s.settings.options.RefusesOverflow:
		q := gate.queue
		if takeRoom(pass.rooms, q, a.bodySize) || a.ignoresLimits {
			break
		}
		// Once for each queue, or full queues that dead-letter to each other would
		// multiply one message without end.
		if _, again := a.refusedBy[q]; s.settings.deadLettersOverflow && a.message != nil && !again {
			if a.refusedBy == nil {
				a.refusedBy = map[*queueNode]struct{}{}
			}
			a.refusedBy[q], pass.overflowed = struct{}{}, append(pass.overflowed, s.settings.undertaker)
		}
		return refused
	}
	return nowhere
}

// takeRoom needs VHost.admitting, for as long as rooms is in use.
func takeRoom(rooms map[*queueNode]*queue.Room, q *queueNode, bodySize int) bool {
	if rooms[q] == nil {
		rooms[q] = new(q.queue.Room())
	}
	return rooms[q].Take(bodySize)
}
