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

const acceptRetryDelay = 50 * time.Millisecond

// Options configures a Server.
type Options struct {
	VHost           *vhost.VHost
	Heartbeat       time.Duration
	AckTimeout      time.Duration // 0 is none
	MaxMessageBytes uint64
	Logger          *zap.Logger
}

// Server accepts AMQP connections on one listener.
type Server struct {
	options  Options
	listener net.Listener
	running  sync.WaitGroup

	mu          sync.Mutex
	connections map[*connection]struct{} // nil once closed
}

// Serve starts serving, and takes over the listener.
func Serve(listener net.Listener, options Options) *Server {
	s := &Server{options: options, listener: listener, connections: map[*connection]struct{}{}}
	s.running.Go(s.accept)
	return s
}

func (s *Server) accept() {
	for {
		socket, err := s.listener.Accept()
		if errors.Is(err, net.ErrClosed) {
			return
		}
		if err != nil {
			// Most likely out of file descriptors, which passes.
			s.options.Logger.Warn("cannot accept a connection", zap.Error(err))
			time.Sleep(acceptRetryDelay)
			continue
		}
		s.start(socket)
	}
}

func (s *Server) start(socket net.Conn) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.connections == nil {
		_ = socket.Close()
		return
	}
	c := newConnection(&s.options, socket)
	s.connections[c] = struct{}{}
	s.running.Go(func() {
		c.serve()
		s.mu.Lock()
		defer s.mu.Unlock()
		delete(s.connections, c)
	})
}

// Close stops listening, closes each connection with code 320, and waits for
// them to end.
func (s *Server) Close() error {
	err := s.listener.Close()
	s.mu.Lock()
	for c := range s.connections {
		c.interrupt(wire.Errorf(wire.ConnectionForced, "broker forced connection closure with reason 'shutdown'"))
	}
	s.connections = nil
	s.mu.Unlock()
	s.running.Wait()
	return err
}
