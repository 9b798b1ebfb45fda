package simulation

import (
	"errors"
	"math/rand/v2"

	amqp "github.com/rabbitmq/amqp091-go"
)

// traffic has several publishers fan out to streams and queues, while consumers
// work on the queues, on groups and on a stored position. The first stream says
// what survived, and in what order; every other destination must agree with it.
type traffic struct {
	publishers     []*outbox
	events, mirror *history
	backlogs       []*backlog
}

var toTraffic = route{exchange: "traffic"}

func newTraffic(random *rand.Rand) *traffic {
	events := newHistory("events")
	return &traffic{
		publishers: []*outbox{{next: firstID(random, 0)}, {next: firstID(random, 0)}},
		events:     events,
		mirror:     newHistory("mirror"),
		backlogs: []*backlog{
			{queue: "classic", losesTransient: true},
			{queue: "quorum"},
			{queue: "group", source: events},
			{queue: "ordered group", source: events, keyed: true},
			{queue: events.stream, source: events, position: "reader"},
		},
	}
}

func (t *traffic) declare(c *client) error {
	return errors.Join(
		c.declareExchange(toTraffic.exchange, "fanout", nil),
		c.declare(t.events.stream, streamWith(nil), toTraffic),
		c.declare(t.mirror.stream, streamWith(nil), toTraffic),
		c.declare("classic", nil, toTraffic),
		c.declare("quorum", uncountedQuorum, toTraffic),
		c.declare("group", amqp.Table{"x-source-stream": t.events.stream}),
		c.declare("ordered group", amqp.Table{"x-source-stream": t.events.stream, "x-order-by": "header:order-key"}),
	)
}

func (t *traffic) audit(c *client) error {
	// This shows that the bindings are there, and gives the position something to read.
	marker := outbox{next: firstID(c.random, alwaysPersistent)}
	if err := marker.send(c, 1, always(toTraffic)); err != nil {
		return err
	}
	events, err := t.events.audit(c)
	if err != nil {
		return err
	}
	arrived := idsOf(events)
	for _, publisher := range append([]*outbox{&marker}, t.publishers...) {
		if err := publisher.reconcile(t.events.stream, arrived); err != nil {
			return err
		}
	}
	mirrored, err := t.mirror.audit(c)
	if err != nil {
		return err
	}
	if err := sameIDs(t.mirror.stream, idsOf(mirrored), arrived); err != nil {
		return err
	}
	for _, b := range t.backlogs {
		if err := b.audit(c, arrived); err != nil {
			return err
		}
	}
	return nil
}

// burstSize is now and then enough for a chunk of several blocks.
func burstSize(random *rand.Rand) int {
	if oneIn(random, 80) {
		return 150
	}
	return 1 + random.IntN(6)
}

func (t *traffic) clients() (steps []step) {
	for _, publisher := range t.publishers {
		steps = append(steps, func(c *client) error { return publisher.send(c, burstSize(c.random), always(toTraffic)) })
	}
	for _, b := range t.backlogs {
		steps = append(steps, newWorker(b).step)
	}
	return steps
}
