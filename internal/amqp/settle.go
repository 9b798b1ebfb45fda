package amqp

import "github.com/sluicemq/sluice/internal/wire"

// maxKeptOffsets bounds the scratch memory that a consumer keeps between reads.
const maxKeptOffsets = 4096

func isSettlement(id wire.MethodID) bool {
	return id == wire.BasicAckID || id == wire.BasicNackID || id == wire.BasicRejectID
}

func (ch *channel) handleSettlement(id wire.MethodID, args []byte) error {
	var m wire.Settlement
	if err := m.Parse(id, args); err != nil {
		return err
	}
	if !ch.settle(m.DeliveryTag, m.Multiple, m.Requeue) {
		return wire.Errorf(wire.PreconditionFailed, "unknown delivery tag %d", m.DeliveryTag)
	}
	return nil
}

// settle notes the deliveries for the next flush. Tag 0 with multiple is all.
func (ch *channel) settle(tag uint64, multiple, requeue bool) (known bool) {
	ch.out.mu.Lock()
	defer ch.out.mu.Unlock()
	deliveries, known := ch.unacked.find(tag, multiple)
	for i := range deliveries {
		d := &deliveries[i]
		c := d.consumer
		if c == nil {
			continue
		}
		if len(c.settled)+len(c.returned) == 0 {
			ch.conn.settling = append(ch.conn.settling, c)
		}
		if requeue {
			c.returned = append(c.returned, d.offset)
		} else {
			c.settled = append(c.settled, d.offset)
		}
		ch.unacked.remove(d)
	}
	ch.unacked.tidy()
	return known
}

// submitSettlements frees prefetch room only after the requeues are in place,
// so that the room goes to them and not to newer messages.
func (c *connection) submitSettlements() {
	for _, consumer := range c.settling {
		if len(consumer.settled) > 0 {
			consumer.queue.Settle(consumer.settled)
		}
		if len(consumer.returned) > 0 {
			consumer.queue.Requeue(consumer.returned)
		}
	}
	for i, consumer := range c.settling {
		if consumer.subscription != nil {
			consumer.makeRoom(len(consumer.settled) + len(consumer.returned))
		}
		consumer.settled, consumer.returned, c.settling[i] = reusable(consumer.settled), reusable(consumer.returned), nil
	}
	c.settling = c.settling[:0]
}

func reusable(offsets []uint64) []uint64 {
	if cap(offsets) > maxKeptOffsets {
		return nil
	}
	return offsets[:0]
}

func (c *consumer) makeRoom(messages int) {
	ch := c.channel
	ch.out.mu.Lock()
	c.unacked -= messages
	ch.sharedUnacked -= messages
	shared := len(ch.starved) > 0
	ch.out.mu.Unlock()
	if shared {
		ch.resumeStarved()
	}
	c.subscription.Resume()
}

func (ch *channel) resumeStarved() {
	ch.out.mu.Lock()
	starved := ch.starved
	ch.starved = nil
	for _, c := range starved {
		c.starved = false
	}
	ch.out.mu.Unlock()
	for _, c := range starved {
		c.subscription.Resume()
	}
}

func (ch *channel) recoverUnacked(requeue bool) error {
	if !requeue {
		return wire.Errorf(wire.NotImplemented, "requeue=false")
	}
	// The next flush requeues them, so that recover-ok is ahead of the redeliveries.
	ch.settle(0, true, true)
	return nil
}

func (ch *channel) requeueAll() {
	ch.settle(0, true, true)
	ch.conn.submitSettlements()
}
