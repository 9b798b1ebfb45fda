package amqp

import (
	"context"
	"crypto/x509"
	"errors"
	"fmt"
	"strings"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/certs"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	mechanismPlain    = "PLAIN"
	mechanismAMQPlain = "AMQPLAIN"
	mechanismExternal = "EXTERNAL"
)

// errLoginRefused is for a client that has not asked to be told, and takes a hang-up
// for a wrong password. Programs test for the error that their library makes of that.
var errLoginRefused = errors.New("login refused")

// clientCertificate returns nil unless the client has shown one that was verified.
func (c *connection) clientCertificate() *x509.Certificate {
	if socket, secure := c.socket.(*tlsSocket); secure {
		if chains := socket.ConnectionState().VerifiedChains; len(chains) > 0 {
			return chains[0][0]
		}
	}
	return nil
}

func (c *connection) mechanisms() string {
	offered := mechanismPlain + " " + mechanismAMQPlain
	if c.clientCertificate() != nil {
		offered += " " + mechanismExternal
	}
	return offered
}

// logIn tells a client that it refuses no more than RabbitMQ does. The log says why.
func (c *connection) logIn(ctx context.Context, startOk *wire.ConnectionStartOk) (err error) {
	mechanism := startOk.Mechanism
	switch certificate := c.clientCertificate(); {
	case mechanism == mechanismPlain, mechanism == mechanismAMQPlain:
		user, password := credentials(mechanism, startOk.Response)
		c.client.Account, err = c.checkPassword(ctx, user, password)
	case mechanism == mechanismExternal && certificate != nil:
		c.client.Account, err = c.checkCertificate(certificate)
	case mechanism == mechanismExternal:
		return wire.Errorf(wire.CommandInvalid, "invalid authentication mechanism '%s'", mechanism)
	default:
		return wire.Errorf(wire.CommandInvalid, "unknown authentication mechanism '%s'", mechanism)
	}
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		return errShutdown
	case errors.Is(err, auth.ErrBusy):
		// 403 would pass for a wrong password, which clients do not try again.
		return wire.Errorf(wire.ResourceError, "%v", err)
	}
	if c.server.census.refuseLogin(); !hasCapability(startOk, "authentication_failure_close") {
		return fmt.Errorf("%w: %w", errLoginRefused, err)
	}
	return fmt.Errorf("%w (%w)", wire.Errorf(wire.AccessRefused,
		"Login was refused using authentication mechanism %s. For details see the broker logfile.", mechanism), err)
}

func credentials(mechanism, response string) (user, password string) {
	if mechanism == mechanismPlain {
		if parts := strings.SplitN(response, "\x00", 3); len(parts) == 3 {
			user, password = parts[1], parts[2]
		}
	} else if raw := wire.RawTable(response); raw.Validate() == nil {
		fields := raw.Decode()
		user, _ = fields["LOGIN"].(string)
		password, _ = fields["PASSWORD"].(string)
	}
	return user, password
}

func (c *connection) checkPassword(ctx context.Context, user, password string) (*auth.Account, error) {
	from := c.facts.Peer.Addr()
	account, err := c.options.Catalog.Login(ctx, user, password, from, from.IsLoopback())
	// A name that is nobody's may be a password in the wrong place, so it is not logged.
	if errors.Is(err, auth.ErrBadLogin) {
		if _, unknown := c.options.Catalog.User(user); unknown == nil {
			err = fmt.Errorf("user '%s': %w", user, err)
		}
	}
	return account, err
}

func (c *connection) checkCertificate(certificate *x509.Certificate) (*auth.Account, error) {
	user := certs.LoginName(certificate, c.options.LoginName)
	if user == "" {
		return nil, fmt.Errorf("the certificate has no %s, which tls-login-name asks for", c.options.LoginName)
	}
	account, err := c.options.Catalog.LoginExternal(user, c.facts.Peer.Addr().IsLoopback())
	if err != nil {
		return nil, fmt.Errorf("the certificate names user '%s': %w", user, err)
	}
	return account, nil
}
