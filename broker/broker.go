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
	"fmt"
	"io"
	"net/url"
	"os"
	"slices"
	"sync"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/catalog"
	"github.com/sluicemq/sluice/internal/certs"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/store"
)

// Broker is a running broker.
type Broker struct {
	logger *zap.Logger
	fs     store.FS
	memory memoryPlan
	login  *url.Userinfo // of the user that a new data directory starts with

	store     *store.Store
	catalog   *catalog.Catalog
	certs     *certs.Source // nil without TLS
	amqp      *amqp.Server
	listeners []listener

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
	b.logger.Info("ready", append(b.logListeners(),
		zap.Stringer("memory-limit", b.memory.limit), zap.Int("max-connections", planFiles(cfg).amqp))...)
	return b, nil
}

// start reads all other files before it touches the data directory.
func (b *Broker) start(cfg config.Config) error {
	options, err := b.catalogOptions(cfg)
	if err != nil {
		return err
	}
	if err := b.loadCertificates(cfg); err != nil {
		return err
	}
	if err := b.openData(cfg, options); err != nil {
		return err
	}
	if err := b.listen(cfg); err != nil {
		return err
	}
	b.serveAMQP(cfg)
	b.serveHTTP(cfg)
	return nil
}

func (b *Broker) catalogOptions(cfg config.Config) (catalog.Options, error) {
	password, err := cfg.ReadAdminPassword()
	if err != nil {
		return catalog.Options{}, err
	}
	options := catalog.Options{TopologyBytes: b.memory.topology, AdminUser: cfg.AdminUser, AdminPassword: string(password), Logger: b.logger}
	if b.login = url.UserPassword(auth.GuestUser, auth.GuestPassword); cfg.AdminUser != "" {
		b.login = url.UserPassword(options.AdminUser, options.AdminPassword)
	}
	if cfg.LoadDefinitions != "" {
		if options.Definitions, err = readDefinitions(cfg.LoadDefinitions); err != nil {
			return catalog.Options{}, fmt.Errorf("load-definitions: %w", err)
		}
	}
	return options, nil
}

// readDefinitions reads one byte more than an import takes, so that it refuses a larger file.
func readDefinitions(path string) ([]byte, error) {
	file, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	text, err := io.ReadAll(io.LimitReader(file, definitions.MaxFileBytes+1))
	return text, errors.Join(err, file.Close())
}

func (b *Broker) openData(cfg config.Config, options catalog.Options) (err error) {
	b.store, err = store.Load(store.Options{
		Dir: cfg.DataDir, FS: b.fs, Logger: b.logger,
		TransientBytes: b.memory.transient, CacheBytes: b.memory.caches,
		DiskFreeBytes: int64(cfg.DiskFreeLimit), MaxOpenFiles: planFiles(cfg).store,
	})
	if err != nil {
		return err
	}
	b.stops = append(b.stops, b.store.Close)
	if b.catalog, err = catalog.Open(b.store, options); err != nil {
		return err
	}
	b.stops = append(b.stops, func() error {
		b.catalog.Close()
		return nil
	})
	return nil
}

func (b *Broker) serveAMQP(cfg config.Config) {
	b.amqp = amqp.NewServer(amqp.Options{
		Catalog: b.catalog, LoginName: cfg.TLSLoginName, Heartbeat: cfg.Heartbeat, AckTimeout: cfg.ConsumerTimeout,
		MaxMessageBytes: uint64(cfg.MaxMessageSize), MemoryBytes: b.memory.clients, Logger: b.logger,
		MaxConnections: func() int { return planFiles(cfg).amqp },
	})
	b.catalog.OnAccessChange(b.amqp.Reauthorize)
	for _, l := range b.listeners {
		if l.protocol == protocolAMQP || l.protocol == protocolAMQPS {
			b.amqp.Serve(l.Listener, l.tls)
		}
	}
	b.stops = append(b.stops, func() error {
		b.catalog.VHosts().BeginClose()
		return b.amqp.Close()
	})
}

// URL returns what a client on this machine dials: the plain AMQP listener if there
// is one, as guest or, with its password, as the first administrator.
func (b *Broker) URL() string {
	scheme, address := "amqp", b.AMQPAddr()
	if address == nil {
		scheme, address = "amqps", b.AMQPSAddr()
	}
	return (&url.URL{Scheme: scheme, User: b.login, Host: dialable(address), Path: "/"}).String()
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
