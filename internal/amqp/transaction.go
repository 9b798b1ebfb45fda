package amqp

import (
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const (
	// maxTransactionBytes bounds a connection's open transactions together. It is
	// twice the largest message.
	maxTransactionBytes = 256 << 20
	// returnOverheadBytes is what holding a return costs beyond the message's bytes.
	returnOverheadBytes = 128
)

// transaction is what a channel has done since its last commit or rollback.
type transaction struct {
	publisher *vhost.Publisher
	answers   []answer
	returns   []*message.Message
	routes    usedRoutes
	cost      int // against maxTransactionBytes
	bytes     int // in its messages

	held  holding      // of budget.unfinished
	spool *store.Spool // the publishes since that was full; may be nil
}

type answer struct {
	delivery
	verdict verdict
}

var (
	errNotTransactional    = wire.Errorf(wire.PreconditionFailed, "channel is not transactional")
	errTransactionTooLarge = wire.Errorf(wire.PreconditionFailed, "transaction too large: a connection's open transactions may hold %d MiB in large bodies, or a quarter of that in small messages", maxTransactionBytes>>20)
)

func (ch *channel) selectTransactions() error {
	if ch.confirming {
		return wire.Errorf(wire.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.tx == nil {
		ch.out.mu.Lock()
		ch.tx = &transaction{publisher: ch.conn.vhost.NewPublisher(&ch.conn.client)}
		ch.out.mu.Unlock()
	}
	return nil
}

// publishInTransaction routes even a message that it spools, so that a mistake is
// refused at once. The commit routes it again.
func (ch *channel) publishInTransaction(m *message.Message, mandatory bool) error {
	tx, c := ch.tx, ch.conn
	p, spools := tx.publisher, tx.spool != nil || c.budget.unfinished.full()
	if spools {
		p = c.vhost.NewPublisher(&c.client)
		defer p.Discard()
	}
	cost, bytes := p.Cost(), p.Bytes()
	accessChanges := c.server.accessChanges.Load()
	routed, err := ch.stage(p, m, mandatory)
	if err != nil {
		return err
	}
	if ch.tally.add(routed, mandatory); !ch.inTransacting {
		ch.inTransacting, c.transacting = true, append(c.transacting, ch)
	}
	if routed && !spools {
		tx.routes.add(m.Exchange, m.RoutingKey, accessChanges)
		for _, key := range p.OtherKeys() {
			tx.routes.add(m.Exchange, key, accessChanges)
		}
	}
	if cost, bytes = p.Cost()-cost, p.Bytes()-bytes; mandatory && !routed {
		bytes = returnOverheadBytes + len(m.Exchange) + len(m.RoutingKey) + len(m.Properties) + len(m.Body)
		cost = bytes
	}
	tx.cost, tx.bytes = tx.cost+cost, tx.bytes+bytes
	if c.transactionBytes += cost; c.transactionBytes > maxTransactionBytes {
		return errTransactionTooLarge
	}
	if !spools {
		tx.held.set(&c.budget.unfinished, tx.bytes)
		return nil
	}
	if tx.spool == nil {
		tx.spool = c.store.NewSpool()
	}
	// How much is to come is not known, so waiting here could be in a circle.
	if !tx.spool.HasRoom(len(m.Properties)+len(m.Body), tx.bytes) {
		return wire.Errorf(wire.PreconditionFailed, "transaction too large for the memory and the disk space that are left")
	}
	return tx.spool.Append(m, mandatory)
}

// stage keeps a message that is to be returned, if p is the transaction's.
func (ch *channel) stage(p *vhost.Publisher, m *message.Message, mandatory bool) (routed bool, err error) {
	ch.origin.Mandatory = mandatory
	routed, err = p.Publish(m, &ch.origin)
	if mandatory && !routed && err == nil && p == ch.tx.publisher {
		ch.tx.returns = append(ch.tx.returns, m.Clone())
	}
	return routed, err
}

// admitTransaction brings the whole of it into memory.
func (ch *channel) admitTransaction() error {
	tx := ch.tx
	if tx.bytes == 0 && tx.spool == nil {
		return nil // acknowledgements alone are never blocked
	}
	if err := ch.conn.admit(tx.bytes); err != nil || tx.spool == nil {
		return err
	}
	return tx.spool.Each(func(m *message.Message, mandatory bool) error {
		_, err := ch.stage(tx.publisher, m, mandatory)
		if err == nil && tx.publisher.Cost() > maxTransactionBytes {
			return errTransactionTooLarge // by bindings made meanwhile
		}
		return err
	})
}

// commit does not wait for the sync, so the channels of one connection can share
// it. Committed sends the commit-ok.
func (ch *channel) commit() error {
	tx, c := ch.tx, ch.conn
	if tx == nil {
		return errNotTransactional
	}
	if err := c.flush(); err != nil {
		return err
	}
	if err := ch.admitTransaction(); err != nil {
		return err
	}
	acks := tx.acks()
	if err := ch.stageRejections(); err != nil {
		return err
	}
	if err := tx.routes.reauthorize(c); err != nil {
		return err
	}
	for _, m := range tx.returns {
		if err := ch.sendReturn(m); err != nil {
			return err
		}
	}
	for _, a := range tx.answers {
		c.noteAnswer(&a.delivery, a.verdict)
	}
	ticket, err := tx.publisher.Commit(c.acknowledged())
	if err != nil {
		c.forgetAnswers()
		return err
	}
	ch.origin.Ticket = max(ticket, ch.origin.Ticket)
	c.finishSettlements()
	ch.out.mu.Lock()
	ch.counts.Acked += acks
	ch.countSubmitted()
	ch.out.mu.Unlock()
	ch.endTransaction()
	if len(ch.origin.Refused) > 0 {
		c.ticket = max(c.ticket, ch.origin.Ticket)
		return wire.Errorf(wire.PreconditionFailed, "partial tx completion: a full queue refused a message, and the rest is committed")
	}
	ch.origin.Sequence++
	ch.confirmWhenSafe()
	return tx.publisher.Throttle()
}

func (tx *transaction) acks() (count uint64) {
	for _, a := range tx.answers {
		if a.verdict == acked {
			count++
		}
	}
	return count
}

// stageRejections makes dead-lettering part of the transaction. A message that
// is staged for it then only has to be settled.
func (ch *channel) stageRejections() error {
	tx := ch.tx
	before := tx.publisher.Bytes()
	for i := range tx.answers {
		a := &tx.answers[i]
		if a.verdict != rejected {
			continue
		}
		staged, err := tx.publisher.Reject(a.consumer.queue, a.receipt)
		if err != nil {
			return err
		}
		if ch.conn.transactionBytes-tx.cost+tx.publisher.Cost() > maxTransactionBytes {
			return errTransactionTooLarge
		}
		if staged {
			a.verdict = acked
		}
	}
	if tx.publisher.Bytes() == before {
		return nil
	}
	// A flush lets go of what was admitted, so that the whole can be.
	if err := ch.conn.flush(); err != nil {
		return err
	}
	return ch.conn.admit(tx.publisher.Bytes())
}

// rollback leaves the deliveries that were answered unacknowledged again.
func (ch *channel) rollback() error {
	tx := ch.tx
	if tx == nil {
		return errNotTransactional
	}
	tx.publisher.Discard()
	ch.out.mu.Lock()
	ch.unacked.restore(tx.answers)
	ch.out.mu.Unlock()
	ch.endTransaction()
	return nil
}

func (ch *channel) endTransaction() {
	tx := ch.tx
	ch.out.mu.Lock()
	ch.tally, ch.uncommittedMessages, ch.uncommittedAnswers = tally{}, 0, 0
	ch.out.mu.Unlock()
	ch.conn.transactionBytes -= tx.cost
	if tx.held.set(&ch.conn.budget.unfinished, 0); tx.spool != nil {
		tx.spool.Drop()
	}
	*tx = transaction{publisher: tx.publisher}
}
