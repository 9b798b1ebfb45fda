package queue

import (
	"slices"

	"github.com/sluicemq/sluice/store"
)

// Delivery is a message on its way to a consumer.
type Delivery struct {
	*store.Record
	Receipt     Receipt
	Redelivered bool
	FromStream  bool   // the consumer is told the offset
	Skipped     uint64 // how many the stream dropped since the last delivery
	Returns     uint64 // how often it has been requeued, if the consumer is to be told
	NowMillis   uint64
}

// Memory is asked before a large body is read for a delivery. Whoever receives
// the body accounts for it from then on.
type Memory interface {
	// Reserve reports whether to read it. If so Release follows, after the delivery.
	Reserve(bodyBytes int) bool
	Release(bodyBytes int)
}

// Sink is where a consumer's messages go. A queue calls it with its lock held,
// so a Sink must neither block nor call back.
type Sink interface {
	// Offer returns false if there is no room. The queue then passes the consumer
	// over until Resume. The delivery is valid only during the call.
	Offer(delivery *Delivery) bool
	// A refusal to reserve passes the consumer over, as a refused offer does.
	Memory
	// Credit estimates how many offers in a row would be taken.
	Credit() int
	// Flush follows a run of offers.
	Flush()
	// Cancelled says that the queue has ended the consumer: it was closed, or its
	// log could not be read.
	Cancelled(cause error)
}

// Consumer is a Sink's subscription to a queue.
type Consumer struct {
	queue    *Queue
	sink     Sink
	autoAck  bool
	priority int64
	joined   uint64 // the order of subscribing

	// Guarded by queue.mu.
	subscribed, resumed, ready, served bool
}

// Subscribe adds a consumer, which is offered nothing until Resume. With autoAck
// a message is settled as soon as the sink takes it. A consumer is offered
// messages only while none of a higher priority has room.
func (q *Queue) Subscribe(sink Sink, autoAck bool, priority int64) (*Consumer, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return nil, ErrClosed
	}
	if q.sweeps.Load() {
		q.catchUp()
	}
	q.joined++
	c := &Consumer{queue: q, sink: sink, autoAck: autoAck, priority: priority, joined: q.joined, subscribed: true}
	q.prioritized = q.prioritized || priority != 0
	if q.options.SingleActive && q.active == nil {
		q.active = c
	}
	if q.consumers == nil {
		q.consumers = map[*Consumer]struct{}{}
	}
	q.consumers[c] = struct{}{}
	return c, nil
}

// Unsubscribe ends the offers to c. What it holds can still be settled or
// requeued.
func (q *Queue) Unsubscribe(c *Consumer) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.ready {
		q.passOver(slices.Index(q.ready, c))
	}
	c.subscribed = false
	if delete(q.consumers, c); len(q.consumers) == 0 {
		q.closeReaders()
	}
	if q.active == c {
		q.activateNext()
	}
	q.Start()
}

// activateNext picks the consumer of highest priority that has waited longest.
func (q *Queue) activateNext() {
	q.active = nil
	for c := range q.consumers {
		if a := q.active; a == nil || c.priority > a.priority || (c.priority == a.priority && c.joined < a.joined) {
			q.active = c
		}
	}
	if q.active != nil && q.active.resumed {
		q.makeReady(q.active)
	}
}

// Queue returns the queue that settles what c was given.
func (c *Consumer) Queue() *Queue { return c.queue }

// Active is false while c waits to be its queue's single active consumer.
func (c *Consumer) Active() bool {
	q := c.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	return !q.options.SingleActive || q.active == c
}

// Resume says that the sink may have room. The consumer goes last in line.
func (c *Consumer) Resume() {
	q := c.queue
	q.mu.Lock()
	defer q.mu.Unlock()
	if c.resumed = true; !q.options.SingleActive || q.active == c {
		q.makeReady(c)
	}
}

func (q *Queue) makeReady(c *Consumer) {
	if c.subscribed && !c.ready {
		c.ready = true
		q.ready = slices.Insert(q.ready, q.turn, c)
		q.turn = (q.turn + 1) % len(q.ready)
		q.schedule()
	}
}

func (q *Queue) turnToHighest() {
	best := q.turn
	for i := range q.ready {
		if at := (q.turn + i) % len(q.ready); q.ready[at].priority > q.ready[best].priority {
			best = at
		}
	}
	q.turn = best
}

func (q *Queue) passOver(at int) {
	q.ready[at].ready = false
	q.ready = slices.Delete(q.ready, at, at+1)
	if at < q.turn {
		q.turn--
	}
	if q.turn >= len(q.ready) {
		q.turn = 0
	}
}

func (q *Queue) cancelAll(cause error) {
	for c := range q.consumers {
		c.subscribed, c.ready = false, false
		c.sink.Cancelled(cause)
	}
	q.consumers, q.active, q.ready, q.turn = nil, nil, nil, 0
	q.closeReaders()
}
