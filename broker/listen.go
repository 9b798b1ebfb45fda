package broker

import (
	"fmt"
	"net"
	"slices"

	"golang.org/x/net/netutil"

	"github.com/sluicemq/sluice/config"
)

// protocol is what a listener speaks, as RabbitMQ's API names it.
type protocol string

const (
	protocolAMQP  protocol = "amqp"
	protocolAMQPS protocol = "amqp/ssl"
	protocolHTTP  protocol = "http"
	protocolHTTPS protocol = "https"
)

type listener struct {
	net.Listener
	protocol protocol
}

func (b *Broker) listen(cfg config.Config) error {
	amqp, err := net.Listen("tcp", cfg.AMQPListen)
	if err != nil {
		return fmt.Errorf("amqp-listen: %w", err)
	}
	http, err := net.Listen("tcp", cfg.HTTPListen)
	if err != nil {
		_ = amqp.Close()
		return fmt.Errorf("http-listen: %w", err)
	}
	b.amqpAddr, b.httpAddr = amqp.Addr(), http.Addr()
	b.listeners = []listener{{amqp, protocolAMQP}, {netutil.LimitListener(http, planFiles(cfg).http), protocolHTTP}}
	return nil
}

func (b *Broker) listenersFor(protocols ...protocol) (found []net.Listener) {
	for _, l := range b.listeners {
		if slices.Contains(protocols, l.protocol) {
			found = append(found, l.Listener)
		}
	}
	return found
}
