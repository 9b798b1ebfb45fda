package tls_test

import (
	"bytes"
	"crypto/rand"
	"crypto/tls"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

// trickle cuts what is written into pieces that have nothing to do with records.
type trickle struct{ net.Conn }

func (s trickle) Write(data []byte) (written int, err error) {
	for n := 0; written < len(data) && err == nil; written += n {
		n, err = s.Conn.Write(data[written:min(len(data), written+1+written%3001)])
	}
	return written, err
}

func TestMessagesOfEverySizePassUnchanged(t *testing.T) {
	w := newWorld(t).start()
	for _, version := range []uint16{tls.VersionTLS12, tls.VersionTLS13} {
		client := w.client(nil)
		client.MaxVersion = version
		conn, err := amqp.DialConfig(w.broker.URL(), amqp.Config{TLSClientConfig: client, Dial: func(network, address string) (net.Conn, error) {
			socket, err := net.Dial(network, address)
			return trickle{socket}, err
		}})
		must(t, err)
		ch, err := conn.Channel()
		must(t, err)
		q, err := ch.QueueDeclare("", false, true, true, false, nil)
		must(t, err)
		var bodies [][]byte
		for size := 0; size < 5<<20; size += 1 + size/2 {
			bodies = append(bodies, make([]byte, size))
			rand.Read(bodies[len(bodies)-1])
			must(t, ch.Publish("", q.Name, false, false, amqp.Publishing{Body: bodies[len(bodies)-1]}))
		}
		deliveries, err := ch.Consume(q.Name, "", true, false, false, false, nil)
		must(t, err)
		for _, body := range bodies {
			if !bytes.Equal(testkit.Next(t, patience, "a delivery", deliveries).Body, body) {
				t.Fatalf("the body of %d bytes has changed", len(body))
			}
		}
		must(t, conn.Close())
	}
	if complaints := w.log.FilterMessage("connection lost").All(); len(complaints) > 0 {
		t.Errorf("clean closes were logged as %v", complaints)
	}
}

func TestExternalLogin(t *testing.T) {
	w := newWorld(t).start()
	external := new(amqp.ExternalAuth)
	conn, err := w.dial(w.client(issue(t, w.authority, "till", time.Hour)), external)
	must(t, err)
	ch, err := conn.Channel()
	must(t, err)
	must(t, ch.Publish("", "q", false, false, amqp.Publishing{UserId: "CN=till,O=Example"}))
	must(t, ch.Close())

	wantError(t, errorOf(w.dial(w.client(nil), external)), "could not negotiate")
	wantError(t, errorOf(w.dial(w.client(issue(t, w.authority, "stranger", time.Hour)), external)), "403")
	w.awaitLog("the certificate names user 'CN=stranger,O=Example'")
	for cause, certificate := range map[string]*holder{
		"unknown authority": issue(t, nil, "till", time.Hour),
		"expired":           issue(t, w.authority, "till", -time.Hour),
	} {
		wantError(t, errorOf(w.dial(w.client(certificate), external)), "")
		w.awaitLog(cause)
	}
	// A user without a password has no empty one, and there is no guest.
	for _, login := range []amqp.PlainAuth{{Username: "CN=till,O=Example"}, {Username: "guest", Password: "guest"}} {
		wantError(t, errorOf(w.dial(w.client(nil), &login)), "403")
	}
}

func (w *world) getHealth(client *tls.Config) error {
	transport := &http.Transport{TLSClientConfig: client}
	defer transport.CloseIdleConnections()
	response, err := (&http.Client{Transport: transport}).Get("https://" + w.broker.HTTPSAddr().String() + "/healthz")
	if err == nil && response.StatusCode != http.StatusOK {
		w.t.Errorf("the health check says %s", response.Status)
	}
	if err != nil {
		return err
	}
	return response.Body.Close()
}

func TestWhatListenersDemand(t *testing.T) {
	w := newWorld(t)
	w.cfg.AMQPSRequireClientCert, w.cfg.HTTPSRequireClientCert, w.cfg.TLSMinVersion = true, true, config.TLS13
	w.start()
	till := issue(t, w.authority, "till", time.Hour)
	old := w.client(till)
	old.MaxVersion = tls.VersionTLS12
	for _, refused := range []*tls.Config{w.client(nil), old} {
		wantError(t, errorOf(w.dial(refused)), "")
		wantError(t, w.getHealth(refused), "")
	}
	must(t, errorOf(w.dial(w.client(till))))
	must(t, w.getHealth(w.client(till)))
}

func TestWrongPortIsExplained(t *testing.T) {
	w := newWorld(t)
	w.cfg.AMQPListen = "127.0.0.1:0"
	w.start()
	wantError(t, errorOf(amqp.Dial("amqp://"+w.broker.AMQPSAddr().String())), "")
	w.awaitLog("does not look like a TLS handshake")
	wantError(t, errorOf(amqp.DialTLS(strings.Replace(w.broker.URL(), "amqp", "amqps", 1), w.client(nil))), "")
	w.awaitLog("it seems to expect TLS")
}

func TestSilentClientsHoldUpNeitherOthersNorShutdown(t *testing.T) {
	w := newWorld(t).start()
	for range 300 {
		socket, err := net.Dial("tcp", w.broker.AMQPSAddr().String())
		must(t, err)
		t.Cleanup(func() { _ = socket.Close() })
	}
	conn, err := w.dial(w.client(nil))
	must(t, err)
	closed := conn.NotifyClose(make(chan *amqp.Error, 1))
	must(t, w.broker.Close())
	wantError(t, testkit.Next(t, patience, "the close", closed), "shutdown")
}
