package vhost

import (
	"cmp"
	"slices"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/store"
)

// route is where the last message went. While the generation is unchanged, the
// next with the same exchange and key goes there without taking the lock.
type route struct {
	reusable      bool
	generation    uint64
	exchange, key []byte
	flow          *flow // of that exchange

	queues      []*queueNode
	logs        []*store.Log // one for each of queues
	prioritized bool         // logs depends on the message's priority
	plan        []stage      // nil unless something on the way may refuse or hold it
	looped      bool         // a queue was left out for detour.avoid
}

// detour is how the broker's own publishes differ from a client's.
type detour struct {
	internal      bool
	releasedBy    *exchangeNode           // where a delayed message goes on from
	avoid         []string                // queues
	refusedBy     map[*queueNode]struct{} // those that have dead-lettered it, or what it came of, as overflow
	ignoresLimits bool
	ignoresCopies bool // routes by the one key, whatever CC says

	// A direct message enters one queue, whatever its exchange and key, and is no duplicate.
	direct bool
	into   []byte
}

func (p *Publisher) findRoute(m *message.Message) error {
	v, r := p.vhost, &p.route
	if !p.holdsTopology {
		v.mu.RLock()
		defer v.mu.RUnlock()
	}
	r.reusable = false
	first, generation := p.detour.releasedBy, v.generation.Load()
	if first == nil && len(m.Exchange) > 0 && !p.detour.direct {
		if first = v.exchanges[string(m.Exchange)]; first == nil && p.detour.internal {
			return v.notFound(kindExchange, string(m.Exchange))
		}
	}
	if v.Deleted() {
		return noVHost(v.name)
	}
	if !p.detour.internal {
		if err := p.authorize(first, m, generation); err != nil {
			return err
		}
	}
	*r = route{
		reusable: !p.detour.internal && len(p.otherKeys) == 0, generation: generation, queues: r.queues[:0], logs: r.logs[:0],
		exchange: append(r.exchange[:0], m.Exchange...), key: append(r.key[:0], m.RoutingKey...), flow: &v.defaultFlow,
	}
	if first != nil {
		r.flow = &first.flow
	}
	p.reach(first, m, false)
	planned := first != nil && first != p.detour.releasedBy && first.gated()
	for _, destination := range p.matches {
		planned = planned || destination.gated()
		if q := destination.queue; q != nil {
			r.queues, r.logs, r.prioritized = append(r.queues, q), append(r.logs, q.logs[0]), r.prioritized || len(q.logs) > 1
		}
	}
	if planned {
		r.plan = p.plan(first, m)
	}
	return nil
}

// gated reports whether the node may refuse a message, or hold it.
func (n *node) gated() bool {
	return n.window != nil || (n.exchange != nil && n.exchange.delays) || (n.queue != nil && n.queue.settings.Load().options.RefusesOverflow)
}

// reach sets p.matches to what m reaches from an exchange, each once. It routes
// through each exchange among them once, so a cycle of bindings ends.
func (p *Publisher) reach(first *exchangeNode, m *message.Message, stopAtGates bool) {
	p.matches = p.matches[:0]
	p.match(first, m)
	for i := 0; i < len(p.matches); i++ {
		x := p.matches[i].exchange
		if x == nil || x == first || (stopAtGates && x.gated()) {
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
	p.compactMatches(0)
	if len(p.detour.avoid) > 0 {
		before := len(p.matches)
		p.matches = slices.DeleteFunc(p.matches, p.avoids)
		p.route.looped = p.route.looped || len(p.matches) < before
	}
}

func (p *Publisher) compactMatches(from int) {
	if matches := p.matches[from:]; len(matches) > 1 {
		slices.SortFunc(matches, func(a, b *node) int { return cmp.Compare(a.number, b.number) })
		p.matches = p.matches[:from+len(slices.Compact(matches))]
	}
}

// avoids counts a stream as each of its groups.
func (p *Publisher) avoids(n *node) bool {
	return n.queue != nil && slices.ContainsFunc(p.detour.avoid, func(name string) bool {
		q := p.vhost.queues[name]
		return q != nil && (q == n.queue || q.source == n.queue)
	})
}

// match adds what x's bindings match or, failing any, its alternate exchange.
// A nil x is the default exchange.
func (p *Publisher) match(x *exchangeNode, m *message.Message) {
	before := len(p.matches)
	if p.matchBindings(x, m); x == nil || len(p.matches) > before || !x.hasAlternate {
		return
	}
	if x.alternate == "" {
		p.match(nil, m)
	} else if alternate := p.vhost.exchanges[x.alternate]; alternate != nil {
		p.matches = append(p.matches, &alternate.node)
	}
}

func (p *Publisher) matchBindings(x *exchangeNode, m *message.Message) {
	before := len(p.matches)
	p.matchKey(x, m)
	for i := 0; i < len(p.otherKeys) && (x == nil || x.routesByKey); i++ {
		other := *m
		other.RoutingKey = p.otherKeys[i]
		if p.matchKey(x, &other); i%16 == 15 {
			p.compactMatches(before)
		}
	}
}

func (p *Publisher) matchKey(x *exchangeNode, m *message.Message) {
	if x != nil {
		p.matches = x.router.Route(m, p.matches)
		p.route.reusable = p.route.reusable && !x.router.ReadsProperties()
		return
	}
	name := m.RoutingKey
	if p.detour.direct {
		name = p.detour.into
	}
	if q := p.vhost.queues[string(name)]; q != nil && q.source == nil {
		p.matches = append(p.matches, &q.node)
	}
}
