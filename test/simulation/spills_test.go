package simulation

import (
	"fmt"
	"math/rand/v2"
)

// transientMemory is the least that a broker allows.
const transientMemory = 1 << 20

// spills overruns the transient memory in some lives. The oldest messages then go
// to disk, which are often those of the other workloads. None may come back.
type spills struct {
	random *rand.Rand
	outbox outbox
}

const ballastQueue = "ballast"

func newSpills(random *rand.Rand) *spills {
	return &spills{random, outbox{next: firstID(random, bulky|alwaysTransient)}}
}

func (s *spills) declare(c *client) error { return c.declare(ballastQueue, nil) }

func (s *spills) audit(c *client) error {
	s.outbox = outbox{next: s.outbox.next}
	count, err := c.count(ballastQueue)
	if err != nil {
		return err
	}
	taken, err := c.take(ballastQueue, 1)
	if count > 0 || len(taken) > 0 {
		return fmt.Errorf("%w: transient messages have outlived a restart: %s counts %d, and gives %v", errBroken, ballastQueue, count, idsOf(taken))
	}
	return err
}

func (s *spills) clients() []step {
	if !oneIn(s.random, 8) {
		return nil
	}
	return []step{s.step}
}

func (s *spills) step(c *client) error {
	s.outbox.sent = nil
	if _, err := c.QueuePurge(ballastQueue, false); err != nil {
		return err
	}
	if err := s.outbox.send(c, 20, always(route{key: ballastQueue})); err != nil {
		return err
	}
	oldest, err := c.take(ballastQueue, 2)
	if err != nil {
		return err
	}
	if err := sameIDs(ballastQueue, idsOf(oldest), s.outbox.sent[:2]); err != nil {
		return err
	}
	return oldest[1].Ack(true)
}
