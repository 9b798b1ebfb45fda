package catalog

import (
	"fmt"
	"maps"
	"slices"
	"strconv"
	"strings"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	reservedPrefix    = "amq."
	queueTypeArgument = "x-queue-type"
	delayedType       = "x-delayed-message"

	// undefinedType is what RabbitMQ 3.13 exports where no queue type was chosen.
	undefinedType = "undefined"
)

var exchangeTypes = []string{exchange.Direct, exchange.Fanout, exchange.Topic, exchange.Headers, exchange.ConsistentHash}

func isDefaultExchange(name string) bool { return name == "" || name == wire.DefaultExchangeAlias }

// isPluginType leaves a misspelt type to be refused.
func isPluginType(name string) bool {
	return (strings.HasPrefix(name, "x-") || name == "mqtt") && !slices.Contains(exchangeTypes, name)
}

func (in *importer) addExchange(x definitions.Exchange) error {
	x.Name = wire.FromText(x.Name)
	to, err := in.planFor(x.VHost, definitions.ToExchange, x.Name)
	// rabbitmqctl exports the log exchange even if it is off.
	if err != nil || isDefaultExchange(x.Name) || vhost.IsStandardExchange(x.Name) || x.Name == "amq.rabbitmq.log" {
		return err
	}
	routesBy := x.Type
	if x.Type == delayedType || x.Type == "x-delayed-exchange" { // as LavinMQ exports it
		x.Type = delayedType
		routesBy, _ = x.Arguments["x-delayed-type"].(string)
	}
	it := resource{definitions.ToExchange, x.Name}
	switch {
	case strings.HasPrefix(x.Name, reservedPrefix):
		in.leaveOut(to, it, "its name is reserved")
	case isPluginType(routesBy):
		in.leaveOut(to, it, "its type, "+strconv.Quote(routesBy)+", is not supported")
	default:
		to.taken[it] = true
		to.Exchanges = append(to.Exchanges, vhost.ExchangeSpec{
			Name: x.Name, Type: x.Type, Durable: x.Durable, AutoDelete: x.AutoDelete, Internal: x.Internal, Arguments: x.Arguments,
		})
	}
	return nil
}

func (in *importer) leaveOut(from *plan, it resource, why string) {
	from.taken[it] = false
	in.note("%s was left out, with its bindings: %s", from.describe(it.kind, it.name), why)
}

func (in *importer) addQueue(q definitions.Queue) error {
	q.Name = wire.FromText(q.Name)
	to, err := in.planFor(q.VHost, definitions.ToQueue, q.Name)
	if err != nil {
		return err
	}
	it, spec := resource{definitions.ToQueue, q.Name}, vhost.QueueSpec{
		Name: q.Name, Durable: q.Durable, AutoDelete: q.AutoDelete, Arguments: argumentsWithType(q),
	}
	switch queueType, _ := spec.Arguments[queueTypeArgument].(string); {
	case q.Name == "":
		return refuse("a queue in vhost %.255q has no name", to.Name)
	case strings.HasPrefix(q.Name, reservedPrefix) && !strings.HasPrefix(q.Name, reservedPrefix+"gen-"):
		in.leaveOut(to, it, "its name is reserved")
	case strings.Contains(queueType, "mqtt"):
		in.leaveOut(to, it, "Sluice has no MQTT")
	default:
		to.taken[it] = true
		to.Queues = append(to.Queues, spec)
		in.noteArguments(to, spec)
	}
	return nil
}

// noteArguments names each argument once, as thousands of queues may have it.
func (in *importer) noteArguments(to *plan, q vhost.QueueSpec) {
	for _, name := range q.Unsupported() {
		if !in.notedArguments[name] {
			in.notedArguments[name] = true
			in.note("the queue argument %q has no effect; the first to have it is %s", name, to.describe(definitions.ToQueue, q.Name))
		}
	}
}

