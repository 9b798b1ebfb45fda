package broker

import (
	"context"
	"crypto/x509"
	"sync"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/certs"
)

func (b *Broker) loadCertificates(cfg config.Config) (err error) {
	if cfg.TLSCert == "" {
		return nil
	}
	if b.certs, err = certs.Load(cfg, b.logger); err != nil {
		return err
	}
	ctx, stop := context.WithCancel(context.Background())
	var watching sync.WaitGroup
	watching.Go(func() { b.certs.Watch(ctx) })
	b.stops = append(b.stops, func() error {
		stop()
		watching.Wait()
		return nil
	})
	return nil
}

// ReloadCertificates reads tls-cert, tls-key and tls-client-ca now, as the broker
// does by itself each second. It keeps the old ones in place of any that are not
// sound, and returns why. Without TLS it does nothing.
func (b *Broker) ReloadCertificates() error {
	if b.certs == nil {
		return nil
	}
	return b.certs.Reload()
}

// certificateChain returns what TLS clients are shown now, or nil without TLS.
func (b *Broker) certificateChain() []*x509.Certificate {
	if b.certs == nil {
		return nil
	}
	return b.certs.Chain()
}
