package queue

import (
	"math"

	"github.com/sluicemq/sluice/internal/message"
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

func (o *Options) limitsLength() bool { return o.MaxMessages.Set || o.MaxBodyBytes.Set }
func (o *Options) dropsHead() bool    { return o.limitsLength() && !o.RefusesOverflow }
