package vhost

import (
	"bytes"
	"cmp"
	"slices"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const directReplyQueue = "amq.rabbitmq.reply-to"

var (
	errDirectReplyTo = wire.Errorf(wire.PreconditionFailed, "Sluice does not support direct reply-to (%s) yet", directReplyQueue)
	errExpiration    = wire.Errorf(wire.PreconditionFailed, "Sluice does not support the expiration property in a queue yet")
)

// Publisher routes one connection's messages and stages them in its Batch. It
// belongs to one goroutine.
type Publisher struct {
	*store.Batch
	vhost *VHost
	user  string
	route route

	matches []*node // scratch
	visited map[*exchangeNode]struct{}
}

// route is where the last message went. While the generation is unchanged, the
// next with the same exchange and key goes there without taking the lock.
type route struct {
	reusable      bool
	generation    uint64
	exchange, key []byte
	logs          []*store.Log
	toQueue       bool // some destination is not a stream
}

// NewPublisher returns a publisher for a user's connection.
func (v *VHost) NewPublisher(user string) *Publisher {
	return &Publisher{Batch: v.store.NewBatch(), vhost: v, user: user}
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
	p.Add(m, r.logs, ticket)
	return true, nil
}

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

func (p *Publisher) findRoute(m *message.Message) error {
	v, r := p.vhost, &p.route
	v.mu.RLock()
	defer v.mu.RUnlock()
	r.reusable = false
	var first *exchangeNode
	if len(m.Exchange) > 0 {
		if first = v.exchanges[string(m.Exchange)]; first == nil {
			return v.notFound(kindExchange, string(m.Exchange))
		}
		if first.spec.Internal {
			return wire.Errorf(wire.AccessRefused, "cannot publish to internal %s", v.describe(kindExchange, first.name))
		}
	}
	*r = route{
		reusable: true, generation: v.generation.Load(), logs: r.logs[:0],
		exchange: append(r.exchange[:0], m.Exchange...), key: append(r.key[:0], m.RoutingKey...),
	}
	p.matches = p.matches[:0]
	p.match(first, m)
	p.followExchanges(first, m)

	if len(p.matches) > 1 {
		slices.SortFunc(p.matches, func(a, b *node) int { return cmp.Compare(a.number, b.number) })
		p.matches = slices.Compact(p.matches)
	}
	for _, destination := range p.matches {
		if q := destination.queue; q != nil {
			r.logs, r.toQueue = append(r.logs, q.log), r.toQueue || !q.isStream()
		}
	}
	return nil
}

// followExchanges routes through each exchange among the matches, once, so a
// cycle of bindings ends.
func (p *Publisher) followExchanges(first *exchangeNode, m *message.Message) {
	for i := 0; i < len(p.matches); i++ {
		x := p.matches[i].exchange
		if x == nil || x == first {
			continue
		}
		if _, seen := p.visited[x]; !seen {
			if p.visited == nil {
				p.visited = map[*exchangeNode]struct{}{}
			}
			p.visited[x] = struct{}{}
			p.match(x, m)
		}
	}
	if len(p.visited) > 0 {
		clear(p.visited)
	}
}

// match adds what x's bindings match or, failing any, its alternate exchange.
// A nil x is the default exchange.
func (p *Publisher) match(x *exchangeNode, m *message.Message) {
	if x == nil {
		if q := p.vhost.queues[string(m.RoutingKey)]; q != nil {
			p.matches = append(p.matches, &q.node)
		}
		return
	}
	before := len(p.matches)
	p.matches = x.router.Route(m, p.matches)
	p.route.reusable = p.route.reusable && !x.router.ReadsProperties()
	if len(p.matches) > before || !x.hasAlternate {
		return
	}
	if x.alternate == "" {
		p.match(nil, m)
	} else if alternate := p.vhost.exchanges[x.alternate]; alternate != nil {
		p.matches = append(p.matches, &alternate.node)
	}
}
