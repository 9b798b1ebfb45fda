package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// refusals offers each message to a stream and to two queues that are often full,
// one by length and one by bytes. The second dead-letters what it refuses. As in
// churn, a crash must leave all four places as they were after some one operation.
type refusals struct {
	next            messageID
	offers, letters *history
	possible        []stock // after the last answered operation, and each one since
}

const (
	shortQueue, shortLength = "short", 4
	smallQueue, smallBytes  = "small", 1000
)

var toOffers = route{exchange: "offers"}

// stock is what the queues hold, and what the streams have had since the last audit.
type stock struct {
	short, small, offers, letters []messageID
}

// offer leaves s as it was, so that stocks can share memory.
func (s stock) offer(id messageID) (after stock, refused bool) {
	add := func(to *[]messageID) { *to = append(slices.Clip(*to), id) }
	add(&s.offers)
	if refused = len(s.short) == shortLength; !refused {
		add(&s.short)
	}
	if bodyBytes(s.small)+len(id.body()) > smallBytes {
		add(&s.letters)
		return s, true
	}
	add(&s.small)
	return s, refused
}

func newRefusals(random *rand.Rand) *refusals {
	return &refusals{firstID(random, alwaysPersistent), newHistory("offers"), newHistory("refused offers"), []stock{{}}}
}

func (f *refusals) declare(c *client) error {
	const refused = "refused"
	return errors.Join(
		c.declareExchange(toOffers.exchange, "fanout", nil),
		c.declareExchange(refused, "fanout", nil),
		c.declare(f.offers.stream, streamWith(nil), toOffers),
		c.declare(f.letters.stream, streamWith(nil), route{exchange: refused}),
		c.declare(shortQueue, amqp.Table{"x-max-length": shortLength, "x-overflow": "reject-publish"}, toOffers),
		c.declare(smallQueue, amqp.Table{"x-max-length-bytes": smallBytes, "x-overflow": "reject-publish-dlx", "x-dead-letter-exchange": refused}, toOffers),
	)
}

func (f *refusals) audit(c *client) error {
	short, shortErr := c.peekAll(shortQueue, nil)
	small, smallErr := c.peekAll(smallQueue, nil)
	offers, offersErr := f.offers.audit(c)
	letters, lettersErr := f.letters.audit(c)
	if err := errors.Join(shortErr, smallErr, offersErr, lettersErr); err != nil {
		return err
	}
	var mismatches error
	for i, s := range f.possible {
		err := errors.Join(
			sameIDs(shortQueue, idsOf(short), s.short), sameIDs(smallQueue, idsOf(small), s.small),
			sameIDs(f.offers.stream, idsOf(offers), s.offers), sameIDs(f.letters.stream, idsOf(letters), s.letters),
		)
		if err == nil {
			f.possible = []stock{{short: s.short, small: s.small}}
			return nil
		}
		mismatches = errors.Join(mismatches, fmt.Errorf("with %d unanswered offers done: %w", i, err))
	}
	return mismatches
}

func (f *refusals) clients() []step { return []step{f.step} }

func (f *refusals) step(c *client) error {
	if oneIn(c.random, 2) {
		return c.forked(f.transact)
	}
	var pending []*amqp.DeferredConfirmation
	var refusals []bool
	for range 1 + c.random.IntN(4) {
		f.next++
		after, refused := f.possible[len(f.possible)-1].offer(f.next)
		f.possible = append(f.possible, after)
		confirmation, err := c.publish(outgoing{f.next, toOffers})
		if err != nil {
			return err
		}
		pending, refusals = append(pending, confirmation), append(refusals, refused)
	}
	for i, confirmation := range pending {
		nacked := !confirmation.Wait()
		if nacked && (c.IsClosed() || c.conn.IsClosed()) {
			return errNotConfirmed
		}
		// A nack, too, promises that the other places have it.
		if f.possible = f.possible[1:]; nacked != refusals[i] {
			return fmt.Errorf("%w: an offer was nacked: %t, want %t, which leaves %s with %v and %s with %v", errBroken,
				nacked, refusals[i], shortQueue, f.possible[0].short, smallQueue, f.possible[0].small)
		}
	}
	return nil
}

// transact makes room, and may offer more than then fits.
func (f *refusals) transact(c *client) error {
	if err := c.Tx(); err != nil {
		return err
	}
	after, partial := f.possible[0], false
	for queue, held := range map[string]*[]messageID{shortQueue: &after.short, smallQueue: &after.small} {
		n := min(len(*held), shortLength-1)
		taken, err := c.take(queue, n)
		if err == nil {
			err = sameIDs(queue, idsOf(taken), (*held)[:n])
		}
		for _, r := range taken {
			err = errors.Join(err, r.Ack(false))
		}
		if *held = (*held)[n:]; err != nil {
			return err
		}
	}
	for range c.random.IntN(5) {
		f.next++
		if _, err := c.publish(outgoing{f.next, toOffers}); err != nil {
			return err
		}
		next, refused := after.offer(f.next)
		after, partial = next, partial || refused
	}
	f.possible = append(f.possible, after)
	err := c.TxCommit()
	if err != nil && !refusedWith(err, amqp.PreconditionFailed) {
		return err
	}
	if f.possible = f.possible[1:]; partial != (err != nil) {
		return fmt.Errorf("%w: a transaction should have been partly refused: %t, and its commit gave: %v", errBroken, partial, fmt.Sprint(err))
	}
	return nil
}
