package amqp

import (
	"errors"
	"time"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

// overdueOutputBytes lets each consumer that waited for the socket send one
// message, even if another has filled the buffer first, so that none starves.
const overdueOutputBytes = 8 * fullOutputBytes

// consumer is the queue.Sink that writes deliveries to a channel. Messages taken
// by basic.get belong to a consumer that has a queue and no subscription.
type consumer struct {
	channel      *channel
	subscription *vhost.Consumer
	queue        *queue.Queue
	tag          []byte
	autoAck      bool
	prefetch     int
	ackTimeout   time.Duration // 0 is none

	// Guarded by channel.out.mu.
	unacked          int
	stalled, overdue bool // in output.stalled; just out of it
	starved          bool // in channel.starved
	queueDeleted     bool

	// The connection's reader only: answers since the last flush.
	answers  [verdicts][]queue.Receipt
	answered int
}

// Offer implements queue.Sink.
func (c *consumer) Offer(d *queue.Delivery) bool {
	ch := c.channel
	o := ch.out
	o.mu.Lock()
	defer o.mu.Unlock()
	if !c.hasRoom() {
		return false
	}
	c.overdue = false
	if ch.lastTag++; !c.autoAck {
		ch.unacked.add(delivery{tag: ch.lastTag, receipt: d.Receipt, sentMillis: d.NowMillis, consumer: c})
		ch.sharedUnacked++
		c.unacked++
	}
	var method wire.BasicDeliver
	method.ConsumerTag, method.DeliveryTag, method.Redelivered = c.tag, ch.lastTag, d.Redelivered
	method.Exchange, method.RoutingKey = d.Exchange, d.RoutingKey
	f := o.buffer()
	f.bytes = method.Append(f.bytes, ch.id)
	f.addContent(ch.id, f.propertiesOf(d), &d.Message, o.frameMax)
	return true
}

// Release implements queue.Memory.
func (*consumer) Release(int) {}

// Reserve implements queue.Memory.
func (c *consumer) Reserve(int) bool {
	c.channel.out.mu.Lock()
	defer c.channel.out.mu.Unlock()
	return c.hasRoom()
}

// unlimitedCredit is about what one buffer of small deliveries holds.
const unlimitedCredit = 2000

// Credit implements queue.Sink.
func (c *consumer) Credit() int {
	ch := c.channel
	ch.out.mu.Lock()
	defer ch.out.mu.Unlock()
	credit := unlimitedCredit
	if c.prefetch > 0 && !c.autoAck {
		credit = c.prefetch - c.unacked
	}
	if ch.sharedPrefetch > 0 && !c.autoAck {
		credit = min(credit, ch.sharedPrefetch-ch.sharedUnacked)
	}
	return max(credit, 0)
}

// hasRoom, when it says no, puts the consumer where it will be resumed from.
func (c *consumer) hasRoom() bool {
	ch := c.channel
	o := ch.out
	if ch.stopped || o.broken || (c.prefetch > 0 && c.unacked >= c.prefetch) {
		return false
	}
	if !c.autoAck && ch.sharedPrefetch > 0 && ch.sharedUnacked >= ch.sharedPrefetch {
		if !c.starved {
			c.starved, ch.starved = true, append(ch.starved, c)
		}
		return false
	}
	if waiting := o.pendingBytes(); waiting >= fullOutputBytes && (!c.overdue || waiting >= overdueOutputBytes) {
		if !c.stalled {
			c.stalled, o.stalled = true, append(o.stalled, c)
		}
		o.flushLocked()
		return false
	}
	return true
}

// Flush implements queue.Sink.
func (c *consumer) Flush() {
	o := c.channel.out
	o.mu.Lock()
	defer o.mu.Unlock()
	o.flushLocked()
}

// Cancelled implements queue.Sink.
func (c *consumer) Cancelled(cause error) {
	if !errors.Is(cause, queue.ErrClosed) {
		c.channel.conn.interrupt(cause)
		return
	}
	o := c.channel.out
	o.mu.Lock()
	defer o.mu.Unlock()
	// If the client has not been told of the consumer yet, consume does the rest.
	if c.queueDeleted = true; c.channel.consumers[string(c.tag)] == c {
		c.announceDeletion()
	}
}

// announceDeletion needs out.mu.
func (c *consumer) announceDeletion() {
	ch := c.channel
	delete(ch.consumers, string(c.tag))
	if ch.conn.wantsCancelNotice {
		ch.out.sendLocked(ch.id, &wire.BasicCancel{ConsumerTag: string(c.tag), NoWait: true}, nil)
	}
}
