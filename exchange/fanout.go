package exchange

import "github.com/sluicemq/sluice/internal/message"

// fanoutRouter sends every message to every binding.
type fanoutRouter[D Destination] struct {
	bound bag[*Binding[D], D]
}

func (r *fanoutRouter[D]) Bind(b *Binding[D]) error {
	r.bound.add(b, b.Destination)
	return nil
}

func (r *fanoutRouter[D]) Unbind(b *Binding[D]) { r.bound.remove(b) }

func (r *fanoutRouter[D]) Route(_ *message.Message, into []D) []D {
	return append(into, r.bound.values...)
}

func (r *fanoutRouter[D]) ReadsProperties() bool { return false }
