package damage

import (
	"bytes"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"math/rand/v2"
	"net/http"
	"strconv"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

// patience is how long a test waits for something that should happen at once.
const patience = time.Minute

var must = testkit.NoError

func start(disk vfs.FS, dir string) (*broker.Broker, error) {
	cfg := config.Ephemeral()
	cfg.DataDir = dir
	return broker.Start(cfg, broker.WithFS(disk))
}

// run has a broker do some work, and stops it.
func run(t *testing.T, disk vfs.FS, dir string, work func(*broker.Broker, *client)) {
	t.Helper()
	b, err := start(disk, dir)
	must(t, err)
	defer func() { must(t, b.Close()) }()
	c := connect(t, b)
	defer c.close()
	work(b, c)
}

func idle(*broker.Broker, *client) {}

// health returns "" for a healthy broker.
func health(t *testing.T, b *broker.Broker) string {
	t.Helper()
	reply, err := http.Get("http://" + b.HTTPAddr().String() + "/healthz")
	must(t, err)
	var report struct{ Reason string }
	must(t, errors.Join(json.NewDecoder(reply.Body).Decode(&report), reply.Body.Close()))
	if (reply.StatusCode == http.StatusOK) != (report.Reason == "") {
		t.Fatalf("the health check answers %d with the reason %q", reply.StatusCode, report.Reason)
	}
	return report.Reason
}

// check returns the findings, a line each.
func check(t *testing.T, disk vfs.FS, dir, salvageDir string) (findings string, summary store.Summary) {
	t.Helper()
	summary, err := broker.Check(store.ExamineOptions{
		Dir: dir, FS: disk, SalvageDir: salvageDir, Found: func(finding string) { findings += finding + "\n" },
	})
	if err != nil {
		t.Fatalf("the check fails with %v, after finding:\n%s", err, findings)
	}
	return findings, summary
}

// bodyOf is mostly small noise, so that chunks go to blob files. Some are large
// enough to be stored apart.
func bodyOf(number int) []byte {
	random := rand.NewChaCha8([32]byte{byte(number), byte(number >> 8)})
	body := make([]byte, 20+number*37%900)
	_, _ = io.ReadFull(random, body)
	if number%41 == 0 {
		return append(body, make([]byte, 65<<10)...)
	}
	return body
}

func numbered(number int) amqp.Publishing {
	id := strconv.Itoa(number)
	return amqp.Publishing{
		DeliveryMode: amqp.Persistent, MessageId: id, Body: bodyOf(number),
		Headers: amqp.Table{"x-deduplication-header": id},
	}
}

type client struct {
	*amqp.Channel
	t     *testing.T
	conn  *amqp.Connection
	ended chan *amqp.Error
}

func connect(t *testing.T, b *broker.Broker) *client {
	t.Helper()
	conn, err := amqp.Dial(b.URL())
	must(t, err)
	ch, err := conn.Channel()
	must(t, err)
	must(t, ch.Confirm(false))
	return &client{ch, t, conn, ch.NotifyClose(make(chan *amqp.Error, 1))}
}

func (c *client) close() { _ = c.conn.Close() }

func (c *client) confirmed(exchange, key string, message amqp.Publishing) error {
	confirmation, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
	if err == nil && !confirmation.Wait() {
		err = fmt.Errorf("message %s was not confirmed", message.MessageId)
	}
	return err
}

func (c *client) declare(queue string, arguments amqp.Table) {
	c.t.Helper()
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	must(c.t, err)
}

// delivery is a message whose body is the right one for its number.
type delivery struct {
	amqp.Delivery
	number          int
	offset, skipped int64
}

// consume visits deliveries for as long as visit asks for more, or returns why
// the broker would not go on.
func (c *client) consume(queue, tag string, arguments amqp.Table, visit func(delivery) (more bool)) error {
	c.t.Helper()
	must(c.t, c.Qos(5000, 0, false))
	deliveries, err := c.Consume(queue, tag, false, false, false, false, arguments)
	if err != nil {
		return err
	}
	for {
		select {
		case next, open := <-deliveries:
			if !open {
				return <-c.ended
			}
			d := delivery{Delivery: next}
			d.offset, _ = d.Headers["x-stream-offset"].(int64)
			d.skipped, _ = d.Headers["x-stream-skipped"].(int64)
			if d.number, err = strconv.Atoi(d.MessageId); err != nil || !bytes.Equal(d.Body, bodyOf(d.number)) {
				c.t.Fatalf("%s delivers a wrong body as message %q", queue, d.MessageId)
			}
			if !visit(d) {
				return nil
			}
		case <-time.After(patience):
			c.t.Fatalf("%s delivers nothing more, and gives no error", queue)
		}
	}
}