// argumentsWithType carries over the type that rabbitmqctl writes beside the
// arguments, at times as a module's name: the vhost's default might be another.
func argumentsWithType(q definitions.Queue) wire.Table {
	arguments := wire.Table{}
	if maps.Copy(arguments, q.Arguments); arguments[queueTypeArgument] == undefinedType {
		delete(arguments, queueTypeArgument)
	}
	if q.Type != "" && arguments[queueTypeArgument] == nil {
		arguments[queueTypeArgument] = strings.TrimSuffix(strings.TrimPrefix(q.Type, "rabbit_"), "_queue")
	}
	return arguments
}

func (in *importer) addBinding(b definitions.Binding) error {
	b.Source, b.Destination, b.RoutingKey = wire.FromText(b.Source), wire.FromText(b.Destination), wire.FromText(b.RoutingKey)
	to, err := in.planFor(b.VHost, "a binding from", b.Source)
	if err != nil {
		return err
	}
	if b.DestinationType != definitions.ToQueue && b.DestinationType != definitions.ToExchange {
		return refuse("%s: destination_type must be queue or exchange", to.describeBinding(b))
	}
	if isDefaultExchange(b.Source) && b.DestinationType == definitions.ToQueue && b.RoutingKey == b.Destination {
		return nil // every queue has it
	}
	for _, end := range []resource{{definitions.ToExchange, b.Source}, {b.DestinationType, b.Destination}} {
		switch taken, inFile := to.taken[end]; {
		case taken || to.has(end):
		case inFile:
			return nil
		case strings.HasPrefix(end.name, reservedPrefix) || in.file.omitsEnds():
			in.note("%s was left out: the file lacks %s %.255q", to.describeBinding(b), end.kind, end.name)
			return nil
		default:
			return refuse("%s: there is no %s %.255q, in the file or in the broker", to.describeBinding(b), end.kind, end.name)
		}
	}
	spec := vhost.BindingSpec{
		Source: b.Source, Destination: b.Destination, ToExchange: b.DestinationType == definitions.ToExchange,
		Key: b.RoutingKey, Arguments: b.Arguments,
	}
	if !to.hasAsExported(spec) {
		to.Bindings = append(to.Bindings, spec)
	}
	return nil
}

// exportedBinding is a binding as JSON holds it, where a timestamp or a decimal is a number.
type exportedBinding struct {
	source, destination, key, arguments string
	toExchange                          bool
}

func asExported(b vhost.BindingSpec) exportedBinding {
	arguments, _ := b.Arguments.MarshalJSON() // every table has that form
	return exportedBinding{b.Source, b.Destination, b.Key, string(arguments), b.ToExchange}
}

// hasAsExported keeps a broker's own export from adding a twin to such a binding.
func (p *plan) hasAsExported(b vhost.BindingSpec) bool {
	if p.existing == nil || len(b.Arguments) == 0 {
		return false
	}
	if p.exported == nil {
		p.exported = map[exportedBinding]bool{}
		for _, existing := range p.existing.Bindings() {
			p.exported[asExported(existing)] = true
		}
	}
	return p.exported[asExported(b)]
}

func (p *plan) describeBinding(b definitions.Binding) string {
	return p.describe(fmt.Sprintf("the binding from %.255q to", b.Source), b.Destination)
}

// has reports whether the vhost has something without the import.
func (p *plan) has(it resource) bool {
	var err error
	switch {
	case it.kind == definitions.ToExchange && vhost.IsStandardExchange(it.name):
	case p.existing == nil:
		return false
	case it.kind == definitions.ToExchange:
		_, err = p.existing.Exchange(it.name)
	default:
		_, err = p.existing.Queue(it.name)
	}
	return err == nil
}

// omitsEnds reports whether the file is from LavinMQ or rabbitmqctl, which export the
// bindings of internal exchanges and exclusive queues, but not those themselves.
// Only rabbitmqctl gives each vhost its limits.
func (s source) omitsEnds() bool {
	return s.LavinMQVersion != "" || s.RabbitVersion != "" && len(s.VHosts) > 0 && s.VHosts[0].Limits != nil
}
