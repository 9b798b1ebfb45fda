package durability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errDuplicate = errors.New("a message is stored twice")

// resender sends everything that is unconfirmed again after each crash.
type resender struct {
	deduplicate bool
	confirmed   int
}

func (s *resender) check(c *client) error {
	on := amqp.Table{"x-message-deduplication": s.deduplicate}
	must(c.t, c.ExchangeDeclare("deduplicating", "fanout", true, false, false, false, on))
	for _, place := range []struct {
		name, exchange string
		arguments      amqp.Table
	}{
		{"queue", "amq.fanout", on},
		{"stream", "amq.fanout", amqp.Table{"x-queue-type": "stream", "x-message-deduplication": s.deduplicate}},
		{"behind the exchange", "deduplicating", nil},
	} {
		c.declare(place.name, place.exchange, "", place.arguments)
		held := c.look(place.name, place.name == "stream")
		for want, d := range held {
			switch got := numberOf(d); {
			case got < want:
				return fmt.Errorf("%w: %d in %q", errDuplicate, got, place.name)
			case got > want:
				return fmt.Errorf("%q lacks message %d", place.name, want)
			}
		}
		if len(held) < s.confirmed {
			return fmt.Errorf("%w: %q holds %d of %d", errConfirmedLost, place.name, len(held), s.confirmed)
		}
	}
	return nil
}

func (s *resender) start(r *round) {
	// It forgets a few confirms, so that every round resends something that is stored.
	c, first := connect(r.t, r.url), max(0, s.confirmed-10)
	window := make(chan [2]*amqp.DeferredConfirmation, unconfirmedWindow)
	r.clients.Go(func() {
		defer close(window)
		for n := first; n < r.end; n++ {
			var sent [2]*amqp.DeferredConfirmation
			for i, exchange := range []string{"amq.fanout", "deduplicating"} {
				var err error
				if sent[i], err = c.PublishWithDeferredConfirm(exchange, "", false, false, numbered(n)); err != nil {
					return // the broker has gone
				}
			}
			window <- sent
		}
	})
	r.clients.Go(func() {
		n := first
		for sent := range window {
			confirmed := sent[0].Wait() && sent[1].Wait()
			r.note(func() error {
				if !confirmed {
					return fmt.Errorf("message %d was not confirmed", n)
				}
				s.confirmed = max(s.confirmed, n+1)
				r.reached(s.confirmed)
				return nil
			})
			n++
		}
	})
}

func TestResendingLeavesOneCopy(t *testing.T) {
	t.Parallel()
	underEachCrash(t, func(t *testing.T, random *rand.Rand, start starter) error {
		return playRounds(t, random, start, &resender{deduplicate: true})
	})
}

func TestResendingLeavesTwoCopiesWithoutDeduplication(t *testing.T) {
	t.Parallel()
	random := newRandom(t)
	wantBroken(t, playRounds(t, random, powerCuts(t, random), &resender{}), errDuplicate)
}

func TestWhichKeysARestartKeeps(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	c := connect(t, m.start())
	on := amqp.Table{"x-message-deduplication": true}
	must(t, c.ExchangeDeclare("x", "fanout", true, false, false, false, on))
	c.declare("behind", "x", "", nil)
	c.declare("transient", "", "", on)
	c.declare("consumed", "", "", on)
	c.declare("small", "", "", amqp.Table{"x-message-deduplication": true, "x-cache-size": 2})

	transient := numbered(0)
	transient.DeliveryMode = amqp.Transient
	must(t, c.confirmed("x", "", transient))
	must(t, c.confirmed("", "transient", transient))
	c.fill("consumed", 0, 1)
	ackEach(t, []amqp.Delivery{c.get("consumed")})
	c.fill("small", 0, 3)
	m.cutPower(0, nil)

	c = connect(t, m.start())
	must(t, c.confirmed("x", "", transient))
	wantHeld(c, "behind", "0")
	c.fill("transient", 0, 1)
	wantHeld(c, "transient", "0")
	c.fill("consumed", 0, 2)
	wantHeld(c, "consumed", "1")
	for _, n := range []int{2, 1, 0, 2, 1} { // 0 was forgotten, and now pushes 1 out
		c.fill("small", n, n+1)
	}
	wantHeld(c, "small", "0", "1", "2", "0", "1")
}
