// Package broker runs Sluice inside a Go program. It is the same broker that
// `sluice serve` runs.
//
//	b, err := broker.Start(config.Ephemeral())
//	if err != nil {
//		return err
//	}
//	defer b.Close()
//	conn, err := amqp.Dial(b.URL())
package broker

import (
	"errors"
	"net"
	"net/url"
	"slices"
	"strconv"
	"sync"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/catalog"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/store"
)

// Broker is a running broker.
type Broker struct {
	logger *zap.Logger
	fs     store.FS
	memory memoryPlan

	store              *store.Store
	vhosts             *vhost.Set
	vhost              *vhost.VHost
	catalog            *catalog.Catalog
	amqp               *amqp.Server
	amqpAddr, httpAddr net.Addr
	listeners          []listener

	stops    []func() error // run last to first
	stopOnce sync.Once
	stopErr  error
}

// Option adjusts how Start runs a broker.
type Option func(*Broker)

// WithLogger sends the broker's log to logger. Without it the broker is silent.
func WithLogger(logger *zap.Logger) Option { return func(b *Broker) { b.logger = logger } }

// WithFS keeps the data directory on fs, such as one that simulates faults.
func WithFS(fs store.FS) Option { return func(b *Broker) { b.fs = fs } }

// Start returns once the broker accepts connections.
func Start(cfg config.Config, options ...Option) (*Broker, error) {
	if err := cfg.Validate(); err != nil {
		return nil, err
	}
	b := &Broker{logger: zap.NewNop(), memory: planMemory(cfg)}
	if cfg.InMemory {
		b.fs = store.MemoryFS()
	}
	for _, option := range options {
		option(b)
	}
	if err := b.start(cfg); err != nil {
		return nil, errors.Join(err, b.Close())
	}
	b.logger.Info("ready", zap.Stringer("amqp", b.amqpAddr), zap.Stringer("http", b.httpAddr),
		zap.Stringer("memory-limit", b.memory.limit), zap.Int("max-connections", planFiles(cfg).amqp))
	return b, nil
}

func (b *Broker) start(cfg config.Config) (err error) {
	b.store, err = store.Load(store.Options{
		Dir: cfg.DataDir, FS: b.fs, Logger: b.logger,
		TransientBytes: b.memory.transient, CacheBytes: b.memory.caches,
		DiskFreeBytes: int64(cfg.DiskFreeLimit), MaxOpenFiles: planFiles(cfg).store,
	})
	if err != nil {
		return err
	}
	b.stops = append(b.stops, b.store.Close)
	if b.catalog, err = catalog.Open(b.store, catalog.Options{TopologyBytes: b.memory.topology, Logger: b.logger}); err != nil {
		return err
	}
	b.stops = append(b.stops, func() error {
		b.catalog.Close()
		return nil
	})
	b.vhosts = b.catalog.VHosts()
	b.vhost = b.vhosts.All()[0]
	if err := b.listen(cfg); err != nil {
		return err
	}
	b.serveAMQP(cfg)
	return b.serveHTTP(cfg)
}

func (b *Broker) serveAMQP(cfg config.Config) {
	server := amqp.Serve(b.listenersFor(protocolAMQP)[0], amqp.Options{
		VHost: b.vhost, Heartbeat: cfg.Heartbeat, AckTimeout: cfg.ConsumerTimeout,
		MaxMessageBytes: uint64(cfg.MaxMessageSize), MemoryBytes: b.memory.clients, Logger: b.logger,
		MaxConnections: func() int { return planFiles(cfg).amqp },
	})
	b.amqp = server
	b.stops = append(b.stops, func() error {
		b.vhosts.BeginClose()
		return server.Close()
	})
}

// AMQPAddr returns the address that the AMQP listener is bound to.
func (b *Broker) AMQPAddr() net.Addr { return b.amqpAddr }

// HTTPAddr returns the address that the HTTP listener is bound to.
func (b *Broker) HTTPAddr() net.Addr { return b.httpAddr }

// URL returns what a client on this machine dials.
func (b *Broker) URL() string {
	host := b.amqpAddr.String()
	if addr, ok := b.amqpAddr.(*net.TCPAddr); ok && addr.IP.IsUnspecified() {
		host = net.JoinHostPort("127.0.0.1", strconv.Itoa(addr.Port))
	}
	login := url.UserPassword(auth.GuestUser, auth.GuestPassword)
	return (&url.URL{Scheme: "amqp", User: login, Host: host, Path: "/"}).String()
}

// HeapLimit returns the part of the memory limit that is for Go's own memory. A
// program that runs little else should give it to [runtime/debug.SetMemoryLimit].
func (b *Broker) HeapLimit() int64 { return b.memory.heap }

// Failed is closed when the broker can no longer write to its disk. It confirms
// nothing after that, and Close returns the cause.
func (b *Broker) Failed() <-chan struct{} { return b.store.Failed() }

// Close closes the clients with code 320, and then the store. Later calls
// return the same result.
func (b *Broker) Close() error {
	b.stopOnce.Do(func() {
		for _, stop := range slices.Backward(b.stops) {
			b.stopErr = errors.Join(b.stopErr, stop())
		}
	})
	return b.stopErr
}
