// Package exchange decides where a message goes: bindings and a message in,
// destinations out. It does no I/O and takes no locks.
//
// Alternate exchanges, the default exchange and the walk from one exchange to
// the next are the caller's.
package exchange

import (
	"fmt"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// The exchange types, as clients name them.
const (
	Direct         = "direct"
	Fanout         = "fanout"
	Topic          = "topic"
	Headers        = "headers"
	ConsistentHash = "x-consistent-hash"
)

// Destination is a queue or an exchange, as the caller represents it.
type Destination interface {
	comparable
	// RingName is stable across restarts and unique among destinations.
	RingName() string
}

// Binding ties a destination to an exchange. It must not change while bound.
type Binding[D Destination] struct {
	Destination D
	Key         string
	Arguments   wire.Table
}

// Router holds the bindings of one exchange. Route only reads, so any number of
// calls may overlap; Bind and Unbind need the router to themselves.
//
// Where a message goes depends only on the current bindings and the order they
// were made in, so binding them again in that order restores it.
type Router[D Destination] interface {
	// Bind adds b, or changes nothing and says what is wrong with it in the
	// client's terms. The caller never binds two equal bindings at once.
	Bind(b *Binding[D]) error
	// Unbind removes b, which is the pointer that was bound.
	Unbind(b *Binding[D])
	// Route appends the destination of each binding that takes m, in no
	// particular order. A destination repeats if several of its bindings do.
	Route(m *message.Message, into []D) []D
	// ReadsProperties is false if Route depends on the routing key alone.
	ReadsProperties() bool
}

// New returns a router without bindings for an exchange of the given type. It
// ignores the arguments that mean nothing to that type.
func New[D Destination](kind string, arguments wire.Table) (Router[D], error) {
	switch kind {
	case Direct:
		return &directRouter[D]{}, nil
	case Fanout:
		return &fanoutRouter[D]{}, nil
	case Topic:
		return &topicRouter[D]{}, nil
	case Headers:
		return newHeadersRouter[D](arguments)
	case ConsistentHash:
		return newHashRouter[D](arguments)
	}
	return nil, fmt.Errorf("unknown exchange type '%s'", kind)
}

// stringArgument returns an optional argument that must be a string.
func stringArgument(arguments wire.Table, name string) (text string, given bool, err error) {
	value, given := arguments[name]
	text, isString := value.(string)
	if given && !isString {
		return "", false, fmt.Errorf("argument '%s' must be a string", name)
	}
	return text, given, nil
}
