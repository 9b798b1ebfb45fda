package queue

import "sync/atomic"

// Counts is what has happened to messages since the broker started.
type Counts struct {
	Published                 uint64
	Delivered, DeliveredNoAck uint64
	Got, GotNoAck, GotEmpty   uint64 // by basic.get
	Redelivered, Acked        uint64
	// The deaths, whether they were dead-lettered or dropped.
	Expired, Overflowed, Rejected, OverLimit uint64
}

// Deliveries counts those to consumers and by basic.get.
func (c Counts) Deliveries() uint64 { return c.Delivered + c.DeliveredNoAck + c.Got + c.GotNoAck }

type event int

const (
	delivered event = iota
	deliveredNoAck
	got
	gotNoAck
	gotEmpty
	redelivered
	acked
	expired
	overflowed
	rejected
	overLimit
	events
)

func (c Cause) event() event {
	switch c {
	case Expired:
		return expired
	case Overflowed:
		return overflowed
	case OverDelivered:
		return overLimit
	}
	return rejected
}

// Tally counts for any number of queues, and takes no lock to read.
type Tally struct {
	// Parent counts all that this one does. It may be nil.
	Parent *Tally
	counts [events]atomic.Uint64
}

// Counts leaves Published at 0: a queue does not see its log grow.
func (t *Tally) Counts() Counts {
	n := func(e event) uint64 { return t.counts[e].Load() }
	return Counts{
		Delivered: n(delivered), DeliveredNoAck: n(deliveredNoAck), Got: n(got), GotNoAck: n(gotNoAck), GotEmpty: n(gotEmpty),
		Redelivered: n(redelivered), Acked: n(acked),
		Expired: n(expired), Overflowed: n(overflowed), Rejected: n(rejected), OverLimit: n(overLimit),
	}
}

// CountRefusal counts a message that a full queue has dead-lettered in place of taking it.
func (t *Tally) CountRefusal() { t.add(overflowed, 1) }

func (t *Tally) add(e event, n uint64) {
	for ; t != nil; t = t.Parent {
		t.counts[e].Add(n)
	}
}

// tally passes on what one turn of the lock has counted, so that a message costs
// no atomic operation.
func (q *Queue) tally() {
	for e, n := range q.untallied {
		if n > 0 {
			q.options.Tally.add(event(e), uint64(n))
		}
	}
	q.untallied = [events]uint32{}
}

func (q *Queue) countHandout(next *candidate, settled bool) {
	e := delivered
	if next.purpose == getting {
		e = got
	}
	if settled {
		e++
	}
	if q.untallied[e]++; next.Redelivered {
		q.untallied[redelivered]++
	}
}
