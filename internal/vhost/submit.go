package vhost

import (
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// Submit commits the staged messages together with the settlements, if any. It
// returns the ticket that covers them, and does not wait.
func (p *Publisher) Submit(settlements map[*queue.Queue][]queue.Receipt) store.Ticket {
	if p.mayOverflow {
		defer p.holdTopology()()
	}
	return p.submit(settlements)
}

// Commit is Submit for a transaction. It does nothing, and fails, if a settlement
// would not be stored.
func (p *Publisher) Commit(settlements map[*queue.Queue][]queue.Receipt) (ticket store.Ticket, err error) {
	if p.mayOverflow {
		defer p.holdTopology()()
	}
	if err := queue.KeepOwnership(settlements, func() { ticket = p.submit(settlements) }); err != nil {
		return 0, wire.Errorf(wire.PreconditionFailed, "the transaction is rolled back: %v", err)
	}
	return ticket, nil
}

// holdTopology lets admission route overflow into the same commit. This lock
// has to come before the others.
func (p *Publisher) holdTopology() (release func()) {
	p.vhost.mu.RLock()
	p.holdsTopology = true
	return func() {
		p.holdsTopology, p.mayOverflow = false, false
		p.vhost.mu.RUnlock()
	}
}

func (p *Publisher) submit(settlements map[*queue.Queue][]queue.Receipt) store.Ticket {
	p.counts.submit(p.vhost)
	submit := p.batch.Submit
	if len(settlements) > 0 {
		all := queue.Settlements{Receipts: settlements, Moved: p.client == nil, Rejected: p.rejected}
		submit, p.rejected = func() store.Ticket { return queue.SettleWith(p.batch, all) }, nil
	}
	if len(p.admissions) == 0 {
		return submit()
	}
	return p.admit(submit)
}

// Discard forgets the staged messages.
func (p *Publisher) Discard() {
	p.batch.Discard()
	p.counts.discard()
	p.admissions, p.claims, p.heldBytes, p.rejected = nil, nil, 0, nil
}

// Bytes returns roughly how much memory the staged messages take.
func (p *Publisher) Bytes() int { return p.batch.Bytes() + p.heldBytes }

// Cost is Bytes with all but large bodies counted four times. They are copied
// that often on the way to the disk, and hold up other commits meanwhile.
func (p *Publisher) Cost() int { return 4*p.Bytes() - 3*p.batch.SharedBytes() }

// Full reports whether it is time to Submit.
func (p *Publisher) Full() bool { return p.Bytes() >= store.FullBatchBytes }

// Throttle waits while the publisher is too far ahead of the disk.
func (p *Publisher) Throttle() error { return p.batch.Throttle() }
