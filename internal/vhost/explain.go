package vhost

import (
	"slices"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
)

// Explanation is the way that a message would go. Whether a queue is full, or the
// message a duplicate, is decided only when it is published.
type Explanation struct {
	Queues []string // by name
	Steps  []Step   // the nearest first
}

// Step is one exchange on the way.
type Step struct {
	Exchange, Type string
	Bindings       []BindingSpec // those that match
	Alternate      string
	HasAlternate   bool
	UsedAlternate  bool
	Delays         bool // it would hold this message first
}

// Explain routes m without publishing it. The client needs the right to write to
// the exchange or to read from it.
func (v *VHost) Explain(c *Client, m *message.Message) (e Explanation, err error) {
	name := string(m.Exchange)
	if err := v.check(c, auth.Write, kindExchange, name); err != nil && v.check(c, auth.Read, kindExchange, name) != nil {
		return e, err
	}
	p := v.NewPublisher(c)
	if err = checkAddress(m); err == nil {
		m, err = p.takeOtherKeys(m)
	}
	if err != nil {
		return e, err
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	if name != "" && v.exchanges[name] == nil {
		return e, v.notFound(kindExchange, name)
	}
	seen := map[string]bool{name: true}
	for names := []string{name}; len(names) > 0; names = names[1:] {
		step := p.explainStep(v.exchanges[names[0]], m)
		var next []string
		for _, b := range step.Bindings {
			if b.ToExchange {
				next = append(next, b.Destination)
			} else {
				e.Queues = append(e.Queues, b.Destination)
			}
		}
		if e.Steps = append(e.Steps, step); step.UsedAlternate {
			next = append(next, step.Alternate)
		}
		for _, name := range next {
			if !seen[name] {
				seen[name], names = true, append(names, name)
			}
		}
	}
	slices.Sort(e.Queues)
	e.Queues = slices.Compact(e.Queues)
	return e, nil
}

// explainStep takes x to be nil for the default exchange.
func (p *Publisher) explainStep(x *exchangeNode, m *message.Message) Step {
	p.matches = p.matches[:0]
	p.matchBindings(x, m)
	p.compactMatches(0)
	if x == nil {
		step := Step{Type: exchange.Direct}
		for _, q := range p.matches {
			step.Bindings = append(step.Bindings, BindingSpec{Destination: q.name, Key: q.name})
		}
		return step
	}
	var candidates []*binding
	for _, destination := range p.matches {
		for b := range destination.inbound {
			if b.source == x {
				candidates = append(candidates, b)
			}
		}
	}
	return Step{
		Exchange: x.name, Type: x.spec.Type, Alternate: x.alternate, HasAlternate: x.hasAlternate,
		UsedAlternate: len(p.matches) == 0 && x.hasAlternate && (x.alternate == "" || p.vhost.exchanges[x.alternate] != nil),
		Delays:        x.delays && delayMillis(m) > 0,
		Bindings:      bindingSpecs(slices.DeleteFunc(candidates, func(b *binding) bool { return !p.matchesAlone(b, m) })),
	}
}

// matchesAlone asks a router that has only b, as a router names destinations and
// not bindings.
func (p *Publisher) matchesAlone(b *binding, m *message.Message) bool {
	router, _ := b.source.spec.newRouter()
	alone := b.Binding
	if router.Bind(&alone) != nil {
		return false
	}
	p.matches = p.matches[:0]
	p.matchBindings(&exchangeNode{router: router, routesByKey: b.source.routesByKey}, m)
	return len(p.matches) > 0
}
