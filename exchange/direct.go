package exchange

import "github.com/sluicemq/sluice/internal/message"

// directRouter sends a message to the bindings whose key is its routing key.
type directRouter[D Destination] struct {
	byKey nameIndex[*bag[*Binding[D], D]]
}

func (r *directRouter[D]) Bind(b *Binding[D]) error {
	bound := r.byKey.get([]byte(b.Key))
	if bound == nil {
		bound = &bag[*Binding[D], D]{}
		r.byKey.add(b.Key, bound)
	}
	bound.add(b, b.Destination)
	return nil
}

func (r *directRouter[D]) Unbind(b *Binding[D]) {
	bound := r.byKey.get([]byte(b.Key))
	bound.remove(b)
	if bound.isEmpty() {
		r.byKey.remove(b.Key)
	}
}

func (r *directRouter[D]) Route(m *message.Message, into []D) []D {
	if bound := r.byKey.get(m.RoutingKey); bound != nil {
		return append(into, bound.values...)
	}
	return into
}

func (r *directRouter[D]) ReadsProperties() bool { return false }
