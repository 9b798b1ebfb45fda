package certs

import (
	"crypto/tls"
	"crypto/x509"
	"encoding/pem"
	"errors"
	"fmt"
	"strings"
	"time"

	"go.uber.org/zap"
)

// identity is the broker's certificate with its key.
type identity struct {
	tls.Certificate
	chain []*x509.Certificate
}

// parseIdentity takes the certificates from the first text, and the key from the last.
func (s *Source) parseIdentity(texts []string) (*identity, error) {
	chain, err := parseCertificates(texts[0])
	if err != nil {
		return nil, err
	}
	key := texts[len(texts)-1]
	if strings.Contains(key, "ENCRYPTED PRIVATE KEY") || strings.Contains(key, "Proc-Type: 4,ENCRYPTED") {
		return nil, errors.New("the key has a passphrase; `openssl pkey` writes it without")
	}
	if !strings.Contains(key, "PRIVATE KEY-----") {
		return nil, errors.New("there is no private key; tls-key names its file")
	}
	pair, err := tls.X509KeyPair([]byte(texts[0]), []byte(key))
	if err != nil {
		return nil, err
	}
	if now, end := time.Now(), chain[0].NotAfter; now.After(end) {
		if old := s.identity.current.Load(); old != nil && now.Before(old.chain[0].NotAfter) {
			return nil, fmt.Errorf("the certificate expired on %s", end.Format(time.DateOnly))
		}
		s.logger.Warn("the certificate has expired, and clients will refuse it", zap.Time("expired", end))
	}
	return &identity{pair, chain}, nil
}

func parseAuthorities(texts []string) (*x509.CertPool, error) {
	authorities, err := parseCertificates(texts[0])
	pool := x509.NewCertPool()
	for _, authority := range authorities {
		pool.AddCert(authority)
	}
	return pool, err
}

// parseCertificates refuses a block that is cut short or garbled, which package pem passes over.
func parseCertificates(text string) (certificates []*x509.Certificate, err error) {
	unread := strings.Count(text, "-----BEGIN")
	for block, rest := pem.Decode([]byte(text)); block != nil; block, rest = pem.Decode(rest) {
		if unread--; block.Type != "CERTIFICATE" {
			continue
		}
		certificate, err := x509.ParseCertificate(block.Bytes)
		if err != nil {
			return nil, fmt.Errorf("certificate %d: %w", len(certificates)+1, err)
		}
		certificates = append(certificates, certificate)
	}
	if unread > 0 {
		return nil, errors.New("a PEM block is cut short or garbled")
	}
	if len(certificates) == 0 {
		return nil, errors.New("there is no -----BEGIN CERTIFICATE----- line")
	}
	return certificates, nil
}
