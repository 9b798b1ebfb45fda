package durability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	workers = 8
	keys    = 20 // message n has the key n%keys, and is number n/keys of that key
)

var errKeyOrder = errors.New("key order is broken")

// keyedWork is workers on one group, who requeue and disconnect at random.
type keyedWork struct {
	group     amqp.Table
	keys      [keys]keyState
	completed int
}

type keyState struct {
	completed int // how many were ever acked
	stored    int // how many acks a confirm has covered

	// These start afresh with each broker.
	held, begun bool
	next        int
}

func (w *keyedWork) check(c *client) error {
	c.declare("events", "", "", streamType)
	c.declare("workers", "", "", w.group)
	c.declare("elsewhere", "", "", nil)
	if count := c.count("events"); count < w.completed {
		return fmt.Errorf("%d messages were completed, and the stream holds %d", w.completed, count)
	}
	return nil
}

func (w *keyedWork) start(r *round) {
	for i, key := range w.keys {
		w.keys[i] = keyState{completed: key.completed, stored: key.stored}
	}
	r.feed("events", func(n int, message *amqp.Publishing) { message.Headers["key"] = n % keys })
	for range workers {
		r.run(func(c *client, random *rand.Rand) error { return w.work(r, c, random) })
	}
}

func (w *keyedWork) work(r *round, c *client, random *rand.Rand) error {
	deliveries, err := c.consume("workers", "", 1+random.IntN(4), nil)
	if err = errors.Join(err, c.Confirm(false)); err != nil {
		return err
	}
	for d := range deliveries {
		key, sequence := &w.keys[numberOf(d)%keys], numberOf(d)/keys
		if !r.note(func() error { return key.take(sequence, d) }) {
			return nil
		}
		// The work takes a round trip, in which another worker could get the key.
		if _, err := c.QueueDeclarePassive("workers", true, false, false, false, nil); err != nil {
			return err
		}
		luck := random.IntN(100)
		disconnects, requeues, stores := luck < 2, luck < 12, luck >= 90
		going := r.note(func() error {
			if key.held = false; !requeues {
				if key.next++; key.next > key.completed {
					key.completed++
					w.completed++
				}
				r.reached(w.completed)
			}
			return nil
		})
		switch {
		case !going:
			return nil
		case disconnects:
			return c.conn.Close()
		case requeues:
			err = d.Reject(true)
		case stores:
			if err = errors.Join(d.Ack(false), c.confirmed("", "elsewhere", numbered(0))); err == nil {
				r.note(func() error {
					key.stored = max(key.stored, sequence+1)
					return nil
				})
			}
		default:
			err = d.Ack(false)
		}
		if err != nil {
			return err
		}
	}
	return errConsumerEnded
}

// take checks a delivery. After a crash a key may go back to its last stored ack,
// and from there it must again run in order.
func (k *keyState) take(sequence int, d amqp.Delivery) error {
	switch {
	case k.held:
		return fmt.Errorf("%w: %s went out while another worker had its key", errKeyOrder, d.Body)
	case k.begun && sequence != k.next:
		return fmt.Errorf("%w: %s is number %d of its key, want %d", errKeyOrder, d.Body, sequence, k.next)
	case sequence < k.stored || sequence > k.completed:
		return fmt.Errorf("%w: %s is number %d of its key, want %d to %d", errKeyOrder, d.Body, sequence, k.stored, k.completed)
	case sequence < k.completed && !d.Redelivered:
		return fmt.Errorf("%s came back without the redelivered flag", d.Body)
	}
	k.held, k.begun, k.next = true, true, sequence
	return nil
}

func TestKeysAreCompletedInOrder(t *testing.T) {
	t.Parallel()
	underEachCrash(t, func(t *testing.T, random *rand.Rand, start starter) error {
		return playRounds(t, random, start, &keyedWork{group: amqp.Table{"x-source-stream": "events", "x-order-by": "header:key"}})
	})
}

func TestKeysFallOutOfOrderInAPlainGroup(t *testing.T) {
	t.Parallel()
	random := newRandom(t)
	wantBroken(t, playRounds(t, random, powerCuts(t, random), &keyedWork{group: amqp.Table{"x-source-stream": "events"}}), errKeyOrder)
}
