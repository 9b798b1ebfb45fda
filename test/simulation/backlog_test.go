package simulation

import (
	"cmp"
	"fmt"
	"maps"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// progress is how far a consumer has got with a message.
type progress int

const (
	waiting   progress = iota
	delivered          // it must come back, marked redelivered
	acked              // it may come back, marked so
	settled            // the ack is on disk
)

// backlog is the model of a queue, a group or a stored position that gets all of
// the traffic. It belongs to the audit and to one worker in turn.
type backlog struct {
	queue          string
	source         *history // nil unless it reads a stream
	position       string   // the consumer's tag, if it is one
	keyed          bool
	losesTransient bool

	held     []messageID // at the last audit, in order
	progress map[messageID]progress
	unsafe   []messageID // acked since the last barrier
}

func (b *backlog) String() string { return cmp.Or(b.position, b.queue) }

func (b *backlog) subscribe(c *client, prefetch int) (subscription, error) {
	var arguments amqp.Table
	if b.position != "" {
		arguments = fromPosition
	}
	return c.subscribe(b.queue, b.position, prefetch, arguments)
}

func (b *backlog) receive(deliveries subscription) (received, error) {
	r, err := deliveries.next()
	if err != nil {
		return r, err
	}
	if b.progress[r.id] != waiting && !r.Redelivered && b.position == "" {
		return r, fmt.Errorf("%w: %v came back from %v without the redelivered flag", errBroken, r.id, b)
	}
	b.progress[r.id] = max(b.progress[r.id], delivered)
	if b.source != nil {
		err = b.source.see(r)
	}
	return r, err
}

func (b *backlog) ack(r received) error {
	b.progress[r.id], b.unsafe = acked, append(b.unsafe, r.id)
	return r.Ack(false)
}

// barrier puts the acknowledgements so far on disk.
func (b *backlog) barrier(c *client) error {
	if err := c.awaitCommit(); err != nil {
		return err
	}
	for _, id := range b.unsafe {
		b.progress[id] = settled
	}
	b.unsafe = nil
	return nil
}

// audit leaves some messages for the worker, unless there are too many.
func (b *backlog) audit(c *client, arrived []messageID) error {
	if b.progress == nil {
		b.progress = map[messageID]progress{}
	}
	expected := slices.DeleteFunc(slices.Concat(b.held, arrived), func(id messageID) bool { return b.losesTransient && !id.persistent() })
	drain := b.keyed || len(b.held) > 40
	return c.forked(func(c *client) error {
		before := maps.Clone(b.progress)
		found, err := b.read(c, expected[len(expected)-1], drain)
		if err != nil {
			return err
		}
		b.held = idsOf(found)
		if err := b.compare(expected, before); err != nil {
			return err
		}
		b.progress, b.unsafe = map[messageID]progress{}, nil
		for _, id := range b.held {
			if b.progress[id] = delivered; drain {
				b.unsafe = append(b.unsafe, id)
			}
		}
		if !drain {
			return nil
		}
		if err := c.Confirm(false); err != nil {
			return err
		}
		return b.barrier(c)
	})
}

// read returns all that is left, in the order of arrival.
func (b *backlog) read(c *client, last messageID, drain bool) (found []received, err error) {
	count, err := c.count(b.queue)
	if err != nil {
		return nil, err
	}
	deliveries, err := b.subscribe(c, maxPrefetch)
	for err == nil && len(found) < count {
		var r received
		if r, err = b.receive(deliveries); err == nil && drain {
			err = r.Ack(false)
		}
		// A stream's count does not say how much is after a position.
		if found = append(found, r); b.position != "" && r.id == last {
			break
		}
	}
	if b.keyed {
		slices.SortFunc(found, func(a, b received) int { return cmp.Compare(a.offset, b.offset) })
	}
	return found, err
}

// line names the messages that leave in order, so that only the first of them
// can be gone. It is empty if a message may leave by itself.
func (b *backlog) line(id messageID) string {
	if b.keyed {
		return id.orderKey()
	}
	return b.position
}

// compare expects that what is held is what was expected, less some that were acked.
func (b *backlog) compare(expected []messageID, before map[messageID]progress) error {
	rest, begun := b.held, map[string]bool{}
	for _, id := range expected {
		line := b.line(id)
		behindAnother := line != "" && begun[line]
		switch present := len(rest) > 0 && rest[0] == id; {
		case !present && before[id] < acked:
			return fmt.Errorf("%w: %v was never acknowledged, and is missing from %v or out of order", errBroken, id, b)
		case !present && behindAnother:
			return fmt.Errorf("%w: %v has left %v ahead of an earlier message", errBroken, id, b)
		case present && before[id] == settled && (b.position == "" || !behindAnother):
			return fmt.Errorf("%w: %v is back in %v, though its acknowledgement was on disk", errBroken, id, b)
		case present:
			rest, begun[line] = rest[1:], true
		}
	}
	if len(rest) > 0 {
		return fmt.Errorf("%w: %v should not be in %v: it is transient, half routed, there twice or back from the dead", errBroken, rest[0], b)
	}
	return nil
}
