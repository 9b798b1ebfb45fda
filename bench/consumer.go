package bench

import "time"

// consumer receives, checks and acknowledges one queue's messages.
type consumer struct {
	run      *run
	id       int
	conn     connection
	options  consumeOptions
	checker  checker
	sampling sampling
	pacer    *pacer // nil when reading a backlog, whose age is no latency

	unacked    int
	latestTag  uint64
	latency    histogram
	finishedAt time.Duration
}

// consume returns once every message that is due has arrived.
func (c *consumer) consume() error {
	deliver, startedAt := c.deliver, c.run.now()
	for !c.checker.complete() {
		before := c.checker.count
		if err := c.conn.receive(deliver); err != nil {
			return err
		}
		if c.options.ackBeforeWaiting && c.unacked > 0 {
			if err := c.ack(); err != nil {
				return err
			}
		}
		if err := c.conn.flush(); err != nil {
			return err
		}
		if c.checker.count == before {
			continue
		}
		c.run.watchdog.feed()
		if c.pacer != nil {
			c.pacer.report(c.id, c.checker.count, c.run.now()-startedAt)
		}
	}
	c.finishedAt = c.run.now()
	return c.conn.stopConsuming(deliver)
}

func (c *consumer) deliver(tag uint64, body []byte) error {
	sequence, err := c.checker.accept(body, c.unacked)
	if err != nil {
		return err
	}
	if c.pacer != nil && c.sampling.takes(sequence) {
		c.latency.record(c.run.now() - stampIn(body).sentAt())
	}
	if c.options.ackEvery == 0 {
		return nil
	}
	c.latestTag = tag
	if c.unacked++; c.unacked < c.options.ackEvery && !c.checker.complete() {
		return nil
	}
	return c.ack()
}

func (c *consumer) ack() error {
	c.unacked = 0
	return c.conn.ack(c.latestTag, c.options.ackEvery > 1)
}
