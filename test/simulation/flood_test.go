package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"

	amqp "github.com/rabbitmq/amqp091-go"
)

// flood writes enough, in some lives, to cause flushes and compactions, and
// leaves space to reclaim. Its stream and its queue keep only the newest messages.
type flood struct {
	on     bool
	outbox outbox
	kept   []messageID
	end    int64
}

const (
	floodStream, floodQueue = "flood stream", "flood queue"
	floodLength             = 3
)

var toFlood = route{exchange: "flood"}

func newFlood(random *rand.Rand) *flood {
	return &flood{outbox: outbox{next: firstID(random, bulky|alwaysPersistent)}}
}

func (f *flood) declare(c *client) error {
	return errors.Join(
		c.declareExchange(toFlood.exchange, "fanout", nil),
		c.declare(floodStream, streamWith(amqp.Table{"x-max-length": floodLength}), toFlood),
		c.declare(floodQueue, amqp.Table{"x-max-length": floodLength}, toFlood),
	)
}

func (f *flood) audit(c *client) error {
	found, err := c.peekAll(floodStream, fromFirst)
	if err != nil {
		return err
	}
	end := int64(0)
	if len(found) > 0 {
		end = found[len(found)-1].offset + 1
	}
	grown := int(end - f.end)
	if grown < f.outbox.confirmed || grown > len(f.outbox.sent) {
		return fmt.Errorf("%w: %s has grown by %d, with %d sent and %d confirmed", errBroken, floodStream, grown, len(f.outbox.sent), f.outbox.confirmed)
	}
	f.kept = append(f.kept, f.outbox.sent[:grown]...)
	f.kept, f.end, f.outbox = f.kept[max(0, len(f.kept)-floodLength):], end, outbox{next: f.outbox.next}
	if err := sameIDs(floodStream, idsOf(found), f.kept); err != nil {
		return err
	}
	if found, err = c.peekAll(floodQueue, nil); err != nil {
		return err
	}
	return sameIDs(floodQueue, idsOf(found), f.kept)
}

func (f *flood) clients() []step {
	if !f.on {
		return nil
	}
	return []step{func(c *client) error { return f.outbox.send(c, 40, always(toFlood)) }}
}
