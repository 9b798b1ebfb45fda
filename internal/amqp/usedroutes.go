package amqp

import (
	"bytes"
	"errors"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// usedRoutes is the exchanges and keys that a transaction has published with. A
// transaction may stay open for ever, so the right to them must still hold at its commit.
type usedRoutes struct {
	accessChanges uint64 // the server's, before the first was checked
	names         []byte // an exchange and a key in turn, each after its length in a byte
	last          int    // where the last exchange is
}

func (r *usedRoutes) add(m *message.Message, accessChanges uint64) {
	if len(r.names) == 0 {
		r.accessChanges = accessChanges
	} else if exchange, key, _ := cutRoute(r.names[r.last:]); bytes.Equal(key, m.RoutingKey) && bytes.Equal(exchange, m.Exchange) {
		return
	}
	r.last = len(r.names)
	for _, name := range [...][]byte{m.Exchange, m.RoutingKey} {
		r.names = append(append(r.names, byte(len(name))), name...)
	}
}

func cutRoute(names []byte) (exchange, key, rest []byte) {
	exchange, rest = names[1:][:names[0]], names[1:][names[0]:]
	return exchange, rest[1:][:rest[0]], rest[1:][rest[0]:]
}

// reauthorize tries each route with an empty message, which it then discards.
func (r *usedRoutes) reauthorize(c *connection) error {
	if len(r.names) == 0 || r.accessChanges == c.server.accessChanges.Load() {
		return nil
	}
	trial, m := c.vhost.NewPublisher(&c.client), message.Message{Properties: wire.Properties{0, 0}}
	for rest := r.names; len(rest) > 0; {
		m.Exchange, m.RoutingKey, rest = cutRoute(rest)
		_, err := trial.Publish(&m, new(vhost.Origin))
		trial.Discard()
		if refusal, ok := errors.AsType[*wire.Error](err); ok && refusal.Code == wire.AccessRefused {
			return err
		}
	}
	return nil
}
