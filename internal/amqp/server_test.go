package amqp_test

import (
	"crypto/sha256"
	"encoding/base64"
	"errors"
	"net"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	client "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/catalog"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/store"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const (
	patience        = 10 * time.Second
	maxMessageBytes = 100_000
	password        = "open sesame"
)

// rig is a server with the vhost "shop", where "ann" and "bob" may do anything.
type rig struct {
	*testing.T
	*amqp.Server
	catalog *catalog.Catalog
	address string
	log     *observer.ObservedLogs
}

func newRig(t *testing.T) *rig {
	t.Helper()
	return newRigOn(t, store.Options{Dir: "data", FS: store.MemoryFS()})
}

func newRigOn(t *testing.T, disk store.Options) *rig {
	t.Helper()
	t.Parallel()
	core, log := observer.New(zap.DebugLevel)
	r := &rig{T: t, log: log}
	disk.TransientBytes, disk.Logger = 1<<30, zap.NewNop()
	s, err := store.Load(disk)
	r.must(err)
	r.catalog, err = catalog.Open(s, catalog.Options{TopologyBytes: 1 << 30})
	r.must(err)
	listener, err := net.Listen("tcp", "127.0.0.1:0")
	r.must(err)
	r.Server = amqp.NewServer(amqp.Options{
		Catalog: r.catalog, MaxMessageBytes: maxMessageBytes, MemoryBytes: 1 << 30, MaxConnections: func() int { return 100 }, Logger: zap.New(core),
	})
	r.catalog.OnAccessChange(r.Reauthorize)
	r.Serve(listener, nil)
	r.address = listener.Addr().String()
	t.Cleanup(func() {
		r.must(r.Close())
		r.catalog.Close()
		r.must(s.Close())
	})

	r.must(errorOf(r.catalog.PutVHost("shop", nil, "")))
	// RabbitMQ's hash is quicker to check than the broker's own.
	const salt = "salt"
	sum := sha256.Sum256([]byte(salt + password))
	for _, name := range []string{"ann", "bob"} {
		r.must(errorOf(r.catalog.PutUser(definitions.User{
			Name: name, HashingAlgorithm: "rabbit_password_hashing_sha256", PasswordHash: base64.StdEncoding.EncodeToString(append([]byte(salt), sum[:]...)),
		})))
		r.permit(name, ".*", ".*")
	}
	return r
}

func (r *rig) must(err error) {
	r.Helper()
	if err != nil {
		r.Fatal(err)
	}
}

func errorOf[T any](_ T, err error) error { return err }

func (r *rig) permit(user, write, read string) {
	r.Helper()
	r.must(errorOf(r.catalog.PutPermission(definitions.Permission{User: user, VHost: "shop", Configure: ".*", Write: write, Read: read})))
}

func (r *rig) dial(user string, config client.Config) (*client.Connection, error) {
	if config.Vhost == "" {
		config.Vhost = "shop"
	}
	if config.SASL == nil {
		config.SASL = []client.Authentication{&client.PlainAuth{Username: user, Password: password}}
	}
	conn, err := client.DialConfig("amqp://"+r.address, config)
	if err == nil {
		r.Cleanup(func() { _ = conn.Close() })
	}
	return conn, err
}

func (r *rig) connect(user string) (*client.Connection, *client.Channel) {
	r.Helper()
	conn, err := r.dial(user, client.Config{})
	r.must(err)
	ch, err := conn.Channel()
	r.must(err)
	return conn, ch
}

// declare returns how many messages are ready. It is also a round trip.
func (r *rig) declare(ch *client.Channel, queue string, arguments client.Table) int {
	r.Helper()
	q, err := ch.QueueDeclare(queue, true, false, false, false, arguments)
	r.must(err)
	return q.Messages
}

func (r *rig) publish(ch *client.Channel, queue string, mandatory bool, count int) {
	r.Helper()
	for range count {
		r.must(ch.Publish("", queue, mandatory, false, client.Publishing{Body: []byte("hello")}))
	}
}

func (r *rig) consume(ch *client.Channel, queue string) <-chan client.Delivery {
	r.Helper()
	deliveries, err := ch.Consume(queue, queue+"-reader", false, false, false, false, nil)
	r.must(err)
	return deliveries
}

func next[T any](r *rig, from <-chan T) T {
	r.Helper()
	select {
	case value := <-from:
		return value
	case <-time.After(patience):
		r.Fatal("nothing came")
		panic("unreachable")
	}
}

func (r *rig) eventually(what string, holds func() bool) {
	r.Helper()
	poll := time.NewTicker(time.Millisecond)
	defer poll.Stop()
	for deadline := time.Now().Add(patience); !holds(); <-poll.C {
		if time.Now().After(deadline) {
			r.Fatalf("timed out waiting until %s", what)
		}
	}
}

func wantEqual[T any](r *rig, got, want T, options ...cmp.Option) {
	r.Helper()
	if diff := cmp.Diff(want, got, options...); diff != "" {
		r.Fatalf("-want +got:\n%s", diff)
	}
}

func (r *rig) wantRefusal(err error, code int, text string) {
	r.Helper()
	if refusal, ok := errors.AsType[*client.Error](err); !ok || refusal == nil || refusal.Code != code || !strings.Contains(refusal.Reason, text) {
		r.Fatalf("got %v, want %d with %q", err, code, text)
	}
}

func closing(conn *client.Connection) <-chan *client.Error {
	return conn.NotifyClose(make(chan *client.Error, 1))
}
