// Package certs keeps the broker's certificate and its clients' authorities up to
// date with their files, and makes TLS settings of them.
package certs

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"sync"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/config"
)

// The files are read, not watched: that sees through every way of replacing them,
// such as a swap of some symbolic link above them.
const pollInterval = time.Second

// Source is the certificates now in use. It is safe for concurrent use.
type Source struct {
	minVersion uint16
	logger     *zap.Logger
	handshakes *gate

	reloading   sync.Mutex
	identity    reloadable[identity]
	authorities reloadable[x509.CertPool] // has no files, and holds nil, without tls-client-ca
}

// Load reads the files that the settings name.
func Load(cfg config.Config, logger *zap.Logger) (*Source, error) {
	s := &Source{minVersion: tls.VersionTLS12, logger: logger, handshakes: newGate(maxHandshakes)}
	if cfg.TLSMinVersion == config.TLS13 {
		s.minVersion = tls.VersionTLS13
	}
	s.identity.files, s.identity.parse = []file{{"tls-cert", cfg.TLSCert}}, s.parseIdentity
	if cfg.TLSKey != "" {
		s.identity.files = append(s.identity.files, file{"tls-key", cfg.TLSKey})
	}
	if cfg.TLSClientCA != "" {
		s.authorities.files, s.authorities.parse = []file{{"tls-client-ca", cfg.TLSClientCA}}, parseAuthorities
	}
	_, identityErr := s.identity.load()
	_, authoritiesErr := s.authorities.load()
	if err := errors.Join(identityErr, authoritiesErr); err != nil {
		return nil, err
	}
	return s, nil
}

// Reload takes up the files that have changed. Where they are not sound it keeps
// what it had, and says why.
func (s *Source) Reload() error {
	s.reloading.Lock()
	defer s.reloading.Unlock()
	return errors.Join(s.identity.reload(s.logger), s.authorities.reload(s.logger))
}

// Watch reloads until ctx ends.
func (s *Source) Watch(ctx context.Context) {
	poll := time.NewTicker(pollInterval)
	defer poll.Stop()
	for {
		select {
		case <-ctx.Done():
			return
		case <-poll.C:
			_ = s.Reload() // it is logged
		}
	}
}

// Chain returns the broker's certificate, and then its intermediates.
func (s *Source) Chain() []*x509.Certificate { return s.identity.current.Load().chain }

// Config returns the settings for a listener, which follow each reload. Without
// authorities, no client is asked for a certificate.
func (s *Source) Config(clients tls.ClientAuthType) *tls.Config {
	return &tls.Config{GetConfigForClient: func(hello *tls.ClientHelloInfo) (*tls.Config, error) {
		if err := s.handshakes.enter(hello.Context(), hello.Conn); err != nil {
			return nil, err
		}
		current := &tls.Config{
			MinVersion:   s.minVersion,
			Certificates: []tls.Certificate{s.identity.current.Load().Certificate},
			// Small records help a browser start on a page, and only cost time here.
			DynamicRecordSizingDisabled: true,
		}
		if pool := s.authorities.current.Load(); pool != nil {
			current.ClientCAs, current.ClientAuth = pool, clients
		}
		return current, nil
	}}
}
