package queue

import (
	"math"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/store"
)

// Limit is a bound that may be absent. The zero Limit is.
type Limit struct {
	Set   bool
	Value uint64
}

func (l Limit) exceededBy(value uint64) bool { return l.Set && value > l.Value }

func (l Limit) orMax() uint64 {
	if l.Set {
		return l.Value
	}
	return math.MaxInt64
}

// Options are a queue's optional features. The zero Options has none.
type Options struct {
	// OrderBy allows one unsettled message for each key.
	OrderBy KeyFunc
	// SingleActive gives messages to one consumer, and to the next when it leaves.
	SingleActive bool

	// TTLMillis is how long after its arrival a message may be delivered.
	TTLMillis Limit
	// MaxMessages and MaxBodyBytes bound what is waiting. The queue drops from its
	// front, unless RefusesOverflow says that its publishers ask for Room first.
	MaxMessages, MaxBodyBytes Limit
	RefusesOverflow           bool

	// MaxReturns is how often a message may be requeued.
	MaxReturns Limit
	// ShowsReturns tells consumers that count, and stores it.
	ShowsReturns bool
	Backoff      Backoff

	// Undertaker takes the messages that die. Without one they are dropped.
	Undertaker Undertaker
	// Tally may be nil.
	Tally *Tally

	// The rest is for a queue that follows a stream.

	// Filter passes over the messages it rejects. It sees no body.
	Filter func(*message.Message) bool
	// OnSkip is told, under the queue's lock, when the stream has dropped messages
	// that the queue had yet to deliver.
	OnSkip func(messages uint64)
}

// Backoff holds a requeued message back for MinMillis times its returns, up to
// MaxMillis.
type Backoff struct {
	AfterFailure, AfterReturn bool
	MinMillis, MaxMillis      uint64
}

// Reconfigure changes a queue's expiry, limits, retries and undertaker. They
// apply to the messages that it already holds.
func (q *Queue) Reconfigure(to Options) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	o := &q.options
	to.OrderBy, to.SingleActive, to.Tally, to.Filter, to.OnSkip = o.OrderBy, o.SingleActive, o.Tally, o.Filter, o.OnSkip
	if *o = to; o.MaxBodyBytes.Set {
		q.countBytesExactly()
	}
	for _, l := range q.lanes {
		if o.ShowsReturns && l.notebook == nil && !q.follows {
			l.notebook = l.log.NewBookmark(store.NotesBookmark, "")
		}
	}
	if o.sweeps() {
		q.sweeps.Store(true)
	}
	q.Start()
}

func (o *Options) sweeps() bool    { return o.TTLMillis.Set || o.dropsHead() }
func (o *Options) dropsHead() bool { return o.LimitsLength() && !o.RefusesOverflow }

// LimitsLength reports whether the queue can be full.
func (o *Options) LimitsLength() bool { return o.MaxMessages.Set || o.MaxBodyBytes.Set }
