package vhost

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/auth"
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
	spec        ExchangeSpec
	router      exchange.Router[*node]
	routesByKey bool // so CC and BCC matter
	hasTopics   bool // so topic permissions do
	bindings    map[bindingIdentity]*binding
	flow        flow

	// By its arguments and its policy.
	followed     followed
	delays       bool
	delayer      *delayer // nil unless it has ever delayed
	alternate    string
	hasAlternate bool // the empty name is the default exchange
}

var errDefaultExchange = wire.Errorf(wire.AccessRefused, "operation not permitted on the default exchange")

var standardExchanges = []ExchangeSpec{
	{Name: "amq.direct", Type: exchange.Direct},
	{Name: "amq.fanout", Type: exchange.Fanout},
	{Name: "amq.topic", Type: exchange.Topic},
	{Name: "amq.headers", Type: exchange.Headers},
	{Name: "amq.match", Type: exchange.Headers},
	{Name: "amq.rabbitmq.trace", Type: exchange.Topic, Internal: true},
}

// IsStandardExchange reports whether every vhost has an exchange of that name.
func IsStandardExchange(name string) bool {
	return name == "" || slices.ContainsFunc(standardExchanges, func(spec ExchangeSpec) bool { return spec.Name == name })
}

func (v *VHost) addStandardExchanges() {
	for _, spec := range standardExchanges {
		spec.Durable = true
		_, _ = v.addExchange(spec) // only a type or an argument can be wrong
	}
}

// DeclareExchange creates the exchange, or checks that it exists as described.
func (v *VHost) DeclareExchange(client *Client, spec ExchangeSpec) error {
	if spec.Name == "" {
		return errDefaultExchange
	}
	if err := v.check(client, auth.Configure, kindExchange, spec.Name); err != nil {
		return err
	}
	if err := v.checkSpeedOf(kindExchange, spec.Name); err != nil {
		return err
	}
	return v.change(func() error {
		if alternate, forwards := alternateOf(spec.Arguments); forwards && v.exchanges[spec.Name] == nil {
			if err := v.checkForwarding(client, kindExchange, spec.Name, alternate); err != nil {
				return err
			}
		}
		return v.declareExchange(spec)
	})
}

func (v *VHost) declareExchange(spec ExchangeSpec) error {
	if err := checkExchangeArguments(&spec); err != nil {
		return v.invalidArgument(kindExchange, spec.Name, err)
	}
	if x := v.exchanges[spec.Name]; x != nil {
		return v.checkSame(&x.node, exchangeProperties, spec.properties(), x.spec.properties())
	}
	if err := cmp.Or(checkName(kindExchange, spec.Name), checkNewName(kindExchange, spec.Name), v.footprint.checkRoom("an exchange")); err != nil {
		return err
	}
	x, err := v.addExchange(spec)
	if err != nil {
		return err
	}
	v.stageExchange(x)
	v.configureExchange(x)
	return nil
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

func (spec *ExchangeSpec) newRouter() (exchange.Router[*node], error) {
	kind, _, _ := spec.routing()
	return exchange.New[*node](kind, spec.Arguments)
}

// addExchange must be followed by configureExchange, unless it has no arguments.
func (v *VHost) addExchange(spec ExchangeSpec) (*exchangeNode, error) {
	router, err := spec.newRouter()
	if err != nil {
		return nil, wire.Errorf(wire.PreconditionFailed, "%v, for %s", err, v.describe(kindExchange, spec.Name))
	}
	dedup, err := parseDedup(spec.Arguments)
	if err != nil {
		return nil, err
	}
	kind, _, _ := spec.routing()
	x := &exchangeNode{spec: spec, router: router, hasTopics: kind == exchange.Topic, bindings: map[bindingIdentity]*binding{}}
	x.node, x.routesByKey = node{name: spec.Name, number: v.nextNumber(), durable: spec.Durable, exchange: x}, x.hasTopics || kind == exchange.Direct
	v.addWindow(&x.node, dedup)
	v.exchanges[spec.Name] = x
	v.footprint.add(x.footprint())
	v.generation.Add(1)
	return x, nil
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
func (v *VHost) DeleteExchange(client *Client, name string, ifUnused bool) error {
	if name == "" {
		return errDefaultExchange
	}
	if err := v.check(client, auth.Configure, kindExchange, name); err != nil {
		return err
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
	v.footprint.add(-x.footprint())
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
