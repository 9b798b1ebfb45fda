package tls_test

import (
	"crypto/ecdsa"
	"crypto/elliptic"
	"crypto/rand"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"encoding/pem"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 10 * time.Second

var (
	must       = testkit.NoError
	eventually = testkit.Polling(10*time.Millisecond, patience)
)

// holder has a certificate, with which it may also sign others.
type holder struct {
	tls.Certificate
	certPEM, keyPEM string
}

// issue makes a self-signed certificate if signer is nil.
func issue(t *testing.T, signer *holder, name string, lifetime time.Duration) *holder {
	t.Helper()
	key, err := ecdsa.GenerateKey(elliptic.P256(), rand.Reader)
	must(t, err)
	template := &x509.Certificate{
		Subject: pkix.Name{CommonName: name, Organization: []string{"Example"}}, IPAddresses: []net.IP{net.IPv4(127, 0, 0, 1)},
		NotBefore: time.Now().Add(-2 * time.Hour), NotAfter: time.Now().Add(lifetime), IsCA: signer == nil, BasicConstraintsValid: true,
	}
	if signer == nil {
		signer = &holder{Leaf: template, PrivateKey: key}
	}
	der, err := x509.CreateCertificate(rand.Reader, template, signer.Leaf, key.Public(), signer.PrivateKey)
	must(t, err)
	keyDER, err := x509.MarshalPKCS8PrivateKey(key)
	must(t, err)
	h := &holder{
		certPEM: string(pem.EncodeToMemory(&pem.Block{Type: "CERTIFICATE", Bytes: der})),
		keyPEM:  string(pem.EncodeToMemory(&pem.Block{Type: "PRIVATE KEY", Bytes: keyDER})),
	}
	h.Certificate, err = tls.X509KeyPair([]byte(h.certPEM), []byte(h.keyPEM))
	must(t, err)
	return h
}

// world is an authority, and a broker that speaks only TLS with a certificate from it named "first".
type world struct {
	t         *testing.T
	authority *holder
	cfg       config.Config
	broker    *broker.Broker
	log       *observer.ObservedLogs
}

const users = `{"users": [{"name": "CN=till,O=Example", "password_hash": "", "tags": []}],
 "vhosts": [{"name": "/"}],
 "permissions": [{"user": "CN=till,O=Example", "vhost": "/", "configure": ".*", "write": ".*", "read": ".*"}]}`

func newWorld(t *testing.T) *world {
	t.Helper()
	t.Parallel()
	w, dir := &world{t: t, authority: issue(t, nil, "authority", time.Hour), cfg: config.Ephemeral()}, t.TempDir()
	c := &w.cfg
	c.AMQPListen, c.HTTPListen, c.AMQPSListen, c.HTTPSListen = config.Off, config.Off, "127.0.0.1:0", "127.0.0.1:0"
	c.TLSCert, c.TLSKey, c.TLSClientCA = filepath.Join(dir, "cert.pem"), filepath.Join(dir, "key.pem"), filepath.Join(dir, "ca.pem")
	c.AdminUser, c.AdminPassword, c.LoadDefinitions = "ops", "p@ss/word", filepath.Join(dir, "definitions.json")
	w.install(issue(t, w.authority, "first", time.Hour))
	w.write(c.TLSClientCA, w.authority.certPEM)
	w.write(c.LoadDefinitions, users)
	return w
}

func (w *world) write(path, content string) {
	w.t.Helper()
	must(w.t, os.WriteFile(path, []byte(content), 0o600))
}

func (w *world) install(h *holder) {
	w.t.Helper()
	w.write(w.cfg.TLSCert, h.certPEM)
	w.write(w.cfg.TLSKey, h.keyPEM)
}

func (w *world) start() *world {
	w.t.Helper()
	core, log := observer.New(zap.InfoLevel)
	b, err := broker.Start(w.cfg, broker.WithLogger(zap.New(core)))
	must(w.t, err)
	w.t.Cleanup(func() { must(w.t, b.Close()) })
	w.broker, w.log = b, log
	return w
}

// client shows its certificate, which may be nil, whichever authorities the broker asks for.
func (w *world) client(h *holder) *tls.Config {
	c := &tls.Config{RootCAs: x509.NewCertPool(), ServerName: "127.0.0.1"}
	if c.RootCAs.AddCert(w.authority.Leaf); h != nil {
		c.GetClientCertificate = func(*tls.CertificateRequestInfo) (*tls.Certificate, error) { return &h.Certificate, nil }
	}
	return c
}

// dial logs in as the first administrator, unless it is given another way.
func (w *world) dial(client *tls.Config, login ...amqp.Authentication) (*amqp.Connection, error) {
	conn, err := amqp.DialConfig(w.broker.URL(), amqp.Config{TLSClientConfig: client, SASL: login})
	if err == nil {
		w.t.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

// shown returns the name in the certificate that a listener shows now.
func (w *world) shown(listener net.Addr) string {
	w.t.Helper()
	socket, err := tls.Dial("tcp", listener.String(), w.client(nil))
	must(w.t, err)
	defer func() { _ = socket.Close() }()
	return socket.ConnectionState().PeerCertificates[0].Subject.CommonName
}

func (w *world) awaitLog(text string) {
	w.t.Helper()
	eventually(w.t, "the log says "+text, func() bool { return strings.Contains(fmt.Sprint(w.log.All()), text) })
}

func errorOf[T any](_ T, err error) error { return err }

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}
