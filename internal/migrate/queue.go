package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	"github.com/dustin/go-humanize/english"
	amqp "github.com/rabbitmq/amqp091-go"
)

// The source adds these to a message that it has had back.
const deliveryCountHeader, acquiredCountHeader = "x-delivery-count", "x-acquired-count"

var errFull = errors.New("it has reached its length limit at the target: consume some there, or raise the limit")

// queueMove empties one queue. A message that goes back to the source uses up one
// of its deliveries there, so whatever is taken is moved, even after an interrupt.
type queueMove struct {
	*courier
	due              int64 // of those that were ready at the start; publishers cannot keep it going
	room, roomBytes  int64 // under the target's length limits
	countsDeliveries bool
	expires          bool // at the target, unless it is used
	lastUsed         time.Time
}

func (l *link) moveQueue(ctx context.Context, source *amqp.Channel, o *Outcome) error {
	state, err := inspect(source, o.Name)
	if err != nil {
		return err
	}
	o.Left = int64(state.Messages)
	if state.Consumers > 0 {
		o.Left += o.listed.Unacked
		return errConsumers(state.Consumers)
	}
	if state.Messages == 0 {
		return nil
	}
	from := o.listed
	to, err := l.describeTarget(ctx, o)
	if err != nil {
		return err
	}
	if err := checkLifetimes(from, to, o); err != nil {
		return err
	}
	c, err := l.newCourier(source, o, to)
	if err != nil {
		return err
	}
	c.expectBodies(from.ReadyBytes / max(1, from.Ready))
	m := &queueMove{
		courier: c, due: o.Left,
		room: to.limit("max-length") - to.Ready, roomBytes: to.limit("max-length-bytes") - to.ReadyBytes,
		countsDeliveries: o.Type == quorumType || from.limit("delivery-limit") != unlimited,
		expires:          to.limit("expires") != unlimited,
	}
	return cmp.Or(m.run(ctx, from), c.close(), context.Cause(ctx))
}

func errConsumers(n int) error {
	return fmt.Errorf("it has %s at the source, who may hold messages and would upset the order", english.Plural(n, "consumer", ""))
}

// checkLifetimes refuses a target that would discard messages sooner than the source.
// Equal times are safe, as they start again.
func checkLifetimes(from, to queueInfo, o *Outcome) error {
	for _, key := range []string{"message-ttl", "expires"} {
		if to.limit(key) < from.limit(key) {
			return fmt.Errorf("at the target its %s is %d ms, so messages would be discarded sooner than at the source", key, to.limit(key))
		}
	}
	if millis := to.limit("expires"); millis != unlimited {
		o.note("the target deletes it once it has been unused for %v", time.Duration(millis)*time.Millisecond)
	}
	return nil
}

func (m *queueMove) run(ctx context.Context, from queueInfo) error {
	// A body's size shows only once it is taken. One that did not fit would use up a
	// delivery in every run, until the source dropped it. The listing may be stale.
	dueBytes := int64(float64(from.ReadyBytes) * (float64(m.due) / float64(max(1, from.Ready))))
	bytesFit := dueBytes <= m.roomBytes
	if m.countsDeliveries && !bytesFit {
		return fmt.Errorf("its %d bytes would pass its length limit at the target, where %d are free: raise max-length-bytes there", dueBytes, max(0, m.roomBytes))
	}
	// Messages that have come back before are at the front, and may have few deliveries
	// left. They go one by one, so that a failure costs only one of them another.
	for careful := true; careful && m.due > 0 && ctx.Err() == nil; {
		returnedBefore, err := m.get(ctx)
		if err = cmp.Or(err, m.flush()); err != nil {
			return err
		}
		careful = m.countsDeliveries && returnedBefore || from.limit("delivery-limit") == 0
	}
	// An auto-delete queue would go, with all that is in it, when a consumer left.
	// And a consumer is sent more than a nearly full target can take.
	fits := m.due <= m.room && bytesFit
	if fits && !from.AutoDelete && m.due > 0 && ctx.Err() == nil {
		return m.consume(ctx)
	}
	for m.due > 0 && ctx.Err() == nil {
		_, err := m.get(ctx)
		if err == nil && m.held() >= m.window {
			err = m.flush()
		}
		if err != nil {
			return err
		}
	}
	return nil
}

