package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// ageing publishes to a stream that keeps a second of messages, which is many
// lives. A twin that keeps everything says what arrived, and at which offsets.
type ageing struct {
	outbox   outbox
	twin     *history
	arrivals map[messageID]arrival
	kept     []entry // not yet seen to be gone
}

// arrival is the times between which the broker got a message.
type arrival struct{ earliest, latest time.Time }

const (
	agedStream = "aged"
	maxAge     = time.Second
	clockStep  = time.Millisecond // the broker rounds to it
)

var toAged = route{exchange: "aged"}

func newAgeing(random *rand.Rand) *ageing {
	return &ageing{outbox: outbox{next: firstID(random, 0)}, twin: newHistory("ageless"), arrivals: map[messageID]arrival{}}
}

func (a *ageing) declare(c *client) error {
	return errors.Join(
		c.declareExchange(toAged.exchange, "fanout", nil),
		c.declare(a.twin.stream, streamWith(nil), toAged),
		c.declare(agedStream, streamWith(amqp.Table{"x-max-age": maxAge.String()}), toAged),
	)
}

func (a *ageing) clients() []step { return []step{a.step} }

func (a *ageing) step(c *client) error {
	id, sent := a.outbox.next, time.Now()
	a.arrivals[id] = arrival{earliest: sent}
	err := a.outbox.send(c, 1, always(toAged))
	if err == nil {
		a.arrivals[id] = arrival{sent, time.Now()}
	}
	return err
}

func (a *ageing) audit(c *client) error {
	arrived, err := a.twin.audit(c)
	if err == nil {
		err = a.outbox.reconcile(a.twin.stream, idsOf(arrived))
	}
	if err != nil {
		return err
	}
	began := time.Now()
	for _, r := range arrived {
		if a.kept = append(a.kept, entry{id: r.id, offset: r.offset}); a.arrivals[r.id].latest.IsZero() {
			a.arrivals[r.id] = arrival{a.arrivals[r.id].earliest, began}
		}
	}
	count, err := c.count(agedStream)
	if err != nil {
		return err
	}
	if count > len(a.kept) {
		return fmt.Errorf("%w: %s counts %d messages, and only %d can be left", errBroken, agedStream, count, len(a.kept))
	}
	if err := a.keepOnly(a.kept[len(a.kept)-count:], began); err != nil || count == 0 {
		return err
	}
	return c.forked(func(c *client) error { return a.read(c, began) })
}

// read allows for messages growing too old meanwhile, even all of them.
func (a *ageing) read(c *client, began time.Time) error {
	deliveries, err := c.subscribe(agedStream, "", maxPrefetch, fromFirst)
	if err != nil {
		return err
	}
	var found []entry
	allGone := time.After(maxAge + clockStep)
	for len(found) == 0 || found[len(found)-1] != a.kept[len(a.kept)-1] {
		select {
		case <-allGone:
			return a.keepOnly(found, began)
		case d, open := <-deliveries:
			if !open {
				return errConsumerEnded
			}
			r, err := inspect(d)
			if err != nil {
				return err
			}
			found = append(found, entry{id: r.id, offset: r.offset})
		}
	}
	return a.keepOnly(found, began)
}

// keepOnly takes what the stream has shown at some time between began and now.
func (a *ageing) keepOnly(found []entry, began time.Time) error {
	rest, now := found, time.Now()
	for _, e := range a.kept {
		least, most := began.Sub(a.arrivals[e.id].latest), now.Sub(a.arrivals[e.id].earliest)
		switch present := len(rest) > 0 && rest[0] == e; {
		case present && least > maxAge+clockStep:
			return fmt.Errorf("%w: %v is still in %s after %v", errBroken, e.id, agedStream, least)
		case present:
			rest = rest[1:]
		case most < maxAge-clockStep:
			return fmt.Errorf("%w: %v has left offset %d of %s within %v", errBroken, e.id, e.offset, agedStream, most)
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("%w: %v is at offset %d of %s: it has moved, or is back from the dead", errBroken, rest[0].id, rest[0].offset, agedStream)
	}
	a.kept = slices.Clone(found)
	return nil
}
