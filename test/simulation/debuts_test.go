package simulation

import (
	"errors"
	"math/rand/v2"

	amqp "github.com/rabbitmq/amqp091-go"
)

// debuts takes the first message of a new queue or group, over and over. The
// redelivered flag rests on a mark that is stored well ahead of the deliveries, so
// it is only here that a delivery has to wait for it.
type debuts struct {
	outbox    outbox
	delivered []entry // what the queue must hold, if that is known
}

const debutQueue, debutStream = "debut", "debut stream"

var toDebut = route{exchange: "debut"}

func newDebuts(random *rand.Rand) *debuts {
	return &debuts{outbox: outbox{next: firstID(random, alwaysPersistent)}}
}

func (d *debuts) declare(c *client) error {
	return errors.Join(
		c.declareExchange(toDebut.exchange, "fanout", nil),
		c.declare(debutStream, streamWith(amqp.Table{"x-max-length": 1}), toDebut),
	)
}

func (d *debuts) audit(c *client) error {
	if d.delivered == nil {
		return nil
	}
	found, err := c.peekAll(debutQueue, nil)
	if err != nil {
		return err
	}
	return matchEntries(debutQueue, found, d.delivered)
}

func (d *debuts) clients() []step { return []step{d.step} }

func (d *debuts) step(c *client) (err error) {
	d.delivered, d.outbox = nil, outbox{next: d.outbox.next}
	if _, err := c.QueueDelete(debutQueue, false, false, false); err != nil {
		return err
	}
	if oneIn(c.random, 2) {
		err = c.declare(debutQueue, nil, toDebut)
	} else {
		err = c.declare(debutQueue, amqp.Table{"x-source-stream": debutStream, "x-stream-offset": "next"})
	}
	if err == nil {
		err = d.outbox.send(c, 1, always(toDebut))
	}
	if err != nil {
		return err
	}
	taken, err := c.take(debutQueue, 1)
	if err != nil {
		return err
	}
	if err := sameIDs(debutQueue, idsOf(taken), d.outbox.sent); err != nil {
		return err
	}
	d.delivered = []entry{{id: taken[0].id, offset: taken[0].offset, delivered: true}}
	// The delete would leave it in doubt, so that waits for a commit.
	return c.awaitCommit()
}
