package httpapi

import (
	"context"
	"crypto/tls"
	"net"
	"net/http"
	"sync"

	"github.com/sluicemq/sluice/internal/auth"
)

// clients bounds the open connections without letting them keep a newcomer out:
// at the limit, the one that has gone longest without a logged-in request is
// closed. Logged-in requests may hold three quarters of the places, so there is
// always room for a health check. Of those, a user who is no administrator gets a
// quarter, and the last quarter is kept for monitors and administrators.
type clients struct {
	most, mostBusy int
	memoryBytes    int64
	open           sync.WaitGroup

	mu     sync.Mutex
	all    map[net.Conn]*client
	shares map[*auth.Account]*share // of those with a request in progress
	busy   int
	clock  uint64
}

type client struct {
	since uint64        // by clients.clock
	user  *auth.Account // nil unless it is busy
}

// share is what one user's requests hold.
type share struct {
	requests int // clients.mu
	memory   *budget
}

type connKey struct{}

func newClients(most int, memoryBytes int64) *clients {
	return &clients{
		most: most, mostBusy: max(1, most*3/4), memoryBytes: memoryBytes,
		all: map[net.Conn]*client{}, shares: map[*auth.Account]*share{},
	}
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
		if state.user == nil && state.since < oldest {
			evicted, oldest = candidate, state.since
		}
	}
	delete(c.all, evicted)
	return evicted
}

// protect keeps the request's connection open until its answer has been sent. It
// returns the user's part of the memory, or nil if there is no place.
func (c *clients) protect(ctx context.Context, user *auth.Account) *budget {
	quarter := c.mostBusy / 4
	mostOwn, mostAll, bytes := max(1, quarter), c.mostBusy-quarter, c.memoryBytes/4
	if user.HasTag(auth.Administrator) {
		mostOwn, mostAll, bytes = c.mostBusy, c.mostBusy, c.memoryBytes
	} else if user.HasTag(auth.Monitoring) {
		mostAll = c.mostBusy
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	state, own := c.all[ctx.Value(connKey{}).(net.Conn)], c.shares[user]
	if own == nil {
		own = &share{memory: newBudget(bytes)}
	}
	if state == nil || c.busy >= mostAll || own.requests >= mostOwn {
		return nil
	}
	state.user, c.shares[user] = user, own
	own.requests++
	c.busy++
	return own.memory
}

func (c *clients) track(conn net.Conn, now http.ConnState) {
	if now != http.StateIdle && now != http.StateClosed {
		return
	}
	c.mu.Lock()
	defer c.mu.Unlock()
	if state := c.all[conn]; state != nil && state.user != nil {
		own := c.shares[state.user]
		if own.requests--; own.requests == 0 {
			delete(c.shares, state.user)
		}
		c.busy--
		c.clock++
		*state = client{since: c.clock}
	}
	if now == http.StateClosed {
		delete(c.all, conn)
		c.open.Done()
	}
}
