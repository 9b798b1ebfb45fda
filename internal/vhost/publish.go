package vhost

import (
	"bytes"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

const (
	directReplyQueue = "amq.rabbitmq.reply-to"
	// Destinations share a large body, but each has its own copy of the properties.
	maxCopiedPropertyBytes = 64 << 20
)

var (
	errDirectReplyTo = wire.Errorf(wire.PreconditionFailed, "Sluice does not support direct reply-to (%s) yet", directReplyQueue)
	errExpiration    = wire.Errorf(wire.PreconditionFailed, "Sluice does not support the expiration property in a queue yet")
)

// Publisher routes and stages the messages of one connection or transaction. It
// belongs to one goroutine.
type Publisher struct {
	batch *store.Batch
	vhost *VHost
	user  string
	route route

	admissions []admission // the staged messages that may be duplicates
	claims     []claim

	matches []*node // scratch
	visited map[*exchangeNode]struct{}
}

// NewPublisher returns a publisher for a user's connection.
func (v *VHost) NewPublisher(user string) *Publisher {
	return &Publisher{batch: v.store.NewBatch(), vhost: v, user: user}
}

// Publish stages m for each queue and stream that it is routed to, and reports
// whether there is any. See store.Batch.Add for the ticket.
func (p *Publisher) Publish(m *message.Message, ticket *store.Ticket) (routed bool, err error) {
	r := &p.route
	if !r.reusable || r.generation != p.vhost.generation.Load() ||
		!bytes.Equal(r.key, m.RoutingKey) || !bytes.Equal(r.exchange, m.Exchange) {
		if err := p.findRoute(m); err != nil {
			return false, err
		}
	}
	if m.Properties.Has(wire.Headers | wire.ReplyTo | wire.Expiration | wire.UserID) {
		if err := p.checkProperties(m.Properties); err != nil {
			return false, err
		}
	}
	if len(r.logs) == 0 {
		return false, nil
	}
	if len(m.Properties)*len(r.logs) > maxCopiedPropertyBytes {
		return false, wire.Errorf(wire.PreconditionFailed, "%d bytes of properties for each of %d queues is more than %d MiB",
			len(m.Properties), len(r.logs), maxCopiedPropertyBytes>>20)
	}
	if index := p.batch.Add(m, r.logs, ticket); r.plan != nil {
		p.deferAdmission(index, m, ticket)
	}
	return true, nil
}

// Submit commits the staged messages together with the settlements, if any. It
// returns the ticket that covers them, and does not wait.
func (p *Publisher) Submit(settlements map[*queue.Queue][]queue.Receipt) store.Ticket {
	submit := p.batch.Submit
	if len(settlements) > 0 {
		submit = func() store.Ticket { return queue.SettleWith(p.batch, settlements) }
	}
	if len(p.admissions) > 0 {
		return p.admit(submit)
	}
	return submit()
}

// Discard forgets the staged messages.
func (p *Publisher) Discard() {
	p.batch.Discard()
	p.admissions, p.claims = nil, nil
}

// Bytes returns roughly how much memory the staged messages take.
func (p *Publisher) Bytes() int { return p.batch.Bytes() }

// Full reports whether it is time to Submit.
func (p *Publisher) Full() bool { return p.batch.Full() }

// Throttle waits while the publisher is too far ahead of the disk.
func (p *Publisher) Throttle() error { return p.batch.Throttle() }

func (p *Publisher) checkProperties(properties wire.Properties) error {
	if user := properties.Get(wire.UserID); properties.Has(wire.UserID) && string(user) != p.user {
		return wire.Errorf(wire.PreconditionFailed, "user_id property set to '%s' but authenticated user was '%s'", user, p.user)
	}
	if properties.Has(wire.Expiration) && p.route.toQueue {
		return errExpiration
	}
	if string(properties.Get(wire.ReplyTo)) == directReplyQueue {
		return errDirectReplyTo
	}
	for name := range properties.Headers().All() {
		if string(name) == "CC" || string(name) == "BCC" {
			return wire.Errorf(wire.PreconditionFailed, "Sluice does not support the %s header yet", string(name))
		}
	}
	return nil
}
