package amqp

import (
	"slices"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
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
	returns   []message.Message
	bytes     int
}

type answer struct {
	delivery
	requeue bool
}

var errNotTransactional = wire.Errorf(wire.PreconditionFailed, "channel is not transactional")

func (ch *channel) selectTransactions() error {
	if ch.confirming {
		return wire.Errorf(wire.PreconditionFailed, "cannot switch from confirm to tx mode")
	}
	if ch.tx == nil {
		ch.out.mu.Lock()
		ch.tx = &transaction{publisher: ch.conn.vhost.NewPublisher(ch.conn.user)}
		ch.out.mu.Unlock()
	}
	return nil
}

func (ch *channel) publishInTransaction(m *message.Message, mandatory bool) error {
	tx, c := ch.tx, ch.conn
	before := tx.publisher.Bytes()
	routed, err := tx.publisher.Publish(m, &ch.ticket)
	if err != nil {
		return err
	}
	added := tx.publisher.Bytes() - before
	if mandatory && !routed {
		tx.returns = append(tx.returns, message.Message{
			Exchange: slices.Clone(m.Exchange), RoutingKey: slices.Clone(m.RoutingKey),
			Properties: slices.Clone(m.Properties), Body: slices.Clone(m.Body),
		})
		added = returnOverheadBytes + len(m.Exchange) + len(m.RoutingKey) + len(m.Properties) + len(m.Body)
	}
	tx.bytes += added
	if c.transactionBytes += added; c.transactionBytes > maxTransactionBytes {
		return wire.Errorf(wire.PreconditionFailed, "transaction too large: a connection's open transactions may hold %d MiB", maxTransactionBytes>>20)
	}
	return nil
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
	for i := range tx.returns {
		ch.sendReturn(&tx.returns[i])
	}
	for _, a := range tx.answers {
		c.noteAnswer(&a.delivery, a.requeue)
	}
	ch.ticket = max(ch.ticket, c.submitWithSettlements(tx.publisher))
	ch.endTransaction()
	ch.sequence++
	ch.confirmWhenSafe()
	return tx.publisher.Throttle()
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
	ch.conn.transactionBytes -= tx.bytes
	tx.answers, tx.returns, tx.bytes = nil, nil, 0
}
