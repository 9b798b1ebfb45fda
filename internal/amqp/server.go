// Package amqp serves AMQP 0-9-1: frames in, calls on a vhost out.
//
// A connection has one goroutine, its reader, which handles every frame of one
// read before it passes on the publishes and acknowledgements among them. A
// second goroutine exists only while there is something to write.
package amqp

import (
	"errors"
	"net"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/vhost"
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

var errHoarding = wire.Errorf(wire.ResourceError, "memory is short, and the client is too slow to read its large messages")

// Options configures a Server.
type Options struct {
	VHost           *vhost.VHost
	Heartbeat       time.Duration
	AckTimeout      time.Duration // 0 is none
	MaxMessageBytes uint64
	MemoryBytes     int64 // for what clients make the broker hold
	MaxConnections  func() int
	Logger          *zap.Logger
}

// Server accepts AMQP connections on one listener.
type Server struct {
	options  Options
	budget   *budget
	listener net.Listener
	closed   chan struct{}
	running  sync.WaitGroup

	mu          sync.Mutex
	connections map[*connection]struct{} // nil once closed
	refusals    int                      // among those
}

// Serve starts serving, and takes over the listener.
func Serve(listener net.Listener, options Options) *Server {
	s := &Server{
		options: options, budget: newBudget(options.MemoryBytes), listener: listener,
		closed: make(chan struct{}), connections: map[*connection]struct{}{},
	}
	s.running.Go(s.accept)
	s.running.Go(s.watchHoarders)
	return s
}

func (s *Server) accept() {
	for failing := false; ; {
		socket, err := s.listener.Accept()
		switch {
		case errors.Is(err, net.ErrClosed):
			return
		case err == nil:
			s.start(socket)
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

func (s *Server) start(socket net.Conn) {
	most := s.options.MaxConnections()
	s.mu.Lock()
	defer s.mu.Unlock()
	full := len(s.connections)-s.refusals >= most
	if s.connections == nil || (full && s.refusals >= MaxRefusals) {
		_ = socket.Close()
		return
	}
	c := newConnection(&s.options, s.budget, socket)
	if s.connections[c] = struct{}{}; full {
		s.refusals++
		c.refusal = wire.Errorf(wire.NotAllowed, "connection refused: the broker's limit of %d connections is reached", most)
	}
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		if delete(s.connections, c); full {
			s.refusals--
		}
	})
}

func (s *Server) watchHoarders() {
	ticker := time.NewTicker(stoppedPatience / 10)
	defer ticker.Stop()
	for {
		select {
		case <-s.closed:
			return
		case <-ticker.C:
			if s.budget.sending.awaited.Load() {
				s.closeHoarders()
			}
		}
	}
}

func (s *Server) closeHoarders() {
	s.mu.Lock()
	defer s.mu.Unlock()
	for c := range s.connections {
		if c.out.hoards() {
			c.interrupt(errHoarding)
		}
	}
}

// Close stops listening, closes each connection with code 320, and waits for
// them to end.
func (s *Server) Close() error {
	err := s.listener.Close()
	close(s.closed)
	s.mu.Lock()
	for c := range s.connections {
		c.interrupt(wire.Errorf(wire.ConnectionForced, "broker forced connection closure with reason 'shutdown'"))
	}
	s.connections = nil
	s.mu.Unlock()
	s.running.Wait()
	return err
}
