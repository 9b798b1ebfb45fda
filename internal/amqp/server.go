// Package amqp serves AMQP 0-9-1: frames in, calls on a vhost out.
//
// A connection has one goroutine, its reader, which handles every frame of one
// read before it passes on the publishes and acknowledgements among them. A
// second goroutine exists only while there is something to write.
package amqp

import (
	"context"
	"crypto/tls"
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/catalog"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	acceptRetryDelay = 50 * time.Millisecond
	// MaxRefusals is how many connections past the limit may be waiting to hear so.
	// Any more are just closed.
	MaxRefusals = 8
	// While others wait for that memory, a client may go so long without reading its
	// large messages, and take so long over one.
	stoppedPatience = 10 * time.Second
	slowPatience    = time.Minute
)

var (
	errHoarding = wire.Errorf(wire.ResourceError, "memory is short, and the client is too slow to read its large messages")
	errShutdown = wire.Errorf(wire.ConnectionForced, "broker forced connection closure with reason 'shutdown'")
)

// Options configures a Server.
type Options struct {
	Catalog         *catalog.Catalog
	LoginName       config.LoginName // of an EXTERNAL client
	Heartbeat       time.Duration
	AckTimeout      time.Duration // 0 is none
	MaxMessageBytes uint64
	MemoryBytes     int64 // for what clients make the broker hold
	MaxConnections  func() int
	Logger          *zap.Logger
}

// Server accepts AMQP connections. Its methods are safe for concurrent use.
type Server struct {
	options   Options
	budget    *budget
	listeners []net.Listener
	lifetime  context.Context // ends as Close begins
	end       context.CancelFunc
	running   sync.WaitGroup

	census        census
	lastChannelID atomic.Uint64
	accessChanges atomic.Uint64

	mu                                 sync.Mutex
	connections                        map[uint64]*connection
	lastID                             uint64
	refusals                           int // among the connections
	endedReceivedBytes, endedSentBytes uint64
}

// NewServer returns a server that has no listener yet. It must be closed.
func NewServer(options Options) *Server {
	s := &Server{options: options, budget: newBudget(options.MemoryBytes), connections: map[uint64]*connection{}}
	s.lifetime, s.end = context.WithCancel(context.Background())
	s.running.Go(s.watchHoarders)
	return s
}

// Serve takes over a TCP listener, and speaks TLS on it unless security is nil. It
// must not overlap itself or Close.
func (s *Server) Serve(listener net.Listener, security *tls.Config) {
	s.listeners = append(s.listeners, listener)
	s.running.Go(func() { s.accept(listener, security) })
}

func (s *Server) accept(listener net.Listener, security *tls.Config) {
	for failing := false; ; {
		socket, err := listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err == nil:
			s.start(socket, security)
		default:
			// Most likely out of file descriptors, which passes.
			if !failing {
				s.options.Logger.Warn("cannot accept connections", zap.Error(err))
			}
			time.Sleep(acceptRetryDelay)
		}
		failing = err != nil
	}
}

func (s *Server) start(socket net.Conn, security *tls.Config) {
	most := s.options.MaxConnections()
	s.mu.Lock()
	defer s.mu.Unlock()
	full := len(s.connections)-s.refusals >= most
	if s.lifetime.Err() != nil || (full && s.refusals >= MaxRefusals) {
		_ = socket.Close()
		return
	}
	if security != nil {
		socket = newTLSSocket(socket, security)
	}
	s.lastID++
	c := newConnection(s, s.lastID, socket)
	if s.connections[c.id] = c; full {
		s.refusals++
		c.refusal = wire.Errorf(wire.NotAllowed, "connection refused: the broker's limit of %d connections is reached", most)
	}
	s.running.Go(func() {
		c.serve()
		s.forget(c)
	})
}

func (s *Server) forget(c *connection) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if delete(s.connections, c.id); c.refusal != nil {
		s.refusals--
	}
	if c.stage != opening {
		s.endedReceivedBytes += c.in.traffic.bytes.Load()
		s.endedSentBytes += c.out.traffic.bytes.Load()
	}
}

func (s *Server) watchHoarders() {
	ticker := time.NewTicker(stoppedPatience / 10)
	defer ticker.Stop()
	for {
		select {
		case <-s.lifetime.Done():
			return
		case <-ticker.C:
			if s.budget.sending.awaited.Load() {
				s.closeHoarders()
			}
		}
	}
}

func (s *Server) closeHoarders() {
	for _, c := range s.all() {
		if c.out.hoards() {
			c.interrupt(errHoarding)
		}
	}
}

// Close stops listening, closes each connection with code 320, and waits for
// them to end.
func (s *Server) Close() (err error) {
	for _, listener := range s.listeners {
		err = errors.Join(err, listener.Close())
	}
	s.end()
	for _, c := range s.all() {
		c.interrupt(errShutdown)
	}
	s.running.Wait()
	return err
}
