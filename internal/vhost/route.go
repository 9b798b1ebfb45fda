package vhost

import (
	"cmp"
	"slices"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// route is where the last message went. While the generation is unchanged, the
// next with the same exchange and key goes there without taking the lock.
type route struct {
	reusable      bool
	generation    uint64
	exchange, key []byte
	logs          []*store.Log
	plan          []stage // nil unless something on the way deduplicates
	toQueue       bool    // some destination is not a stream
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
	p.reach(first, m, false)
	deduplicates := first != nil && first.window != nil
	for _, destination := range p.matches {
		deduplicates = deduplicates || destination.window != nil
		if q := destination.queue; q != nil {
			r.logs, r.toQueue = append(r.logs, q.log), r.toQueue || q.stream == nil
		}
	}
	if deduplicates {
		r.plan = p.plan(first, m)
	}
	return nil
}

// reach sets p.matches to what m reaches from an exchange, each once. It routes
// through each exchange among them once, so a cycle of bindings ends.
func (p *Publisher) reach(first *exchangeNode, m *message.Message, stopAtWindows bool) {
	p.matches = p.matches[:0]
	p.match(first, m)
	for i := 0; i < len(p.matches); i++ {
		x := p.matches[i].exchange
		if x == nil || x == first || (stopAtWindows && x.window != nil) {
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
	if len(p.matches) > 1 {
		slices.SortFunc(p.matches, func(a, b *node) int { return cmp.Compare(a.number, b.number) })
		p.matches = slices.Compact(p.matches)
	}
}

// match adds what x's bindings match or, failing any, its alternate exchange.
// A nil x is the default exchange.
func (p *Publisher) match(x *exchangeNode, m *message.Message) {
	if x == nil {
		if q := p.vhost.queues[string(m.RoutingKey)]; q != nil && q.source == nil {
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
