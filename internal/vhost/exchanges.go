package vhost

import (
	"strings"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/wire"
)

// ExchangeSpec is what a client declares an exchange with.
type ExchangeSpec struct {
	Name, Type                    string
	Durable, AutoDelete, Internal bool
	Arguments                     wire.Table
}

type exchangeNode struct {
	node
	spec         ExchangeSpec
	router       exchange.Router[*node]
	routesByKey  bool     // so CC and BCC matter
	delayer      *delayer // nil unless it delays
	alternate    string
	hasAlternate bool // the empty name is the default exchange
	bindings     map[bindingIdentity]*binding
}

var errDefaultExchange = wire.Errorf(wire.AccessRefused, "operation not permitted on the default exchange")

func (v *VHost) addStandardExchanges() error {
	for _, spec := range []ExchangeSpec{
		{Name: "amq.direct", Type: exchange.Direct},
		{Name: "amq.fanout", Type: exchange.Fanout},
		{Name: "amq.topic", Type: exchange.Topic},
		{Name: "amq.headers", Type: exchange.Headers},
		{Name: "amq.match", Type: exchange.Headers},
		{Name: "amq.rabbitmq.trace", Type: exchange.Topic, Internal: true},
	} {
		spec.Durable = true
		if err := v.addExchange(spec); err != nil {
			return err
		}
	}
	return nil
}

// DeclareExchange creates the exchange, or checks that it exists as described.
func (v *VHost) DeclareExchange(spec ExchangeSpec) error {
	if spec.Name == "" {
		return errDefaultExchange
	}
	if err := checkExchangeArguments(&spec); err != nil {
		return v.invalidArgument(kindExchange, spec.Name, err)
	}
	return v.change(func() error {
		if x := v.exchanges[spec.Name]; x != nil {
			return v.checkSame(&x.node, exchangeProperties, spec.properties(), x.spec.properties())
		}
		if err := checkNewName(kindExchange, spec.Name); err != nil {
			return err
		}
		if err := v.footprint.checkRoom("an exchange"); err != nil {
			return err
		}
		if err := v.addExchange(spec); err != nil {
			return err
		}
		definition := spec.definition()
		if _, delays, _ := spec.routing(); delays {
			timeline := v.store.NewTimeline(spec.Durable)
			v.addDelayer(v.exchanges[spec.Name], timeline)
			definition["timeline"] = int64(timeline.ID())
		}
		if spec.Durable {
			v.stage(exchangeDefinition, spec.Name, definition)
		}
		return nil
	})
}

var exchangeProperties = append([]string{"type", "durable", "auto_delete", "internal", alternateArgument, delayedTypeArgument}, dedupArguments...)

func (spec *ExchangeSpec) properties() wire.Table {
	properties := spec.definition()
	if alternate, ok := alternateOf(spec.Arguments); ok {
		properties[alternateArgument] = alternate
	}
	properties["durable"] = spec.Durable
	if kind, delays, _ := spec.routing(); delays {
		properties[delayedTypeArgument] = kind
	}
	addDedupProperties(properties, spec.Arguments)
	return properties
}

func (v *VHost) addExchange(spec ExchangeSpec) error {
	kind, _, _ := spec.routing()
	router, err := exchange.New[*node](kind, spec.Arguments)
	if err != nil {
		return wire.Errorf(wire.PreconditionFailed, "%v, for %s", err, v.describe(kindExchange, spec.Name))
	}
	dedup, err := parseDedup(spec.Arguments)
	if err != nil {
		return err
	}
	x := &exchangeNode{spec: spec, router: router, routesByKey: kind == exchange.Direct || kind == exchange.Topic, bindings: map[bindingIdentity]*binding{}}
	x.node = node{name: spec.Name, number: v.nextNumber(), durable: spec.Durable, exchange: x}
	x.alternate, x.hasAlternate = alternateOf(spec.Arguments)
	v.addWindow(&x.node, dedup)
	v.exchanges[spec.Name] = x
	v.footprint.bytes += x.footprint()
	v.generation.Add(1)
	return nil
}

// CheckExchange returns nil if the exchange exists.
func (v *VHost) CheckExchange(name string) error {
	if name == "" {
		return errDefaultExchange
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	if v.exchanges[name] == nil {
		return v.notFound(kindExchange, name)
	}
	return nil
}

// DeleteExchange deletes the exchange, if it exists, with its bindings.
func (v *VHost) DeleteExchange(name string, ifUnused bool) error {
	if name == "" {
		return errDefaultExchange
	}
	if strings.HasPrefix(name, reservedPrefix) {
		return wire.Errorf(wire.AccessRefused, "deletion of system %s not allowed", v.describe(kindExchange, name))
	}
	return v.change(func() error {
		x := v.exchanges[name]
		if x == nil {
			return nil
		}
		if ifUnused && len(x.bindings) > 0 {
			return wire.Errorf(wire.PreconditionFailed, "%s in use", v.describe(kindExchange, name))
		}
		v.removeExchange(x)
		return nil
	})
}

func (v *VHost) removeExchange(x *exchangeNode) {
	delete(v.exchanges, x.name)
	v.footprint.bytes -= x.footprint()
	v.generation.Add(1)
	if x.durable {
		v.stage(exchangeDefinition, x.name, nil)
	}
	v.removeWindow(&x.node)
	if x.delayer != nil {
		x.delayer.stop()
		v.staged = append(v.staged, x.delayer.timeline.Drop())
	}
	for _, b := range x.bindings {
		v.removeBinding(b)
	}
	for b := range x.inbound {
		v.removeBinding(b)
	}
}
