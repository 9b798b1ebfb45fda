package amqp

import (
	"time"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

// maxKeptReceipts bounds the scratch memory that a consumer keeps between reads.
const maxKeptReceipts = 4096

// verdict is a client's answer to a delivery.
type verdict int

const (
	acked    verdict = iota
	rejected         // not to be requeued
	failed           // requeued by basic.reject, or by the channel closing
	returned         // requeued by basic.nack or basic.recover
	verdicts
)

func verdictOf(m *wire.Settlement) verdict {
	switch {
	case m.Method == wire.BasicAckID:
		return acked
	case !m.Requeue:
		return rejected
	case m.Method == wire.BasicRejectID:
		return failed
	}
	return returned
}

func isSettlement(id wire.MethodID) bool {
	return id == wire.BasicAckID || id == wire.BasicNackID || id == wire.BasicRejectID
}

func (ch *channel) handleSettlement(id wire.MethodID, args []byte) error {
	var m wire.Settlement
	if err := m.Parse(id, args); err != nil {
		return err
	}
	if !ch.settle(m.DeliveryTag, m.Multiple, verdictOf(&m), ch.tx) {
		return wire.Errorf(wire.PreconditionFailed, "unknown delivery tag %d", m.DeliveryTag)
	}
	return nil
}

// settle notes the deliveries for the next flush, or for the commit of tx if that
// is not nil. Tag 0 with multiple is all of them.
func (ch *channel) settle(tag uint64, multiple bool, v verdict, tx *transaction) (known bool) {
	ch.out.mu.Lock()
	defer ch.out.mu.Unlock()
	deliveries, known := ch.unacked.find(tag, multiple)
	before := ch.unacked.len()
	for i := range deliveries {
		d := &deliveries[i]
		if d.consumer == nil {
			continue
		}
		if tx == nil {
			ch.conn.noteAnswer(d, v)
		} else {
			tx.answers = append(tx.answers, answer{*d, v})
		}
		ch.unacked.remove(d)
	}
	if answered := before - ch.unacked.len(); tx != nil {
		ch.uncommittedAnswers += answered
	} else if v == acked {
		ch.counts.Acked += uint64(answered)
	}
	ch.unacked.tidy()
	return known
}

func (c *connection) noteAnswer(d *delivery, v verdict) {
	consumer := d.consumer
	if consumer.answered++; consumer.answered == 1 {
		c.settling = append(c.settling, consumer)
	}
	consumer.answers[v] = append(consumer.answers[v], d.receipt)
}

func (c *connection) submitSettlements() {
	for _, consumer := range c.settling {
		if len(consumer.answers[acked]) > 0 {
			consumer.queue.Settle(consumer.answers[acked])
		}
	}
	c.finishSettlements()
}

// acknowledged returns the acks since the last flush by queue, for a publisher to
// put in the same commit as its messages.
func (c *connection) acknowledged() map[*queue.Queue][]queue.Receipt {
	for _, consumer := range c.settling {
		if c.settlements == nil {
			c.settlements = map[*queue.Queue][]queue.Receipt{}
		}
		if earlier, shared := c.settlements[consumer.queue]; shared {
			c.settlements[consumer.queue] = append(earlier, consumer.answers[acked]...)
		} else {
			c.settlements[consumer.queue] = consumer.answers[acked]
		}
	}
	return c.settlements
}

// finishSettlements frees prefetch room only after the requeues are in place, so
// that the room goes to them and not to newer messages.
func (c *connection) finishSettlements() {
	for _, consumer := range c.settling {
		if receipts := consumer.answers[rejected]; len(receipts) > 0 {
			consumer.queue.Reject(receipts, queue.Rejected)
		}
		for _, v := range [...]verdict{failed, returned} {
			if receipts := consumer.answers[v]; len(receipts) > 0 && c.blameless {
				consumer.queue.PutBack(receipts)
			} else if len(receipts) > 0 {
				consumer.queue.Requeue(receipts, v == failed, uint64(time.Now().UnixMilli()))
			}
		}
	}
	for _, consumer := range c.settling {
		if consumer.subscription != nil {
			consumer.makeRoom(consumer.answered)
		} else {
			ch := consumer.channel
			ch.gotten -= consumer.answered
			ch.getAllowance.trim(&c.budget.unacked, ch.gotten)
		}
	}
	c.forgetAnswers()
}

func (c *connection) forgetAnswers() {
	clear(c.settlements)
	for i, consumer := range c.settling {
		for v, receipts := range consumer.answers {
			consumer.answers[v] = reusable(receipts)
		}
		consumer.answered, c.settling[i] = 0, nil
	}
	c.settling = c.settling[:0]
}

func reusable(receipts []queue.Receipt) []queue.Receipt {
	if cap(receipts) > maxKeptReceipts {
		return nil
	}
	return receipts[:0]
}

func (c *consumer) makeRoom(messages int) {
	ch := c.channel
	ch.out.mu.Lock()
	c.unacked -= messages
	c.allowance.trim(&ch.out.budget.unacked, c.unacked)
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
	ch.settle(0, true, returned, nil)
	return nil
}
