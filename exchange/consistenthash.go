package exchange

import (
	"errors"
	"fmt"
	"strconv"

	"github.com/cespare/xxhash/v2"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

const maxWeight = 10_000

// hashRouter sends each message to one destination, chosen by a hash of its
// routing key, a header or a property. A binding's key is its weight.
//
// Users rely on a key staying with its queue across restarts and upgrades, so
// nothing that leads from a message to a destination may ever change.
type hashRouter[D Destination] struct {
	source    hashSource
	placement placement[D]
	claims    shrinkingMap[*Binding[D], *claim[D]]
	newest    shrinkingMap[D, *claim[D]]
}

// claim is one binding's request for a share of the keys. The claims of one
// destination are linked by age, and only the oldest counts.
type claim[D Destination] struct {
	destination  D
	weight       int64
	older, newer *claim[D]
	slot         int // belongs to the placement
}

// share is the weight that counts now.
func (c *claim[D]) share() int64 {
	if c.older != nil {
		return 0
	}
	return c.weight
}

// placement is a value of x-algorithm: it divides the hashes among the claims,
// in proportion to their shares.
type placement[D Destination] interface {
	// add is called in the order of binding.
	add(c *claim[D])
	// promote is called when c has become its destination's oldest claim.
	promote(c *claim[D])
	remove(c *claim[D])
	// pick returns nil if no claim has a share.
	pick(hash uint64) *claim[D]
}

func newHashRouter[D Destination](arguments wire.Table) (Router[D], error) {
	source, err := parseHashSource(arguments)
	if err != nil {
		return nil, err
	}
	algorithm, given, err := stringArgument(arguments, "x-algorithm")
	switch {
	case err != nil:
		return nil, err
	case !given || algorithm == "ring":
		return &hashRouter[D]{source: source, placement: &ringPlacement[D]{}}, nil
	case algorithm == "jump":
		return &hashRouter[D]{source: source, placement: &jumpPlacement[D]{}}, nil
	}
	return nil, fmt.Errorf("argument 'x-algorithm' must be ring or jump, not '%s'", algorithm)
}

func (r *hashRouter[D]) Bind(b *Binding[D]) error {
	weight, err := strconv.ParseInt(b.Key, 10, 64)
	if err != nil || weight < 0 || weight > maxWeight {
		return fmt.Errorf("the binding key is a weight and must be an integer from 0 to %d, not '%s'", maxWeight, b.Key)
	}
	c := &claim[D]{destination: b.Destination, weight: weight, older: r.newest.entries[b.Destination]}
	if c.older != nil {
		c.older.newer = c
	}
	r.claims.put(b, c)
	r.newest.put(b.Destination, c)
	r.placement.add(c)
	return nil
}

func (r *hashRouter[D]) Unbind(b *Binding[D]) {
	c := r.claims.entries[b]
	r.claims.remove(b)
	r.placement.remove(c)
	if c.older != nil {
		c.older.newer = c.newer
	}
	switch {
	case c.newer != nil:
		c.newer.older = c.older
		if c.older == nil {
			r.placement.promote(c.newer)
		}
	case c.older != nil:
		r.newest.put(c.destination, c.older)
	default:
		r.newest.remove(c.destination)
	}
}

func (r *hashRouter[D]) Route(m *message.Message, into []D) []D {
	if c := r.placement.pick(r.source.hash(m)); c != nil {
		return append(into, c.destination)
	}
	return into
}

func (r *hashRouter[D]) ReadsProperties() bool { return r.source != hashSource{} }

// hashSource is the part of a message that is hashed. The zero value is the
// routing key.
type hashSource struct {
	property wire.Property
	header   string // if property is wire.Headers
}

func parseHashSource(arguments wire.Table) (hashSource, error) {
	header, byHeader, err := stringArgument(arguments, "hash-header")
	if err != nil {
		return hashSource{}, err
	}
	property, byProperty, err := stringArgument(arguments, "hash-property")
	switch {
	case err != nil:
		return hashSource{}, err
	case byHeader && byProperty:
		return hashSource{}, errors.New("arguments 'hash-header' and 'hash-property' cannot be used together")
	case byProperty:
		return parseHashProperty(property)
	case !byHeader:
		// LavinMQ's name comes last, since RabbitMQ ignores it beside its own.
		if header, byHeader, err = stringArgument(arguments, "x-hash-on"); !byHeader {
			return hashSource{}, err
		}
	}
	return hashSource{property: wire.Headers, header: header}, nil
}

func parseHashProperty(name string) (hashSource, error) {
	switch name {
	case "message_id":
		return hashSource{property: wire.MessageID}, nil
	case "correlation_id":
		return hashSource{property: wire.CorrelationID}, nil
	case "timestamp":
		return hashSource{property: wire.TimestampProperty}, nil
	}
	return hashSource{}, fmt.Errorf(
		"argument 'hash-property' must be message_id, correlation_id or timestamp, not '%s'", name)
}

// hash treats a missing header or property as an empty one.
func (s hashSource) hash(m *message.Message) uint64 {
	if s.property == 0 {
		return xxhash.Sum64(m.RoutingKey)
	}
	if s.property == wire.Headers {
		value, _ := m.Properties.Headers().Get(s.header)
		return hashValue(value)
	}
	return xxhash.Sum64(m.Properties.Get(s.property))
}

// uniform turns a seed into a number in (0, 1] that looks unrelated to those of
// similar seeds. The constants are SplitMix64's.
func uniform(seed uint64) float64 {
	seed = (seed ^ seed>>30) * 0xBF58476D1CE4E5B9
	seed = (seed ^ seed>>27) * 0x94D049BB133111EB
	const precisionBits = 53
	return float64(int64(seed>>(64-precisionBits))+1) / (1 << precisionBits)
}
