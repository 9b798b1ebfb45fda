package amqp

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

// overdueFactor lets each consumer that waited for the socket send one message,
// even if another has filled the buffer first, so that none starves.
const overdueFactor = 8

// consumer is the queue.Sink that writes deliveries to a channel. Messages taken
// by basic.get belong to a consumer that has a queue and no subscription.
type consumer struct {
	channel      *channel
	subscription *vhost.Consumer
	queue        *queue.Queue
	tag          []byte
	arguments    wire.Table
	autoAck      bool
	exclusive    bool
	prefetch     int
	ackTimeout   time.Duration // 0 is none

	// Guarded by channel.out.mu.
	unacked          int
	allowance        allowance
	warned           bool // of reaching it
	stalled, overdue bool // in output.stalled; just out of it
	starved          bool // in channel.starved
	ended            bool // by the broker: its queue is gone, or it may no longer read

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
	ch.counts.addDelivery(d, c.autoAck, &ch.counts.Delivered, &ch.counts.DeliveredNoAck)
	var method wire.BasicDeliver
	method.ConsumerTag, method.DeliveryTag, method.Redelivered = c.tag, ch.lastTag, d.Redelivered
	method.Exchange, method.RoutingKey = d.Exchange, d.RoutingKey
	f := o.buffer()
	f.bytes = method.Append(f.bytes, ch.id)
	f.addContent(ch.id, f.propertiesOf(d), &d.Message, o.frameMax)
	if d.HasLargeBody() {
		o.account()
	}
	return true
}

// Reserve implements queue.Memory. A connection that still has a large body to
// write leaves half of the share to those that have none.
func (c *consumer) Reserve(bodyBytes int) bool {
	o := c.channel.out
	o.mu.Lock()
	defer o.mu.Unlock()
	switch sending := &o.budget.sending; {
	case !c.hasRoom():
		return false
	case o.spliced == 0:
		return sending.takeOrWait(bodyBytes, c)
	case !sending.halfFull() && sending.take(bodyBytes):
		return true
	}
	c.stall()
	return false
}

// Release implements queue.Memory.
func (c *consumer) Release(bodyBytes int) { c.channel.out.budget.sending.add(-bodyBytes) }

func (c *consumer) wake() { c.subscription.Resume() }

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
	if ch.stopped || c.ended || o.broken || o.impatient || (c.prefetch > 0 && c.unacked >= c.prefetch) {
		return false
	}
	if !c.autoAck && ch.sharedPrefetch > 0 && ch.sharedUnacked >= ch.sharedPrefetch {
		if !c.starved {
			c.starved, ch.starved = true, append(ch.starved, c)
		}
		return false
	}
	if !c.autoAck && !c.allowance.coversAnother(&o.budget.unacked, c.unacked, c) {
		c.warnOfAllowance()
		return false
	}
	if waiting := o.pendingBytes(); waiting >= scarceOutputBytes {
		if full := o.limit(fullOutputBytes); waiting >= full && (!c.overdue || waiting >= overdueFactor*full) {
			c.stall()
			return false
		}
	}
	return true
}

// stall has the consumer resumed once the connection has written something.
func (c *consumer) stall() {
	o := c.channel.out
	if !c.stalled {
		c.stalled, o.stalled = true, append(o.stalled, c)
	}
	o.flushLocked()
}

func (c *consumer) warnOfAllowance() {
	if conn := c.channel.conn; !c.warned {
		c.warned = true
		go conn.options.Logger.Warn("memory is short, so a consumer gets no more until it acknowledges some",
			conn.logClient(), zap.ByteString("consumer", c.tag), zap.Int("unacked", c.unacked))
	}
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
	if c.ended = true; c.channel.consumers[string(c.tag)] == c {
		c.announceEnd()
	}
}

// announceEnd needs out.mu.
func (c *consumer) announceEnd() {
	ch := c.channel
	delete(ch.consumers, string(c.tag))
	if ch.conn.wantsCancelNotice {
		ch.out.sendLocked(ch.id, &wire.BasicCancel{ConsumerTag: string(c.tag), NoWait: true}, nil)
	}
}
