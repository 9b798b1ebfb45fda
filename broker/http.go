package broker

import (
	"net"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/httpapi"
	"github.com/sluicemq/sluice/internal/metrics"
)

func (b *Broker) serveHTTP(cfg config.Config) {
	listeners := b.listenersFor(protocolHTTP, protocolHTTPS)
	if len(listeners) == 0 {
		return
	}
	files, memoryLimit := planFiles(cfg), int64(b.memory.limit)
	options := httpapi.Options{
		Catalog: b.catalog, AMQP: b.amqp, Logger: b.logger, Certificates: b.certificateChain,
		Metrics:     metrics.Handler(metrics.Sources{Store: b.store, VHosts: b.catalog.VHosts(), AMQP: b.amqp, MemoryLimit: memoryLimit}),
		MemoryLimit: memoryLimit, FileLimit: openFileLimit(), MaxAMQPConnections: files.amqp, MaxMessageBytes: int64(cfg.MaxMessageSize),
		MaxConnections: files.http, MemoryBytes: memoryLimit / 4,
	}
	for _, l := range b.listeners {
		options.Endpoints = append(options.Endpoints, httpapi.Endpoint{Protocol: string(l.protocol), Addr: l.Addr().(*net.TCPAddr), TLS: l.tls != nil})
	}
	b.stops = append(b.stops, httpapi.Serve(listeners, options).Close)
}
