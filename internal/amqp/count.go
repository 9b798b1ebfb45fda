package amqp

import (
	"sync/atomic"

	"github.com/sluicemq/sluice/queue"
)

// traffic is one direction of a socket, before TLS.
type traffic struct{ bytes, calls atomic.Uint64 }

func (t *traffic) add(bytes int) {
	t.bytes.Add(uint64(bytes))
	t.calls.Add(1)
}

// tally is publishes that have not been submitted. The reader counts them without a
// lock, and adds them to the channel's counts as they are submitted.
type tally struct{ published, returned, dropped uint64 }

func (t *tally) add(routed, mandatory bool) {
	switch t.published++; {
	case routed:
	case mandatory:
		t.returned++
	default:
		t.dropped++
	}
}

// countSubmitted needs out.mu.
func (ch *channel) countSubmitted() {
	ch.counts.Published += ch.tally.published
	ch.counts.Returned += ch.tally.returned
	ch.counts.Dropped += ch.tally.dropped
	ch.tally, ch.countedSequence = tally{}, ch.origin.Sequence
}

// countUncommitted shows reports what the last read added to transactions.
func (c *connection) countUncommitted() {
	if len(c.transacting) == 0 {
		return
	}
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	for _, ch := range c.transacting {
		ch.inTransacting, ch.uncommittedMessages = false, int(ch.tally.published)
	}
	clear(c.transacting)
	c.transacting = c.transacting[:0]
}

func (c *ChannelCounts) addDelivery(d *queue.Delivery, autoAck bool, withAck, withoutAck *uint64) {
	if autoAck {
		*withoutAck++
	} else {
		*withAck++
	}
	if d.Redelivered {
		c.Redelivered++
	}
}
