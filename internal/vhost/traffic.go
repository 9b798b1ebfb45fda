package vhost

import (
	"sync/atomic"

	"github.com/sluicemq/sluice/queue"
)

// Traffic is what has happened in a vhost, or in all, since the broker started.
type Traffic struct {
	queue.Counts      // Published is by clients, and counts a message once
	Confirmed         uint64
	Returned, Dropped uint64 // unroutable, with the mandatory flag and without
	Skipped           uint64 // dropped by a stream before a reader came to them

	QueuesDeclared, QueuesCreated, QueuesDeleted uint64
}

type event int

const (
	published event = iota
	confirmed
	returned
	dropped
	skipped
	queueDeclared
	queueCreated
	queueDeleted
	events
)

type traffic struct {
	queues queue.Tally
	counts [events]atomic.Uint64
}

func (t *traffic) read() Traffic {
	n := func(e event) uint64 { return t.counts[e].Load() }
	all := Traffic{
		Counts: t.queues.Counts(), Confirmed: n(confirmed), Returned: n(returned), Dropped: n(dropped), Skipped: n(skipped),
		QueuesDeclared: n(queueDeclared), QueuesCreated: n(queueCreated), QueuesDeleted: n(queueDeleted),
	}
	all.Published = n(published)
	return all
}

func (v *VHost) count(e event, n uint64) {
	if n > 0 {
		v.traffic.counts[e].Add(n)
		v.set.traffic.counts[e].Add(n)
	}
}

// Traffic includes the queues that have been deleted.
func (v *VHost) Traffic() Traffic { return v.traffic.read() }

// Traffic includes the vhosts that have been deleted.
func (s *Set) Traffic() Traffic { return s.traffic.read() }

// CountConfirms adds to the confirms that publishers have been sent.
func (v *VHost) CountConfirms(n uint64) { v.count(confirmed, n) }

// flow counts what clients publish to one exchange, and the queues that it reaches.
type flow struct{ in, out atomic.Uint64 }

type flowCounts struct{ in, out, returned, dropped uint64 }

// stagedCounts counts a publisher's messages until they are submitted, so that a message
// costs no atomic operation, and one that is rolled back is not counted.
type stagedCounts struct {
	flow *flow // that the counts here are for
	flowCounts
	others map[*flow]flowCounts
}

func (s *stagedCounts) add(to *flow, queues int, routed, mandatory bool) {
	if to != s.flow {
		s.turnTo(to)
	}
	s.in++
	switch {
	case routed:
		s.out += uint64(queues)
	case mandatory:
		s.returned++
	default:
		s.dropped++
	}
}

func (s *stagedCounts) turnTo(to *flow) {
	if s.in > 0 {
		if s.others == nil {
			s.others = map[*flow]flowCounts{}
		}
		s.others[s.flow] = s.flowCounts
	}
	s.flow, s.flowCounts = to, s.others[to]
	delete(s.others, to)
}

func (s *stagedCounts) submit(v *VHost) {
	for to, counts := range s.others {
		counts.submit(v, to)
	}
	if s.in > 0 {
		s.flowCounts.submit(v, s.flow)
	}
	s.discard()
}

func (s *stagedCounts) discard() {
	s.flowCounts = flowCounts{}
	clear(s.others)
}

func (c flowCounts) submit(v *VHost, to *flow) {
	to.in.Add(c.in)
	to.out.Add(c.out)
	v.count(published, c.in)
	v.count(returned, c.returned)
	v.count(dropped, c.dropped)
}
