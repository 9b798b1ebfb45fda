package simulation

import (
	"cmp"
	"errors"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// deaths sends each message to one place that will pass it on: a queue or a group
// that dead-letters it, or a delayed exchange. A stream records which were born.
// The audit rejects those that are still alive, and then each must be in the
// grave exactly once. One that a crash left in both places is there twice, and one
// left in neither is missing.
type deaths struct {
	outbox         outbox
	births, graves *history
	rejected       map[messageID]bool
	// The delivery counts that were shown, and those of them that a later confirm
	// has put on disk.
	shown, stored map[messageID]int64
}

const (
	mortalExchange, graveExchange = "mortal", "grave"
	graveQueue                    = "grave queue"
	delayedKey                    = "delayed"
	perishableKey                 = "perishable" // its messages have the expiration property
	deliveryLimit                 = 2
	// detourExchange leads to the grave, when it is there and is bound.
	detourExchange = "detour"
)

// deathbed is a queue, bound by its name, or a group with its name as a filter.
type deathbed struct {
	name      string
	cause     string // other than being rejected
	arguments amqp.Table
}

// stranding must keep its letters for as long as they have no route.
var stranding = deathbed{"stranding", "", amqp.Table{"x-dead-letter-exchange": detourExchange, "x-dead-letter-strategy": "at-least-once"}}

var deathbeds = []deathbed{
	stranding,
	{"rejecting", "", nil},
	{"expiring", "expired", amqp.Table{"x-message-ttl": 3}},
	{perishableKey, "expired", nil},
	{"backing-off", "delivery_limit", amqp.Table{"x-delivery-limit": deliveryLimit, "x-delayed-retry-type": "all", "x-delayed-retry-min": 1}},
	{"overflowing", "maxlen", amqp.Table{"x-max-length": 1}},
	{"counting", "delivery_limit", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": deliveryLimit}},
	{"counting-group", "delivery_limit", amqp.Table{"x-source-stream": "births", "x-stream-topic": "counting-group", "x-delivery-limit": deliveryLimit}},
}

// deathbedOf returns one that is named delayedKey for a message that is delayed.
func deathbedOf(id messageID) deathbed {
	if n := id.draw(9, len(deathbeds)+1); n < len(deathbeds) {
		return deathbeds[n]
	}
	return deathbed{name: delayedKey}
}

func toDeathbed(id messageID) route { return route{mortalExchange, deathbedOf(id).name} }

func newDeaths(random *rand.Rand) *deaths {
	return &deaths{
		outbox: outbox{next: firstID(random, alwaysPersistent)}, births: newHistory("births"), graves: newHistory("grave stream"),
		rejected: map[messageID]bool{}, shown: map[messageID]int64{},
	}
}

func (d *deaths) declare(c *client) error {
	err := errors.Join(
		c.declareExchange(mortalExchange, "topic", nil),
		c.declareExchange(graveExchange, "fanout", nil),
		c.declareExchange("later", "x-delayed-message", amqp.Table{"x-delayed-type": "fanout"}),
		c.ExchangeBind("later", delayedKey, mortalExchange, false, nil),
		c.ExchangeBind(graveExchange, "", "later", false, nil),
		c.declare(d.births.stream, streamWith(nil), route{mortalExchange, "#"}),
		c.declare(d.graves.stream, streamWith(nil), route{exchange: graveExchange}),
		c.declare(graveQueue, nil, route{exchange: graveExchange}),
	)
	for _, bed := range deathbeds {
		arguments, bindings := amqp.Table{"x-dead-letter-exchange": graveExchange}, []route{{mortalExchange, bed.name}}
		if maps.Copy(arguments, bed.arguments); arguments["x-source-stream"] != nil {
			bindings = nil
		}
		err = errors.Join(err, c.declare(bed.name, arguments, bindings...))
	}
	return err
}

func (d *deaths) clients() []step { return []step{d.step} }

func (d *deaths) step(c *client) error {
	if err := d.outbox.send(c, 1+c.random.IntN(10), toDeathbed); err != nil {
		return err
	}
	d.stored = maps.Clone(d.shown)
	bed := deathbeds[c.random.IntN(len(deathbeds))]
	if oneIn(c.random, 3) {
		bed = stranding
		if err := changeDetour(c); err != nil {
			return err
		}
	}
	if oneIn(c.random, 4) {
		return c.forked(func(c *client) error { return errors.Join(c.Tx(), d.refuse(c, bed, 3, false), c.TxCommit()) })
	}
	for range 1 + c.random.IntN(4) {
		if err := d.refuse(c, bed, 1, !oneIn(c.random, 4)); err != nil {
			return err
		}
	}
	return nil
}

func changeDetour(c *client) error {
	switch c.random.IntN(3) {
	case 0:
		return c.ExchangeDelete(detourExchange, false, false)
	case 1:
		return c.ExchangeUnbind(graveExchange, "", detourExchange, false, nil)
	}
	return openDetour(c)
}

func openDetour(c *client) error {
	return errors.Join(c.declareExchange(detourExchange, "fanout", nil), c.ExchangeBind(graveExchange, "", detourExchange, false, nil))
}

func (d *deaths) refuse(c *client, bed deathbed, limit int, requeue bool) error {
	taken, err := c.take(bed.name, limit)
	for _, r := range taken {
		count, _ := r.Headers["x-delivery-count"].(int64)
		// Beyond the requeue of the last delivery shown, there may be one of a
		// delivery that a closing broker sent too late.
		if count < d.stored[r.id] || count > min(deliveryLimit, d.shown[r.id]+2) {
			return fmt.Errorf("%w: %v has the delivery count %d in %s, where %d was on disk and %d was last shown", errBroken, r.id, count, bed.name, d.stored[r.id], d.shown[r.id])
		}
		d.shown[r.id], d.rejected[r.id] = count, d.rejected[r.id] || !requeue
		err = errors.Join(err, r.Reject(requeue))
	}
	return err
}

func (d *deaths) audit(c *client) error {
	births, err := d.births.audit(c)
	if err != nil {
		return err
	}
	born := idsOf(births)
	if err := d.outbox.reconcile(d.births.stream, born); err != nil {
		return err
	}
	if err := openDetour(c); err != nil {
		return err
	}
	if err := d.rejectSurvivors(c, len(born)); err != nil {
		return err
	}
	if err := d.auditGraves(c, born); err != nil {
		return err
	}
	d.rejected, d.shown, d.stored = map[messageID]bool{}, map[messageID]int64{}, nil
	_, err = c.QueuePurge(graveQueue, false)
	return err
}

// rejectSurvivors polls for those that are backing off or on their way, until the
// life runs out of patience.
func (d *deaths) rejectSurvivors(c *client, born int) (err error) {
	poll := time.NewTicker(time.Millisecond)
	defer poll.Stop()
	for dead := 0; ; <-poll.C {
		for _, bed := range deathbeds {
			err = cmp.Or(err, d.refuse(c, bed, math.MaxInt, false))
		}
		count, countErr := c.count(graveQueue)
		if err = cmp.Or(err, countErr); err != nil {
			return fmt.Errorf("%s has %d of %d messages: %w", graveQueue, dead, born, err)
		}
		if dead = count; dead >= born {
			return nil
		}
	}
}

func (d *deaths) auditGraves(c *client, born []messageID) error {
	queued, err := c.peekAll(graveQueue, nil)
	if err != nil {
		return err
	}
	dead, err := d.graves.audit(c)
	if err != nil {
		return err
	}
	if err := sameIDs(d.graves.stream+", sorted,", slices.Sorted(slices.Values(idsOf(dead))), born); err != nil {
		return err
	}
	for _, r := range dead {
		bed, cause := deathbedOf(r.id), r.text("x-first-death-reason")
		explained := cause == bed.cause || (cause == "rejected" && d.rejected[r.id])
		if diedIn := r.text("x-first-death-queue"); !explained || (diedIn != bed.name && bed.name != delayedKey) {
			return fmt.Errorf("%w: %v was sent to %s, and died in %q as %q", errBroken, r.id, bed.name, diedIn, cause)
		}
	}
	return sameIDs(graveQueue, idsOf(queued), idsOf(dead))
}
