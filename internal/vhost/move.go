package vhost

import (
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// moveIn stages what was published to wire.MoveExchange. Another broker has routed
// and checked it already, so it enters one queue as it is. That lets its publisher
// pass for anybody, which only an administrator may.
func (p *Publisher) moveIn(published *message.Message, origin *Origin) (routed bool, err error) {
	v := p.vhost
	if err := v.checkMover(p.client); err != nil {
		return false, err
	}
	exchange, key, body, whole := wire.CutOrigin(published.Body)
	if !whole {
		return false, wire.Errorf(wire.PreconditionFailed, "a message for %s must start with its origin", v.describe(kindExchange, wire.MoveExchange))
	}
	if err := checkExpiration(published.Properties); err != nil {
		return false, err
	}
	m := &message.Message{Exchange: exchange, RoutingKey: key, Properties: published.Properties, Body: body, DeadLettered: hasDeaths(published.Properties)}
	p.detour, p.route.reusable, p.otherKeys = detour{internal: true, direct: true, into: published.RoutingKey}, false, nil
	defer func() { p.detour = detour{} }()
	return p.stage(m, m, origin)
}

func (v *VHost) checkMover(c *Client) error {
	if !c.Account.HasTag(auth.Administrator) {
		return wire.Errorf(wire.AccessRefused, "write access to %s refused for user '%s': it is for administrators",
			v.describe(kindExchange, wire.MoveExchange), c.Account.Name())
	}
	return v.check(c, auth.Write, kindExchange, "")
}

func hasDeaths(properties wire.Properties) (found bool) {
	deaths, _ := properties.Headers().Get(deathHeaders[0])
	for death := range deaths.Items() {
		if found = death.Type == 'F'; !found {
			break
		}
	}
	return found
}
