package apiclient

import (
	"context"
	"errors"
	"fmt"
	"net"
	"net/http"
	"net/netip"
	"net/url"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

// Listener is one of a broker's listening sockets.
type Listener struct {
	Node     string `json:"node"`
	Protocol string `json:"protocol"`
	Address  string `json:"ip_address"`
	Port     int    `json:"port"`
}

// DialAMQP connects to a vhost as the client's user. The broker lists the
// connection under name. Once it is open, ctx no longer matters.
func (c *Client) DialAMQP(ctx context.Context, vhost, name string) (*amqp.Connection, error) {
	return c.dialAMQP(ctx, vhost, name, func(socket net.Conn) net.Conn { return socket })
}

// DialAMQPForBulk is [Client.DialAMQP] for publishing many messages. What is
// written may wait a millisecond, to share a system call with what follows.
func (c *Client) DialAMQPForBulk(ctx context.Context, vhost, name string) (*amqp.Connection, error) {
	return c.dialAMQP(ctx, vhost, name, newBatchingConn)
}

func (c *Client) dialAMQP(ctx context.Context, vhost, name string, wrap func(net.Conn) net.Conn) (*amqp.Connection, error) {
	address, err := c.amqpURL(ctx)
	if err != nil {
		return nil, err
	}
	var login amqp.Authentication = &amqp.PlainAuth{Username: c.options.User, Password: c.options.Password}
	if c.options.External {
		login = &amqp.ExternalAuth{}
	}
	properties := amqp.NewConnectionProperties()
	properties.SetClientConnectionName(name)
	release := func() bool { return false }
	conn, err := amqp.DialConfig(address.String(), amqp.Config{
		SASL: []amqp.Authentication{login}, Vhost: vhost, Properties: properties,
		TLSClientConfig: c.options.TLS.Clone(), // the library writes to it
		Dial: func(network, hostPort string) (net.Conn, error) {
			socket, err := (&net.Dialer{Timeout: connectTimeout}).DialContext(ctx, network, hostPort)
			if err != nil {
				return nil, err
			}
			release = context.AfterFunc(ctx, func() { _ = socket.Close() })
			return wrap(socket), socket.SetDeadline(time.Now().Add(connectTimeout)) // until the handshake is over
		},
	})
	release()
	switch {
	case err == nil:
		return conn, nil
	case ctx.Err() == nil && errors.Is(err, amqp.ErrCredentials):
		return nil, fmt.Errorf("%s refused the login: wrong name, password or certificate", address)
	case ctx.Err() == nil && errors.Is(err, amqp.ErrVhost):
		return nil, fmt.Errorf("%s refused vhost %q: it does not exist, or the user may not enter it", address, vhost)
	case ctx.Err() == nil && HasReplyCode(err, wire.NotAllowed):
		return nil, fmt.Errorf("%s refused vhost %q: %w", address, vhost, AMQPError(err))
	}
	return nil, unreachable(ctx, address.String(), AMQPError(err))
}

// AMQPError returns a broker's error as its reason alone, and any other as it is.
func AMQPError(err error) error {
	if refusal, ok := errors.AsType[*amqp.Error](err); ok && refusal != nil {
		return reasonOnly{refusal}
	}
	return err
}

// HasReplyCode reports whether the broker closed a channel or a connection with that code.
func HasReplyCode(err error, code wire.ReplyCode) bool {
	refusal, ok := errors.AsType[*amqp.Error](err)
	return ok && refusal != nil && refusal.Code == int(code)
}

type reasonOnly struct{ cause *amqp.Error }

func (e reasonOnly) Error() string { return e.cause.Reason }
func (e reasonOnly) Unwrap() error { return e.cause }

// amqpURL pairs the API's host with the port of an AMQP listener of the same node.
func (c *Client) amqpURL(ctx context.Context) (*url.URL, error) {
	if c.options.AMQPURL != nil {
		return c.options.AMQPURL, nil
	}
	overview, err := Get[overview](ctx, c, API("overview"))
	if refusal, ok := errors.AsType[*Error](err); ok && refusal.Status == http.StatusUnauthorized && !refusal.IsLoginFailure() {
		return nil, fmt.Errorf("%w; without a tag, name the AMQP listener, as in --amqp-url amqp://HOST:5672", err)
	}
	if err != nil {
		return nil, err
	}
	host := c.options.URL.Hostname()
	protocols := []string{"amqp", "amqp/ssl"}
	if c.options.URL.Scheme == "https" {
		// A password that was to be kept from the network must not cross it in the clear.
		if protocols = []string{"amqp/ssl"}; isLoopback(host) {
			protocols = append(protocols, "amqp")
		}
	}
	schemes := map[string]string{"amqp": "amqp", "amqp/ssl": "amqps"}
	for _, protocol := range protocols {
		for _, listener := range overview.Listeners {
			if listener.Protocol == protocol && listener.Node == overview.Node {
				return &url.URL{Scheme: schemes[protocol], Host: net.JoinHostPort(host, strconv.Itoa(listener.Port))}, nil
			}
		}
	}
	return nil, fmt.Errorf("%s shows user %q no %s listener: give its AMQP URL", c, c.options.User, protocols[0])
}

func isLoopback(host string) bool {
	address, err := netip.ParseAddr(host)
	return host == "localhost" || err == nil && address.IsLoopback()
}
