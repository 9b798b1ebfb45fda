package amqp

import (
	"cmp"
	"crypto/rand"
	"errors"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

func (ch *channel) setPrefetch(m *wire.BasicQos) error {
	if m.PrefetchSize != 0 {
		return wire.Errorf(wire.NotImplemented, "prefetch_size!=0 (%d)", m.PrefetchSize)
	}
	ch.out.mu.Lock()
	// As in RabbitMQ, setting the per-consumer limit lifts the shared one.
	if ch.sharedPrefetch = int(m.PrefetchCount); !m.Global {
		ch.prefetch, ch.sharedPrefetch = int(m.PrefetchCount), 0
	}
	ch.out.sendLocked(ch.id, &wire.BasicQosOk{}, nil)
	ch.out.mu.Unlock()
	ch.resumeStarved()
	return nil
}

func (ch *channel) consume(m *wire.BasicConsume) error {
	name, err := ch.queueName(m.Queue)
	if err != nil {
		return err
	}
	tag := m.ConsumerTag
	if tag == "" {
		tag = "amq.ctag-" + rand.Text()
	}
	o := ch.out
	o.mu.Lock()
	_, taken := ch.consumers[tag]
	shared := ch.sharedPrefetch > 0
	o.mu.Unlock()
	if taken {
		return wire.Errorf(wire.NotAllowed, "attempt to reuse consumer tag '%s'", tag)
	}

	if name == vhost.ReplyQueue && ch.replyQueue != "" {
		return wire.Errorf(wire.PreconditionFailed, "reply consumer already set")
	}

	c := &consumer{channel: ch, tag: []byte(tag), autoAck: m.NoAck, prefetch: ch.prefetch, exclusive: m.Exclusive, arguments: smallestEntries(m.Arguments)}
	accessChanges := ch.conn.server.accessChanges.Load()
	c.subscription, err = ch.conn.vhost.Consume(&ch.conn.client, vhost.ConsumerSpec{
		Queue: name, Tag: m.ConsumerTag, AutoAck: m.NoAck, Exclusive: m.Exclusive, Arguments: m.Arguments,
		OwnPrefetch: ch.prefetch > 0, SharedPrefetch: shared, AckTimeout: ch.conn.options.AckTimeout,
	}, c)
	if err != nil {
		return err
	}
	if c.queue, c.ackTimeout = c.subscription.Queue(), c.subscription.AckTimeout; !m.NoAck {
		ch.conn.watchAcks(c.ackTimeout)
	}
	if name == vhost.ReplyQueue {
		ch.replyTag, ch.replyQueue = tag, c.subscription.QueueName()
	}

	o.mu.Lock()
	if ch.consumers == nil {
		ch.consumers = map[string]*consumer{}
	}
	ch.consumers[tag] = c
	if !m.NoWait {
		o.sendLocked(ch.id, &wire.BasicConsumeOk{ConsumerTag: tag}, nil)
	}
	if c.ended {
		c.announceEnd()
	}
	o.mu.Unlock()
	// Reauthorize has passed this consumer over until now.
	if ch.conn.server.accessChanges.Load() != accessChanges {
		c.reauthorize()
	}
	c.subscription.Resume()
	return nil
}

// cancel leaves the consumer's unacknowledged messages with the channel.
func (ch *channel) cancel(tag string) {
	if tag == ch.replyTag {
		ch.replyTag, ch.replyQueue = "", ""
	}
	ch.out.mu.Lock()
	c := ch.consumers[tag]
	delete(ch.consumers, tag)
	ch.out.mu.Unlock()
	if c != nil {
		ch.conn.vhost.Cancel(c.subscription)
	}
}

func (ch *channel) get(m *wire.BasicGet) error {
	name, err := ch.queueName(m.Queue)
	if err != nil {
		return err
	}
	if !m.NoAck && !ch.getAllowance.coversAnother(&ch.conn.budget.unacked, ch.gotten, ch.conn) {
		return wire.Errorf(wire.PreconditionFailed, "memory is short, and the channel has not acknowledged %d messages that it got", ch.gotten)
	}
	o, ackTimeout := ch.out, cmp.Or(ch.conn.vhost.AckTimeout(name), ch.conn.options.AckTimeout)
	receive := func(from *queue.Queue, d *queue.Delivery, left uint64) {
		o.mu.Lock()
		defer o.mu.Unlock()
		if ch.lastTag++; !m.NoAck {
			if ch.getter == nil || ch.getter.queue != from {
				ch.getter = &consumer{channel: ch, queue: from, ackTimeout: ackTimeout}
				ch.conn.watchAcks(ch.getter.ackTimeout)
			}
			ch.unacked.add(delivery{tag: ch.lastTag, receipt: d.Receipt, sentMillis: d.NowMillis, consumer: ch.getter})
			ch.gotten++
		}
		ch.counts.addDelivery(d, m.NoAck, &ch.counts.Got, &ch.counts.GotNoAck)
		content := d.Message
		content.Properties = o.buffer().propertiesOf(d)
		o.sendLocked(ch.id, &wire.BasicGetOk{
			DeliveryTag: ch.lastTag, Redelivered: d.Redelivered,
			Exchange: string(d.Exchange), RoutingKey: string(d.RoutingKey), MessageCount: wireCount(left),
		}, &content)
	}
	var found bool
	if paused := ch.conn.pauseUntil(func() bool {
		found, err = ch.conn.vhost.Get(&ch.conn.client, name, m.NoAck, ch.conn, receive)
		return !errors.Is(err, queue.ErrNoMemory)
	}); paused != nil {
		return paused
	}
	if err == nil && !found {
		o.mu.Lock()
		ch.counts.GotEmpty++
		o.mu.Unlock()
	}
	// One read can hold thousands of gets.
	if err == nil {
		err = o.awaitRoom()
	}
	return ch.reply(found, &wire.BasicGetEmpty{}, err)
}

// Reserve implements queue.Memory for basic.get.
func (c *connection) Reserve(bodyBytes int) bool { return c.budget.sending.takeOrWait(bodyBytes, c) }

// Release implements queue.Memory.
func (c *connection) Release(bodyBytes int) { c.budget.sending.add(-bodyBytes) }
