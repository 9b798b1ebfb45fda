package simulation

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// lapses lets a queue with x-expires run out, once in a life. If the crash comes
// first it must run out after the restart, and otherwise it must stay gone.
type lapses struct {
	outbox outbox
	gone   bool // and that is on disk
}

const (
	lapsingQueue = "lapsing"
	lapseAfter   = 10 * time.Millisecond
)

func newLapses(random *rand.Rand) *lapses {
	return &lapses{outbox: outbox{next: firstID(random, alwaysPersistent)}}
}

func (*lapses) declare(*client) error { return nil }

// lapsed asks by binding, as a passive declare would start the time again.
func lapsed(c *client) (bool, error) {
	found, err := existing(c, []string{lapsingQueue}, func(c *client, name string) error {
		return c.QueueBind(name, "", "amq.fanout", false, nil)
	})
	return len(found) == 0, err
}

// awaitLapse polls until the life runs out of patience.
func awaitLapse(c *client) error {
	poll := time.NewTicker(lapseAfter / 5)
	defer poll.Stop()
	for ; ; <-poll.C {
		if gone, err := lapsed(c); err != nil {
			return fmt.Errorf("wait for %s to expire: %w", lapsingQueue, err)
		} else if gone {
			return nil
		}
	}
}

func (l *lapses) audit(c *client) error {
	gone, err := lapsed(c)
	if err != nil || gone {
		return err
	}
	if l.gone {
		return fmt.Errorf("%w: %s is back, though its expiry was on disk", errBroken, lapsingQueue)
	}
	return awaitLapse(c)
}

func (l *lapses) clients() []step { return []step{l.step} }

func (l *lapses) step(c *client) error {
	l.gone, l.outbox = false, outbox{next: l.outbox.next}
	declared := time.Now()
	status, err := c.QueueDeclare(lapsingQueue, true, false, false, false, amqp.Table{"x-expires": lapseAfter.Milliseconds()})
	if err != nil {
		return err
	}
	if status.Messages > 0 {
		return fmt.Errorf("%w: %s has kept %d messages through its expiry", errBroken, lapsingQueue, status.Messages)
	}
	if err := l.outbox.send(c, 1, always(route{key: lapsingQueue})); err != nil {
		return err
	}
	if err := awaitLapse(c); err != nil {
		return err
	}
	if age := time.Since(declared); age < lapseAfter {
		return fmt.Errorf("%w: %s has expired within %v", errBroken, lapsingQueue, age)
	}
	if err := c.awaitCommit(); err != nil {
		return err
	}
	// Another round would leave that in doubt.
	l.gone = true
	return cmp.Or(<-c.NotifyClose(make(chan *amqp.Error, 1)), amqp.ErrClosed)
}
