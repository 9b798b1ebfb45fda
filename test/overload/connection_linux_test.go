package overload

import (
	"errors"
	"fmt"
	"io"
	"net"
	"net/url"
	"os"
	"path/filepath"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

func dialSocket(t *testing.T, address string) net.Conn {
	t.Helper()
	sock, err := net.Dial("tcp", address)
	must(t, err)
	t.Cleanup(func() { _ = sock.Close() })
	return sock
}

func (s *server) address() string {
	parsed, err := url.Parse(s.url)
	must(s.t, err)
	return parsed.Host
}

// connectUntilRefused expects the refusal to be NOT_ALLOWED.
func connectUntilRefused(t *testing.T, s *server) (clients []*client) {
	t.Helper()
	for {
		c, err := dial(t, s.url)
		if refusal, refused := errors.AsType[*amqp.Error](err); refused && refusal.Code == amqp.NotAllowed {
			return clients
		}
		must(t, err)
		if clients = append(clients, c); len(clients) > 1000 {
			t.Fatal("no connection is refused")
		}
	}
}

func wantConnectionsAgain(t *testing.T, s *server, clients []*client) {
	t.Helper()
	for _, c := range clients {
		must(t, c.conn.Close())
	}
	eventually(t, "a connection is accepted", func() bool {
		c, err := dial(t, s.url)
		return err == nil && c.conn.Close() == nil
	})
	wantServed(t, s.url)
}

func TestConnectionLimit(t *testing.T) {
	s := serve(t, programPath(t), t.TempDir(), "--max-connections", "5")
	clients := connectUntilRefused(t, s)
	if len(clients) != 5 {
		t.Errorf("%d connections were accepted, want 5", len(clients))
	}
	wantConnectionsAgain(t, s, clients)
}

func TestClientsCannotTakeTheStoresFileDescriptors(t *testing.T) {
	limited := filepath.Join(t.TempDir(), "limited")
	must(t, os.WriteFile(limited, fmt.Appendf(nil, "#!/bin/sh\nulimit -n 128 && exec %q \"$@\"\n", programPath(t)), 0o700))
	s := serve(t, limited, t.TempDir())
	clients := connectUntilRefused(t, s)
	var idle []net.Conn
	for range 200 {
		idle = append(idle, dialSocket(t, s.address()), dialSocket(t, s.http))
	}
	// This much makes the store open new files.
	c := clients[0]
	c.declare("q", nil)
	c.fill("q", 0, 64, mib)
	c.want(c.consume("q", 4, nil), 0, 64, mib)
	for _, sock := range idle {
		must(t, sock.Close())
	}
	wantConnectionsAgain(t, s, clients)
}

func TestClientCostsLittleBeforeLogin(t *testing.T) {
	t.Parallel()
	const clients = 900
	s := serve(t, programPath(t), t.TempDir())
	wantServed(t, s.url)
	before, start := s.usage().ResidentBytes, time.Now()
	// Heartbeats that would grow a read buffer, and then all but the end of the largest frame.
	input := []byte(wire.ProtocolHeader)
	for len(input) < 64*kib {
		input = wire.AppendHeartbeat(input)
	}
	input = wire.AppendFrame(input, wire.FrameMethod, 0, make([]byte, 8*kib))
	var socks []net.Conn
	for range clients {
		sock := dialSocket(t, s.address())
		_, err := sock.Write(input[:len(input)-1])
		must(t, errors.Join(err, sock.SetReadDeadline(start.Add(patience))))
		socks = append(socks, sock)
	}
	for _, sock := range socks {
		_, err := io.Copy(io.Discard, sock)
		must(t, err)
	}
	each := (s.usage().PeakResidentBytes - before) / clients
	if t.Logf("each cost %s, and all were closed after %s", size(each), time.Since(start)); each > 48*kib {
		t.Error("that is too much")
	}
}
