package certs

import (
	"context"
	"net"
	"net/netip"
	"testing"
	"testing/synctest"
	"time"
)

// caller is a client whose handshake ends when its socket is closed.
type caller struct {
	net.Conn
	host    string
	end     context.CancelFunc
	entered chan error
	ended   <-chan struct{}
}

func (c *caller) RemoteAddr() net.Addr {
	return net.TCPAddrFromAddrPort(netip.AddrPortFrom(netip.MustParseAddr(c.host), 1))
}

func (c *caller) Close() error {
	c.end()
	return nil
}

func call(t *testing.T, g *gate, host string) *caller {
	ctx, end := context.WithCancel(t.Context())
	c := &caller{host: host, end: end, entered: make(chan error, 1), ended: ctx.Done()}
	go func() { c.entered <- g.enter(ctx, c) }()
	synctest.Wait()
	return c
}

func (c *caller) hasTurn() bool { return len(c.entered) == 1 }

func TestGate(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		g := newGate(2)
		slow := call(t, g, "2001:db8::1")
		time.Sleep(2*handshakePatience + handshakePatience/20) // between two of its checks
		select {
		case <-slow.ended:
			t.Fatal("a slow handshake was cut off, though nobody waited")
		default:
		}

		neighbour, stranger := call(t, g, "2001:db8::2"), call(t, g, "192.0.2.1")
		third := call(t, g, "192.0.2.2")
		if !slow.hasTurn() || neighbour.hasTurn() || !stranger.hasTurn() || third.hasTurn() {
			t.Fatal("want one turn for each network, and two in all")
		}
		stranger.end()
		<-slow.ended
		for _, c := range []*caller{third, neighbour} {
			if err := <-c.entered; err != nil {
				t.Fatal(err)
			}
			c.end()
		}
		if synctest.Wait(); len(g.turns)+len(g.networks)+g.waiting > 0 {
			t.Errorf("the gate is not empty: %+v", g)
		}
	})
}
