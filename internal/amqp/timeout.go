package amqp

import (
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

// The reader looks for overdue acknowledgements between reads, and cuts a read
// short to do so. It looks four times in the shortest timeout, within these bounds.
const (
	minAckCheckInterval = 50 * time.Millisecond
	maxAckCheckInterval = time.Minute
)

// watchAcks notes that deliveries will have this timeout. Zero is none.
func (c *connection) watchAcks(timeout time.Duration) {
	if interval := min(max(timeout/4, minAckCheckInterval), maxAckCheckInterval); timeout > 0 && (c.ackCheckInterval == 0 || interval < c.ackCheckInterval) {
		c.ackCheckInterval, c.nextAckCheck = interval, time.Now().Add(interval)
	}
}

func (c *connection) checkAcks(now time.Time) error {
	c.nextAckCheck = now.Add(c.ackCheckInterval)
	for _, ch := range c.channels {
		if timeout := ch.exceededTimeout(uint64(now.UnixMilli())); timeout > 0 {
			refusal := wire.Errorf(wire.PreconditionFailed,
				"delivery acknowledgement on channel %d timed out. Timeout value used: %d ms", ch.id, timeout.Milliseconds())
			if err := ch.refuseIfSoft(refusal); err != nil {
				return err
			}
		}
	}
	return nil
}

func (ch *channel) exceededTimeout(nowMillis uint64) time.Duration {
	ch.out.mu.Lock()
	defer ch.out.mu.Unlock()
	for _, d := range ch.unacked.deliveries {
		if c := d.consumer; c != nil && c.ackTimeout > 0 && nowMillis > d.sentMillis+uint64(c.ackTimeout.Milliseconds()) {
			return c.ackTimeout
		}
	}
	return 0
}
