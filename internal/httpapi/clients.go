package httpapi

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"
)

// clients bounds the open connections without letting them keep a newcomer out:
// at the limit, the one that has gone longest without a logged-in request is
// closed. Logged-in requests may hold three quarters of the places, so there is
// always room for a health check.
type clients struct {
	most, mostBusy int
	open           sync.WaitGroup

	mu    sync.Mutex
	all   map[net.Conn]*client
	busy  int
	clock uint64
}

type client struct {
	since uint64 // by clients.clock
	busy  bool
}

type connKey struct{}

func newClients(most int) *clients {
	return &clients{most: most, mostBusy: max(1, most*3/4), all: map[net.Conn]*client{}}
}

func (c *clients) admit(ctx context.Context, conn net.Conn) context.Context {
	c.open.Add(1)
	if evicted := c.add(conn); evicted != nil {
		// Closing a TLS session would wait for the peer to take an alert.
		if session, secure := evicted.(*tls.Conn); secure {
			evicted = session.NetConn()
		}
		_ = evicted.Close()
	}
	return context.WithValue(ctx, connKey{}, conn)
}

func (c *clients) add(conn net.Conn) (evicted net.Conn) {
	c.mu.Lock()
	defer c.mu.Unlock()
	c.clock++
	c.all[conn] = &client{since: c.clock}
	if len(c.all) <= c.most {
		return nil
	}
	evicted, oldest := conn, c.clock
	for candidate, state := range c.all {
		if !state.busy && state.since < oldest {
			evicted, oldest = candidate, state.since
		}
	}
	delete(c.all, evicted)
	return evicted
}

// protect keeps the request's connection open until its answer has been sent.
func (c *clients) protect(ctx context.Context) bool {
	c.mu.Lock()
	defer c.mu.Unlock()
	state := c.all[ctx.Value(connKey{}).(net.Conn)]
	if state == nil || c.busy == c.mostBusy {
		return false
	}
	state.busy = true
	c.busy++
	return true
}

func (c *clients) track(conn net.Conn, now http.ConnState) {
	if now != http.StateIdle && now != http.StateClosed {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.all[conn]; state != nil && state.busy {
		c.busy--
		c.clock++
		*state = client{since: c.clock}
	}
	if now == http.StateClosed {
		delete(c.all, conn)
		c.open.Done()
	}
}
