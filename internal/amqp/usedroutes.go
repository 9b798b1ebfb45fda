package amqp

import "bytes"

// usedRoutes is the exchanges and keys that a transaction has published with. A
// transaction may stay open for ever, so the right to them must still hold at its commit.
type usedRoutes struct {
	accessChanges uint64 // the server's, before the first was checked
	names         []byte // an exchange and a key in turn, each after its length in a byte
	last          int    // where the last exchange is
}

func (r *usedRoutes) add(exchange, key []byte, accessChanges uint64) {
	if len(r.names) == 0 {
		r.accessChanges = accessChanges
	} else if lastExchange, lastKey, _ := cutRoute(r.names[r.last:]); bytes.Equal(key, lastKey) && bytes.Equal(exchange, lastExchange) {
		return
	}
	r.last = len(r.names)
	for _, name := range [...][]byte{exchange, key} {
		r.names = append(append(r.names, byte(len(name))), name...)
	}
}

func cutRoute(names []byte) (exchange, key, rest []byte) {
	exchange, rest = names[1:][:names[0]], names[1:][names[0]:]
	return exchange, rest[1:][:rest[0]], rest[1:][rest[0]:]
}

func (r *usedRoutes) reauthorize(c *connection) error {
	if len(r.names) == 0 || r.accessChanges == c.server.accessChanges.Load() {
		return nil
	}
	for rest := r.names; len(rest) > 0; {
		var exchange, key []byte
		exchange, key, rest = cutRoute(rest)
		if err := c.vhost.CheckPublish(&c.client, string(exchange), key); err != nil {
			return err
		}
	}
	return nil
}
