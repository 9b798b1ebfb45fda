package overload

import (
	"bytes"
	"encoding/binary"
	"math/rand/v2"
	"net"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/test/internal/testkit"
)

// patience is how long a test waits for something that is due.
const patience = time.Minute

const (
	kib = 1 << 10
	mib = 1 << 20
)

var streamType = amqp.Table{"x-queue-type": "stream"}

var must = testkit.NoError

func await[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	return testkit.Next(t, patience, what, from)
}

var eventually = testkit.Polling(10*time.Millisecond, patience)

// inBackground reports on a channel how work ended.
func inBackground(work func() error) <-chan error {
	done := make(chan error, 1)
	go func() { done <- work() }()
	return done
}

// noise does not compress.
var noise = sync.OnceValue(func() []byte {
	data := make([]byte, 129*mib)
	_, _ = rand.NewChaCha8([32]byte{}).Read(data)
	return data
})

// body returns message n, of at least 8 bytes. It starts with n.
func body(n, size int) []byte {
	return append(binary.BigEndian.AppendUint64(make([]byte, 0, size), uint64(n)), filling(n, size)...)
}

func filling(n, size int) []byte { return noise()[n*65521%(len(noise())-size):][:size-8] }

func numberOf(t *testing.T, d amqp.Delivery, size int) int {
	t.Helper()
	if len(d.Body) != size {
		t.Fatalf("got a body of %d bytes, want %d", len(d.Body), size)
	}
	n := int(binary.BigEndian.Uint64(d.Body))
	if !bytes.Equal(d.Body[8:], filling(n, size)) {
		t.Fatalf("message %d has changed", n)
	}
	return n
}

// socket can stop reading.
type socket struct {
	net.Conn
	frozen atomic.Bool
	ended  <-chan struct{}
}

func (s *socket) Read(into []byte) (int, error) {
	n, err := s.Conn.Read(into)
	if s.frozen.Load() {
		<-s.ended
		return 0, net.ErrClosed
	}
	return n, err
}

// client's channel is number 1.
type client struct {
	*amqp.Channel
	t    *testing.T
	conn *amqp.Connection
	sock *socket
}

func dial(t *testing.T, url string) (c *client, err error) {
	c = &client{t: t, sock: &socket{ended: t.Context().Done()}}
	c.conn, err = amqp.DialConfig(url, amqp.Config{Heartbeat: time.Hour, Dial: func(network, address string) (_ net.Conn, err error) {
		c.sock.Conn, err = amqp.DefaultDial(patience)(network, address)
		return c.sock, err
	}})
	if err == nil {
		c.Channel, err = c.conn.Channel()
	}
	if err != nil && c.sock.Conn != nil {
		_ = c.sock.Close()
	}
	return c, err
}

func connect(t *testing.T, url string) *client {
	t.Helper()
	c, err := dial(t, url)
	must(t, err)
	t.Cleanup(func() { _ = c.sock.Close() })
	return c
}

func (c *client) declare(queue string, arguments amqp.Table) {
	c.t.Helper()
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	must(c.t, err)
}

func (c *client) inspect(queue string) amqp.Queue {
	c.t.Helper()
	status, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	must(c.t, err)
	return status
}

func persistent(n, size int) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body(n, size)}
}

// send publishes the messages [first, end).
func (c *client) send(exchange, key string, first, end, size int) (err error) {
	for n := first; n < end && err == nil; n++ {
		err = c.Publish(exchange, key, false, false, persistent(n, size))
	}
	return err
}

// fill returns once the messages are in the queue.
func (c *client) fill(queue string, first, end, size int) {
	c.t.Helper()
	must(c.t, c.send("", queue, first, end, size))
	c.inspect(queue)
}

func (c *client) consume(queue string, prefetch int, arguments amqp.Table) <-chan amqp.Delivery {
	c.t.Helper()
	must(c.t, c.Qos(prefetch, 0, false))
	deliveries, err := c.Consume(queue, "", false, false, false, false, arguments)
	must(c.t, err)
	return deliveries
}

// consumeWithoutReading asks for as much as it can, and never reads it.
func (c *client) consumeWithoutReading(queue string, arguments amqp.Table) {
	c.t.Helper()
	must(c.t, c.Qos(65535, 0, false))
	c.sock.frozen.Store(true)
	_, err := c.Consume(queue, "", false, false, false, true, arguments)
	must(c.t, err)
}

// want receives and acknowledges the messages [first, end).
func (c *client) want(deliveries <-chan amqp.Delivery, first, end, size int) {
	c.t.Helper()
	for n := first; n < end; n++ {
		d := await(c.t, "a delivery", deliveries)
		if got := numberOf(c.t, d, size); got != n {
			c.t.Fatalf("got message %d, want %d", got, n)
		}
		must(c.t, d.Ack(false))
	}
}

// wantServed sends messages through a queue of its own, in a transaction and outside.
func wantServed(t *testing.T, url string) {
	t.Helper()
	c := connect(t, url)
	c.declare("bystander", nil)
	deliveries := c.consume("bystander", 0, nil)
	for _, size := range []int{100, mib} {
		c.fill("bystander", 0, 3, size)
		c.want(deliveries, 0, 3, size)
	}
	must(t, c.Tx())
	c.fill("bystander", 0, 3, 100)
	must(t, c.TxCommit())
	c.want(deliveries, 0, 3, 100)
	must(t, c.TxCommit())
	must(t, c.conn.Close())
}
