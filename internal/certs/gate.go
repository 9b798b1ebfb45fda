package certs

import (
	"context"
	"errors"
	"net"
	"net/netip"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/auth"
)

const (
	// maxHandshakes bounds the memory and the processor time of handshakes. One
	// network gets half of them.
	maxHandshakes = 256
	// While others wait, a handshake is cut off after so long.
	handshakePatience = 3 * time.Second
	maxWaitForTurn    = 10 * time.Second
)

var errTooManyHandshakes = errors.New("too many TLS handshakes are under way")

// gate gives turns at the handshake. A client asks for one only with its whole
// hello, so those that say nothing take none.
type gate struct {
	turns chan struct{}

	mu       sync.Mutex // guards the rest
	networks map[netip.Prefix]*network
	waiting  int
}

type network struct {
	turns   chan struct{}
	clients int // that have a turn or wait for one
}

func newGate(turns int) *gate {
	return &gate{turns: make(chan struct{}, turns), networks: map[netip.Prefix]*network{}}
}

// enter waits for a turn, which lasts until the handshake's context ends.
func (g *gate) enter(handshake context.Context, socket net.Conn) error {
	prefix := networkOf(socket.RemoteAddr())
	from := g.join(prefix)
	context.AfterFunc(handshake, func() { g.leave(prefix) })
	defer g.stopWaiting()

	waiting, cancel := context.WithTimeoutCause(handshake, maxWaitForTurn, errTooManyHandshakes)
	defer cancel()
	for _, turns := range []chan struct{}{from.turns, g.turns} {
		select {
		case turns <- struct{}{}:
			context.AfterFunc(handshake, func() { <-turns })
		case <-waiting.Done():
			return context.Cause(waiting)
		}
	}
	go g.cutOffIfSlow(handshake, socket, from)
	return nil
}

func (g *gate) cutOffIfSlow(handshake context.Context, socket net.Conn, from *network) {
	for wait := handshakePatience; ; wait = handshakePatience / 10 {
		select {
		case <-handshake.Done():
			return
		case <-time.After(wait):
		}
		if g.holdsUpOthers(from) && handshake.Err() == nil {
			_ = socket.Close()
			return
		}
	}
}

func (g *gate) holdsUpOthers(from *network) bool {
	g.mu.Lock()
	defer g.mu.Unlock()
	return from.clients > cap(from.turns) || (g.waiting > 0 && len(g.turns) == cap(g.turns))
}

func networkOf(address net.Addr) netip.Prefix {
	from, _ := netip.ParseAddrPort(address.String()) // those that are not IP share the zero prefix
	return auth.OriginOf(from.Addr())
}

func (g *gate) join(prefix netip.Prefix) *network {
	g.mu.Lock()
	defer g.mu.Unlock()
	n := g.networks[prefix]
	if n == nil {
		n = &network{turns: make(chan struct{}, cap(g.turns)/2)}
		g.networks[prefix] = n
	}
	n.clients++
	g.waiting++
	return n
}

func (g *gate) stopWaiting() {
	g.mu.Lock()
	defer g.mu.Unlock()
	g.waiting--
}

func (g *gate) leave(prefix netip.Prefix) {
	g.mu.Lock()
	defer g.mu.Unlock()
	if n := g.networks[prefix]; n.clients == 1 {
		delete(g.networks, prefix)
	} else {
		n.clients--
	}
}
