package broker

import (
	"crypto/tls"
	"fmt"
	"net"
	"slices"
	"strconv"

	"go.uber.org/zap"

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
	net.Listener // plain TCP
	protocol     protocol
	scheme       string      // also how its setting and the log call it
	tls          *tls.Config // nil for none
}

// listen opens all of the listeners or none. Their servers close them.
func (b *Broker) listen(cfg config.Config) (err error) {
	// Over HTTPS a certificate logs nobody in, so a browser is not asked for one without need.
	amqpClients, httpClients := tls.VerifyClientCertIfGiven, tls.NoClientCert
	if cfg.AMQPSRequireClientCert {
		amqpClients = tls.RequireAndVerifyClientCert
	}
	if cfg.HTTPSRequireClientCert {
		httpClients = tls.RequireAndVerifyClientCert
	}
	open := func(address string, l listener) {
		if err != nil || address == config.Off {
			return
		}
		if l.Listener, err = net.Listen("tcp", address); err != nil {
			err = fmt.Errorf("%s-listen: %w", l.scheme, err)
			return
		}
		b.listeners = append(b.listeners, l)
	}
	open(cfg.AMQPListen, listener{protocol: protocolAMQP, scheme: "amqp"})
	open(cfg.HTTPListen, listener{protocol: protocolHTTP, scheme: "http"})
	if b.certs != nil {
		open(cfg.AMQPSListen, listener{protocol: protocolAMQPS, scheme: "amqps", tls: b.certs.Config(amqpClients)})
		open(cfg.HTTPSListen, listener{protocol: protocolHTTPS, scheme: "https", tls: b.certs.Config(httpClients)})
	}
	if err != nil {
		for _, l := range b.listeners {
			_ = l.Close() // nobody has used it
		}
	}
	return err
}

// listenersFor returns listeners that speak TLS where their protocol calls for it.
func (b *Broker) listenersFor(protocols ...protocol) (found []net.Listener) {
	for _, l := range b.listeners {
		switch {
		case !slices.Contains(protocols, l.protocol):
		case l.tls != nil:
			found = append(found, tls.NewListener(l.Listener, l.tls))
		default:
			found = append(found, l.Listener)
		}
	}
	return found
}

func (b *Broker) logListeners() (fields []zap.Field) {
	for _, l := range b.listeners {
		fields = append(fields, zap.Stringer(l.scheme, l.Addr()))
	}
	return fields
}

func (b *Broker) address(of protocol) net.Addr {
	for _, l := range b.listeners {
		if l.protocol == of {
			return l.Addr()
		}
	}
	return nil
}

// AMQPAddr returns the address that the AMQP listener is bound to, or nil if it is off.
func (b *Broker) AMQPAddr() net.Addr { return b.address(protocolAMQP) }

// AMQPSAddr is AMQPAddr for AMQP over TLS.
func (b *Broker) AMQPSAddr() net.Addr { return b.address(protocolAMQPS) }

// HTTPAddr returns the address that the HTTP listener is bound to, or nil if it is off.
func (b *Broker) HTTPAddr() net.Addr { return b.address(protocolHTTP) }

// HTTPSAddr is HTTPAddr for HTTP over TLS.
func (b *Broker) HTTPSAddr() net.Addr { return b.address(protocolHTTPS) }

func dialable(address net.Addr) string {
	if tcp, ok := address.(*net.TCPAddr); ok && tcp.IP.IsUnspecified() {
		return net.JoinHostPort("127.0.0.1", strconv.Itoa(tcp.Port))
	}
	return address.String()
}
