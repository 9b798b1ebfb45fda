package bench

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net"
	"net/url"
	"os"
	"strconv"
	"strings"

	amqp "github.com/rabbitmq/amqp091-go"
)

// The parser's own errors quote the URL, password included.
var errBadAddress = errors.New("expected amqp[s]://USER:PASSWORD@HOST:PORT/VHOST, with reserved characters percent-encoded")

// Address is where a broker listens and how to log in to it.
type Address struct {
	uri amqp.URI
	tls *tls.Config // nil for amqp://
}

// ParseAddress parses an amqp:// or amqps:// URL. The latter may carry the
// parameters cacertfile, certfile, keyfile and server_name_indication.
func ParseAddress(text string) (*Address, error) {
	uri, err := amqp.ParseURI(text)
	if err != nil || splitsInsidePassword(text) {
		return nil, errBadAddress
	}
	for _, mechanism := range uri.AuthMechanism {
		if !strings.EqualFold(mechanism, "plain") {
			return nil, fmt.Errorf("auth_mechanism %q is not supported, only plain", mechanism)
		}
	}
	address := &Address{uri: uri}
	if uri.Scheme == "amqps" {
		if address.tls, err = loadTLS(uri); err != nil {
			return nil, err
		}
	}
	return address, nil
}

// splitsInsidePassword spots a URL whose password would pass for a port and a
// vhost, and be printed as such.
func splitsInsidePassword(text string) bool {
	_, rest, hasAuthority := strings.Cut(text, "://")
	end := strings.IndexAny(rest, "/?#")
	return !hasAuthority || end >= 0 && strings.Contains(rest[end:], "@")
}

func loadTLS(uri amqp.URI) (*tls.Config, error) {
	config := &tls.Config{ServerName: uri.ServerName, MinVersion: tls.VersionTLS12}
	if uri.CACertFile != "" {
		authorities, err := os.ReadFile(uri.CACertFile)
		if err != nil {
			return nil, fmt.Errorf("read cacertfile: %w", err)
		}
		config.RootCAs = x509.NewCertPool()
		if !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("cacertfile %s holds no certificate", uri.CACertFile)
		}
	}
	if uri.CertFile != "" || uri.KeyFile != "" {
		certificate, err := tls.LoadX509KeyPair(uri.CertFile, uri.KeyFile)
		if err != nil {
			return nil, fmt.Errorf("load certfile and keyfile: %w", err)
		}
		config.Certificates = []tls.Certificate{certificate}
	}
	return config, nil
}

// String returns the address without its login.
func (a *Address) String() string {
	text := a.uri.Scheme + "://" + a.hostPort()
	if a.uri.Vhost != "/" {
		text += "/" + url.PathEscape(a.uri.Vhost)
	}
	return text
}

func (a *Address) hostPort() string {
	return net.JoinHostPort(a.uri.Host, strconv.Itoa(a.uri.Port))
}

func (a *Address) dial(ctx context.Context) (net.Conn, error) {
	if a.tls != nil {
		return (&tls.Dialer{Config: a.tls}).DialContext(ctx, "tcp", a.hostPort())
	}
	return new(net.Dialer).DialContext(ctx, "tcp", a.hostPort())
}
