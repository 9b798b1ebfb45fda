package httpapi

import (
	"cmp"
	"crypto/sha256"
	"encoding/base64"
	"net/url"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

type bindingInfo struct {
	Source          string     `json:"source"`
	VHost           string     `json:"vhost"`
	Destination     string     `json:"destination"`
	DestinationType string     `json:"destination_type"`
	RoutingKey      string     `json:"routing_key"`
	Arguments       wire.Table `json:"arguments"`
	PropertiesKey   string     `json:"properties_key"`
}

type bindingItem = inVHost[vhost.BindingSpec]

func describeBinding(in bindingItem) bindingInfo {
	b, kind := in.item, definitions.ToQueue
	if b.ToExchange {
		kind = definitions.ToExchange
	}
	return bindingInfo{wire.Text(b.Source), in.vhost, wire.Text(b.Destination), kind, wire.Text(b.Key), b.Arguments, propertiesKey(b)}
}

// propertiesKey tells a binding from the others between the same two ends. Clients
// work out RabbitMQ's form for one without arguments; the hash is our own.
func propertiesKey(b vhost.BindingSpec) string {
	key := strings.ReplaceAll(url.QueryEscape(b.Key), "~", "%7E")
	if len(b.Arguments) == 0 {
		return cmp.Or(key, "~")
	}
	return key + "~" + hashOf(b.Arguments)
}

func hashOf(arguments wire.Table) string {
	if len(arguments) == 0 {
		return ""
	}
	sum := sha256.Sum256(arguments.Encode())
	return base64.RawURLEncoding.EncodeToString(sum[:9])
}

// hasPropertiesKey also takes a key that is escaped less than ours.
func hasPropertiesKey(b vhost.BindingSpec, text string) bool {
	escaped, hash, _ := strings.Cut(text, "~")
	key, err := url.QueryUnescape(escaped)
	return err == nil && key == b.Key && hash == hashOf(b.Arguments)
}

func defaultBinding(queue string) vhost.BindingSpec {
	return vhost.BindingSpec{Destination: queue, Key: queue}
}

func defaultBindings(v *vhost.VHost) (all []vhost.BindingSpec) {
	for _, q := range v.Queues() {
		all = append(all, defaultBinding(q.Name()))
	}
	return all
}

func (r *request) sendBindings(all []bindingItem) error {
	slices.SortStableFunc(all, func(a, b bindingItem) int {
		return cmp.Or(strings.Compare(a.vhost, b.vhost), strings.Compare(a.item.Source, b.item.Source),
			strings.Compare(a.item.Destination, b.item.Destination), strings.Compare(a.item.Key, b.item.Key))
	})
	return r.list(all, func(b bindingItem) string { return b.item.Destination }, describeBinding)
}

func (r *request) sendBindingsHere(all []vhost.BindingSpec, err error) error {
	if err != nil {
		return asMissing(err, errNoObject)
	}
	return r.sendBindings(appendIn(nil, r.vhost, all))
}

func (r *request) listBindings() error {
	return r.sendBindings(r.fromEachVHost(func(v *vhost.VHost) []vhost.BindingSpec {
		return append(defaultBindings(v), v.Bindings()...)
	}))
}

func (r *request) listBindingsFromExchange() error {
	if r.exchangeNamed("name") == "" {
		return r.sendBindingsHere(defaultBindings(r.vhost), nil)
	}
	return r.sendBindingsHere(r.vhost.BindingsFrom(r.path["name"]))
}

func (r *request) listBindingsToExchange() error {
	return r.sendBindingsHere(toExchange.bindings(r, "name"))
}

func (r *request) listBindingsToQueue() error { return r.sendBindingsHere(toQueue.bindings(r, "name")) }

// destinationKind has the routes that bindings to queues and to exchanges share.
type destinationKind struct{ isExchange bool }

var toQueue, toExchange = destinationKind{isExchange: false}, destinationKind{isExchange: true}

func (k destinationKind) name(r *request, wildcard string) string {
	if k.isExchange {
		return r.exchangeNamed(wildcard)
	}
	return r.path[wildcard]
}

func (k destinationKind) bindings(r *request, wildcard string) ([]vhost.BindingSpec, error) {
	name := k.name(r, wildcard)
	if name == "" {
		return nil, nil
	}
	all, err := r.vhost.BindingsTo(name, k.isExchange)
	if err == nil && !k.isExchange {
		all = append(all, defaultBinding(name))
	}
	return all, err
}

// between is empty if either end is missing, as in RabbitMQ.
func (k destinationKind) between(r *request) []vhost.BindingSpec {
	all, _ := k.bindings(r, "destination")
	return slices.DeleteFunc(all, func(b vhost.BindingSpec) bool { return b.Source != r.exchangeNamed("source") })
}

func (k destinationKind) find(r *request) (vhost.BindingSpec, error) {
	for _, b := range k.between(r) {
		if hasPropertiesKey(b, r.path["props"]) {
			return b, nil
		}
	}
	return vhost.BindingSpec{}, errNoObject
}

func (k destinationKind) list(r *request) error { return r.sendBindingsHere(k.between(r), nil) }

func (k destinationKind) get(r *request) error {
	b, err := k.find(r)
	return r.found(describeBinding(bindingItem{r.vhost.Name(), b}), err)
}

func (k destinationKind) bind(r *request) error {
	var body struct {
		RoutingKey string     `json:"routing_key"`
		Arguments  wire.Table `json:"arguments"`
	}
	if err := r.decode(&body); err != nil {
		return err
	}
	if err := checkName("routing key", body.RoutingKey); err != nil {
		return err
	}
	b := vhost.BindingSpec{
		Source: r.exchangeNamed("source"), Destination: k.name(r, "destination"), ToExchange: k.isExchange,
		Key: body.RoutingKey, Arguments: body.Arguments,
	}
	if err := r.vhost.Bind(r.client(), b); err != nil {
		return err
	}
	// Relative, as RabbitMQ gives it: clients take the key from after the slash.
	r.out.Header().Set("Location", escapeSegment(r.path["destination"])+"/"+escapeSegment(propertiesKey(b)))
	return r.stored(true, nil)
}

func escapeSegment(name string) string { return strings.ReplaceAll(url.QueryEscape(name), "+", "%20") }

func (k destinationKind) unbind(r *request) error {
	b, err := k.find(r)
	if err != nil {
		return err
	}
	return r.deleted(r.vhost.Unbind(r.client(), b))
}
