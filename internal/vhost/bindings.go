package vhost

import (
	"math"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/wire"
)

// BindingSpec names a binding from an exchange to a queue or another exchange.
type BindingSpec struct {
	Source, Destination string
	ToExchange          bool
	Key                 string
	Arguments           wire.Table
}

type binding struct {
	exchange.Binding[*node]
	source *exchangeNode
	number uint64 // a restart binds in this order, which hashing depends on
}

// bindingIdentity tells the bindings of one exchange apart.
type bindingIdentity struct {
	destination    *node
	key, arguments string
}

func (b *binding) identity() bindingIdentity {
	return bindingIdentity{b.Destination, b.Key, string(b.Arguments.Encode())}
}

func (b *binding) durable() bool { return b.source.durable && b.Destination.durable }

// Bind adds the binding unless it exists.
func (v *VHost) Bind(client *Client, spec BindingSpec) error {
	return v.change(func() error {
		err := v.checkBinding(client, &spec)
		if err == nil {
			_, err = v.bind(client, spec)
		}
		return err
	})
}

// bind returns the binding only if it is new.
func (v *VHost) bind(client *Client, spec BindingSpec) (*binding, error) {
	b, err := v.resolveBinding(client, spec)
	if err != nil || b.source.bindings[b.identity()] != nil {
		return nil, err
	}
	if q := b.Destination.queue; q != nil && q.source != nil {
		return nil, wire.Errorf(wire.PreconditionFailed, "%s is a consumer group, and cannot be bound: bind its stream '%s'",
			v.describe(kindQueue, q.name), q.source.name)
	}
	if len(spec.Key) > math.MaxUint8 {
		return nil, wire.Errorf(wire.PreconditionFailed, "a binding key of %s is longer than 255 bytes", v.describe(kindExchange, spec.Source))
	}
	if err := v.footprint.checkRoom("a binding"); err != nil {
		return nil, err
	}
	b.number = v.nextNumber()
	if err := v.addBinding(b); err != nil {
		return nil, err
	}
	if b.durable() {
		v.stage(bindingDefinition, bindingName(b.number), spec.definition())
	}
	return b, nil
}

// Unbind removes the binding if it exists.
func (v *VHost) Unbind(client *Client, spec BindingSpec) error {
	return v.change(func() error {
		if err := v.checkBinding(client, &spec); err != nil {
			return err
		}
		wanted, err := v.resolveBinding(client, spec)
		if err != nil {
			return ignoreNotFound(err)
		}
		if b := wanted.source.bindings[wanted.identity()]; b != nil {
			v.removeBinding(b)
		}
		return nil
	})
}

func (v *VHost) resolveBinding(client *Client, spec BindingSpec) (*binding, error) {
	if spec.Source == "" || (spec.ToExchange && spec.Destination == "") {
		return nil, errDefaultExchange
	}
	b := &binding{source: v.exchanges[spec.Source]}
	b.Key, b.Arguments = spec.Key, spec.Arguments
	if b.source == nil {
		return nil, v.notFound(kindExchange, spec.Source)
	}
	if spec.ToExchange {
		x := v.exchanges[spec.Destination]
		if x == nil {
			return nil, v.notFound(kindExchange, spec.Destination)
		}
		b.Destination = &x.node
		return b, nil
	}
	q, err := v.findQueue(client, spec.Destination)
	if err != nil {
		return nil, err
	}
	b.Destination = &q.node
	return b, nil
}

func (v *VHost) addBinding(b *binding) error {
	if err := b.source.router.Bind(&b.Binding); err != nil {
		return wire.Errorf(wire.PreconditionFailed, "%v, in a binding of %s", err, v.describe(kindExchange, b.source.name))
	}
	b.source.bindings[b.identity()] = b
	v.footprint.add(b.footprint())
	if b.Destination.inbound == nil {
		b.Destination.inbound = map[*binding]struct{}{}
	}
	b.Destination.inbound[b] = struct{}{}
	v.generation.Add(1)
	return nil
}

func (v *VHost) detach(b *binding) {
	b.source.router.Unbind(&b.Binding)
	delete(b.source.bindings, b.identity())
	delete(b.Destination.inbound, b)
	v.footprint.add(-b.footprint())
	v.generation.Add(1)
}

// removeBinding also removes an auto-delete source that it leaves unused.
func (v *VHost) removeBinding(b *binding) {
	if v.detach(b); b.durable() {
		v.stage(bindingDefinition, bindingName(b.number), nil)
	}
	if source := b.source; source.spec.AutoDelete && len(source.bindings) == 0 && v.exchanges[source.name] == source {
		v.removeExchange(source)
	}
}
