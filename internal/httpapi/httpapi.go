// Package httpapi is the broker's HTTP front end: RabbitMQ's management API, and
// Sluice's own routes in the same style. routes.go lists them all, and
// openapi.yaml describes them.
package httpapi

import (
	"context"
	"crypto/x509"
	"errors"
	"log"
	"net"
	"net/http"
	"strings"
	"sync"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/catalog"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/store"
)

const (
	maxHeaderBytes    = 16 << 10
	refusalsPerMinute = 20
	idleTimeout       = 30 * time.Second
	// The timeouts are for the headers, and for each piece of a body or an answer. Nothing
	// limits a whole request. A writer is woken only once much of the socket's buffer is free.
	readTimeout  = 10 * time.Second
	writeTimeout = time.Minute
	pieceBytes   = 64 << 10
)

// Options is what the API shows, and the bounds that it keeps to.
type Options struct {
	Catalog *catalog.Catalog
	AMQP    *amqp.Server
	Metrics http.Handler
	Logger  *zap.Logger

	Endpoints    []Endpoint
	Certificates func() []*x509.Certificate // that the TLS listeners present now

	MemoryLimit        int64 // of the whole broker
	FileLimit          int
	MaxAMQPConnections int
	MaxMessageBytes    int64

	MaxConnections int
	MemoryBytes    int64 // for all the bodies and messages that requests hold
}

// Endpoint is a socket that the broker listens on.
type Endpoint struct {
	Protocol string // as RabbitMQ names it
	Addr     *net.TCPAddr
	TLS      bool
}

// Server answers HTTP requests until it is closed.
type Server struct {
	options Options
	catalog *catalog.Catalog
	vhosts  *vhost.Set
	store   *store.Store
	amqp    *amqp.Server

	node    string
	started time.Time
	router  router
	memory  *budget
	rates   *sampler
	clients *clients
	// refusals is a log that strangers can write to, so it keeps only a sample.
	refusals *zap.Logger

	http    *http.Server
	cancel  context.CancelFunc
	workers sync.WaitGroup
}

// Serve answers on the listeners, and closes them in Close.
func Serve(listeners []net.Listener, options Options) *Server {
	ctx, cancel := context.WithCancel(context.Background())
	vhosts := options.Catalog.VHosts()
	s := &Server{
		options: options, catalog: options.Catalog, vhosts: vhosts, store: vhosts.Store(), amqp: options.AMQP,
		node: catalog.NodeName(), started: time.Now(), router: newRouter(routes()),
		memory: newBudget(options.MemoryBytes), rates: newSampler(vhosts, options.AMQP),
		clients: newClients(options.MaxConnections, options.MemoryBytes), cancel: cancel,
		refusals: options.Logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
			return zapcore.NewSamplerWithOptions(core, time.Minute, refusalsPerMinute, 0)
		})),
	}
	s.http = &http.Server{
		Handler:        http.HandlerFunc(s.serveHTTP),
		MaxHeaderBytes: maxHeaderBytes,
		ReadTimeout:    readTimeout,
		WriteTimeout:   writeTimeout,
		IdleTimeout:    idleTimeout,
		BaseContext:    func(net.Listener) context.Context { return ctx },
		ConnContext:    s.clients.admit,
		ConnState:      s.clients.track,
		Protocols:      new(http.Protocols),
	}
	// Each connection has one request at a time, which the limits rely on.
	s.http.Protocols.SetHTTP1(true)
	// A failed TLS handshake is logged here. A sample is by message, so they share one.
	s.http.ErrorLog = log.New(serverLog{s.refusals}, "", 0)
	s.workers.Go(func() { s.rates.run(ctx) })
	for _, listener := range listeners {
		s.workers.Go(func() {
			if err := s.http.Serve(listener); !errors.Is(err, http.ErrServerClosed) {
				options.Logger.Error("the HTTP listener has stopped", zap.Error(err))
			}
		})
	}
	return s
}

// Close cuts every connection, and returns once no request is being handled.
func (s *Server) Close() error {
	s.cancel()
	err := s.http.Close()
	s.workers.Wait()
	s.clients.open.Wait()
	return err
}

func (s *Server) serveHTTP(w http.ResponseWriter, incoming *http.Request) {
	r := &request{Server: s, in: incoming, out: newAnswer(w)}
	defer r.releaseMemory()
	if err := r.handle(); err != nil {
		r.fail(err)
	}
}

type serverLog struct{ logger *zap.Logger }

func (l serverLog) Write(line []byte) (int, error) {
	l.logger.Warn("an HTTP connection failed", zap.String("error", strings.TrimSpace(string(line))))
	return len(line), nil
}
