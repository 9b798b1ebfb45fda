package simulation

import (
	"errors"
	"math/rand/v2"

	amqp "github.com/rabbitmq/amqp091-go"
)

// resends publishes one run of messages, and goes back after each crash, and at
// random, to before its last confirm. Each place that deduplicates must hold the
// run exactly: a key stored without its message leaves a gap, and a message
// stored without its key a copy.
type resends struct {
	audited   messageID // the first that the last audit did not find
	confirmed messageID // the first that is not
	first     messageID
	streams   []*history
}

const onceQueue = "once in a queue"

var toResends = route{exchange: "resends"}

func newResends(random *rand.Rand) *resends {
	first := firstID(random, alwaysPersistent)
	return &resends{first, first, first, []*history{newHistory("once in a stream"), newHistory("once behind an exchange")}}
}

func (s *resends) declare(c *client) error {
	// The window is small enough that old keys are deleted, too.
	once := func() amqp.Table { return amqp.Table{"x-message-deduplication": true, "x-cache-size": 50} }
	return errors.Join(
		c.declareExchange(toResends.exchange, "fanout", nil),
		c.declareExchange("once", "fanout", once()),
		c.ExchangeBind("once", "", toResends.exchange, false, nil),
		c.declare(s.streams[0].stream, streamWith(once()), toResends),
		c.declare(s.streams[1].stream, streamWith(nil), route{exchange: "once"}),
		c.declare(onceQueue, once(), toResends),
	)
}

func (s *resends) audit(c *client) error {
	queued, err := c.peekAll(onceQueue, nil)
	if err != nil {
		return err
	}
	var want []messageID
	for id := s.audited; id < s.confirmed || len(want) < len(queued); id++ {
		want = append(want, id)
	}
	if err := sameIDs(onceQueue, idsOf(queued), want); err != nil {
		return err
	}
	for _, h := range s.streams {
		arrived, err := h.audit(c)
		if err == nil {
			err = sameIDs(h.stream, idsOf(arrived), want)
		}
		if err != nil {
			return err
		}
	}
	s.audited += messageID(len(want))
	_, err = c.QueuePurge(onceQueue, false) // the keys must outlive the messages
	return err
}

func (s *resends) clients() []step { return []step{s.step} }

func (s *resends) step(c *client) error {
	from := max(s.first, s.confirmed-min(s.confirmed, messageID(c.random.IntN(4))))
	burst := make([]outgoing, 1+c.random.IntN(6))
	for i := range burst {
		burst[i] = outgoing{from + messageID(i), toResends}
	}
	confirmed, err := c.publishAll(burst)
	s.confirmed = max(s.confirmed, from+messageID(confirmed))
	return err
}
