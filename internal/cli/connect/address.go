package connect

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"net/url"
	"os"
	"strings"
)

// The parser's own errors quote the URL, password included.
var (
	errBadHTTPURL = errors.New("want the HTTP listener, such as http://HOST:15672 or https://HOST:15671, with reserved characters of a login percent-encoded")
	errBadAMQPURL = errors.New("want amqp://HOST:PORT or amqps://HOST:PORT, without a login or a vhost")
)

// parseHTTPURL also takes HOST:PORT, and a path, behind which a proxy may have put the API.
func parseHTTPURL(text string) (*url.URL, error) {
	if text = strings.TrimSpace(text); !strings.Contains(text, "://") {
		text = "http://" + text
	}
	address, err := url.Parse(strings.TrimSuffix(strings.TrimRight(text, "/#"), "/api"))
	if err != nil || address.Scheme != "http" && address.Scheme != "https" || address.Hostname() == "" {
		return nil, errBadHTTPURL
	}
	// A password with one of /?# in it would pass for a port and a path, and be printed.
	if strings.Contains(address.Path, "@") || address.RawQuery != "" || address.ForceQuery || address.Fragment != "" {
		return nil, errBadHTTPURL
	}
	return address, nil
}

func parseAMQPURL(text string) (*url.URL, error) {
	text = strings.TrimSuffix(strings.TrimSpace(text), "/")
	address, err := url.Parse(text)
	if err != nil || address.Hostname() == "" || text != "amqp://"+address.Host && text != "amqps://"+address.Host {
		return nil, errBadAMQPURL
	}
	return address, nil
}

func (f *Flags) loadTLS() (*tls.Config, error) {
	config := &tls.Config{MinVersion: tls.VersionTLS12}
	if path, origin := f.get("ca-cert"); origin != "" {
		authorities, err := os.ReadFile(path)
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		if config.RootCAs = x509.NewCertPool(); !config.RootCAs.AppendCertsFromPEM(authorities) {
			return nil, fmt.Errorf("%s: %s holds no PEM certificate", origin, path)
		}
	}
	certificatePath, origin := f.get("client-cert")
	keyPath, keyOrigin := f.get("client-key")
	switch {
	case origin != "":
		certificate, err := tls.LoadX509KeyPair(certificatePath, cmp.Or(keyPath, certificatePath))
		if err != nil {
			return nil, fmt.Errorf("%s: %w", origin, err)
		}
		config.Certificates = []tls.Certificate{certificate}
	case keyOrigin != "":
		return nil, fmt.Errorf("%s needs --%sclient-cert", keyOrigin, f.prefix)
	}
	return config, nil
}