func (m *queueMove) get(ctx context.Context) (redelivered bool, err error) {
	if m.room <= 0 || m.roomBytes <= 0 {
		return false, errFull
	}
	d, found, err := m.fetch(ctx)
	if !found {
		m.due = 0
		return false, err
	}
	m.expectBodies(int64(len(d.Body)))
	return d.Redelivered, m.take(&d)
}

// fetch is basic.get, or a brief consumer for the one kind of queue that refuses that.
func (m *queueMove) fetch(ctx context.Context) (d amqp.Delivery, found bool, err error) {
	name := m.outcome.Name
	if m.outcome.Type != quorumType || m.outcome.listed.Arguments["x-single-active-consumer"] != true {
		return m.source.Get(name, false)
	}
	// The last consumer stays the active one while it holds a message.
	if err := m.flush(); err != nil {
		return d, false, err
	}
	s, err := subscribe(m.source, name, 1, nil)
	if err != nil {
		return d, false, err
	}
	keep := func(delivered *amqp.Delivery) error {
		d, found = *delivered, true
		return nil
	}
	err = m.pump(context.WithoutCancel(ctx), s, func() bool { return found || m.due <= 0 }, keep, m.checkQuietSource)
	if err = cmp.Or(err, s.cancel(keep)); err != nil {
		return d, false, err
	}
	return d, found, nil
}

func (m *queueMove) take(d *amqp.Delivery) error {
	m.due--
	m.room--
	if m.roomBytes -= int64(len(d.Body)); m.room < 0 || m.roomBytes < 0 {
		return errFull
	}
	if m.countsDeliveries && d.Redelivered {
		delete(d.Headers, deliveryCountHeader)
		delete(d.Headers, acquiredCountHeader)
	}
	return cmp.Or(m.keepAlive(), m.send(d))
}

// keepAlive stops the target's queue from expiring, as a publish does not count as a use.
func (m *queueMove) keepAlive() error {
	if !m.expires || time.Since(m.lastUsed) < quietTime {
		return nil
	}
	m.lastUsed = time.Now()
	if _, err := inspect(m.target, m.outcome.Name); err != nil {
		return m.targetError(err)
	}
	return nil
}

func (m *queueMove) consume(ctx context.Context) error {
	s, err := subscribe(m.source, m.outcome.Name, m.window, nil)
	if err != nil {
		return err
	}
	err = m.pump(ctx, s, func() bool { return m.due <= 0 }, m.take, m.checkQuietSource)
	if err == nil {
		err = m.awaitLull(s)
	}
	if err != nil {
		return err
	}
	return s.cancel(m.take)
}

// checkQuietSource notices that the rest has expired or was taken.
func (m *queueMove) checkQuietSource() error {
	state, err := inspect(m.source, m.outcome.Name)
	switch {
	case err != nil:
		return err
	case state.Messages == 0:
		m.due = 0
	case state.Consumers > 1:
		return errConsumers(state.Consumers - 1)
	}
	return m.keepAlive()
}

// awaitLull withholds acks until the source has stopped sending. A quorum queue
// counts a delivery that crosses the cancel as one that failed.
func (m *queueMove) awaitLull(s *subscription) error {
	if m.due <= 0 {
		if state, err := inspect(m.source, m.outcome.Name); err != nil || state.Messages == 0 {
			return err
		}
	}
	for m.held() < m.window {
		select {
		case d, open := <-s.deliveries:
			if !open {
				return s.whyEnded()
			}
			if err := m.take(&d); err != nil {
				return err
			}
		case <-time.After(10 * quietTime):
			return nil
		}
	}
	return nil
}
