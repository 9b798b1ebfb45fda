package amqp

import "github.com/sluicemq/sluice/internal/wire"

func (c *connection) confirmPublished() {
	for i, ch := range c.published {
		ch.inPublished, ch.submitted, c.published[i] = false, ch.origin.Sequence, nil
		ch.confirmWhenSafe()
	}
	c.published = c.published[:0]
}

func (ch *channel) confirmWhenSafe() {
	c, origin := ch.conn, &ch.origin
	ch.out.mu.Lock()
	if ch.countSubmitted(); ch.confirming {
		ch.refused = append(ch.refused, origin.Refused...)
	}
	ch.out.mu.Unlock()
	c.ticket, origin.Refused = max(c.ticket, origin.Ticket), nil
	if origin.Sequence > 0 && !c.store.Notify(origin.Ticket, ch, origin.Sequence) {
		ch.Committed(origin.Sequence)
	}
}

// Committed implements store.Waiter: it confirms the channel's first so many
// publishes, or answers its first so many commits. A channel's ticket only
// rises, so when one is safe all before it are.
func (ch *channel) Committed(sequence uint64) {
	o := ch.out
	o.mu.Lock()
	defer o.mu.Unlock()
	if sequence <= ch.confirmed || ch.released {
		return
	}
	if ch.tx != nil {
		for ; ch.confirmed < sequence; ch.confirmed++ {
			o.sendLocked(ch.id, &wire.TxCommitOk{}, nil)
		}
		return
	}
	// Answers go in order, so that a cumulative ack never reaches over a nack.
	before, confirmed := o.pendingBytes(), ch.counts.Confirmed
	for ; len(ch.refused) > 0 && ch.refused[0] <= sequence; ch.refused = ch.refused[1:] {
		ch.answerUpTo(wire.BasicAckID, ch.refused[0]-1)
		ch.answerUpTo(wire.BasicNackID, ch.refused[0])
	}
	ch.answerUpTo(wire.BasicAckID, sequence)
	ch.conn.vhost.CountConfirms(ch.counts.Confirmed - confirmed)
	o.replied(before)
}

func (ch *channel) answerUpTo(method wire.MethodID, sequence uint64) {
	if sequence <= ch.confirmed {
		return
	}
	if method == wire.BasicAckID {
		ch.counts.Confirmed += sequence - ch.confirmed
	}
	answer, f := wire.Settlement{Method: method, DeliveryTag: sequence, Multiple: sequence > ch.confirmed+1}, ch.out.buffer()
	f.bytes, ch.confirmed = answer.Append(f.bytes, ch.id), sequence
}
