// Package message defines the message that passes from a publisher through
// routing and storage to a consumer.
package message

import (
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
)

// LargeBodyBytes is the size above which a body is shared instead of copied.
const LargeBodyBytes = 64 << 10

// Message is a published message, as the bytes that arrived. Its fields are
// views of a buffer that the caller will reuse, so a function that is handed a
// Message copies what it keeps. The exception is a large body, which has memory
// of its own that nobody changes.
type Message struct {
	Exchange   []byte
	RoutingKey []byte
	Properties wire.Properties // validated
	Body       []byte

	// DeadLettered says that the broker wrote the x-death header, and not a client.
	DeadLettered bool
}

// HasLargeBody reports whether Body may be kept without copying.
func (m *Message) HasLargeBody() bool { return len(m.Body) > LargeBodyBytes }

// Clone returns a message that may be kept.
func (m *Message) Clone() *Message {
	clone := *m
	clone.Exchange, clone.RoutingKey, clone.Properties = slices.Clone(m.Exchange), slices.Clone(m.RoutingKey), slices.Clone(m.Properties)
	if !m.HasLargeBody() {
		clone.Body = slices.Clone(m.Body)
	}
	return &clone
}
