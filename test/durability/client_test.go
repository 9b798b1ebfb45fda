package durability

import (
	"flag"
	"math/rand/v2"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	seed    = flag.Uint64("seed", 1, "seed for the moments and the extent of crashes")
	crashes = flag.Int("crashes", 6, "how many times each crash test stops the broker")
)

// patience is how long a test waits for something that should happen at once.
const patience = time.Minute

var streamType = amqp.Table{"x-queue-type": "stream"}

func newRandom(t *testing.T) *rand.Rand {
	t.Logf("-seed=%d", *seed)
	return rand.New(rand.NewPCG(*seed, 0))
}

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

type client struct {
	*amqp.Channel
	t    *testing.T
	conn *amqp.Connection
}

func connect(t *testing.T, url string) *client {
	t.Helper()
	conn, err := amqp.Dial(url)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	must(t, ch.Confirm(false))
	return &client{Channel: ch, t: t, conn: conn}
}

func (c *client) close() { must(c.t, c.conn.Close()) }

// declare makes a durable queue, bound to exchange unless that is empty.
func (c *client) declare(queue, exchange, key string, arguments amqp.Table) {
	c.t.Helper()
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	must(c.t, err)
	if exchange != "" {
		must(c.t, c.QueueBind(queue, key, exchange, false, nil))
	}
}

func (c *client) publish(exchange, key string, mode uint8, body string) {
	c.t.Helper()
	confirmation, err := c.PublishWithDeferredConfirm(exchange, key, false, false, amqp.Publishing{DeliveryMode: mode, Body: []byte(body)})
	if must(c.t, err); !confirmation.Wait() {
		c.t.Fatalf("%q was not confirmed", body)
	}
}

func (c *client) count(queue string) int {
	c.t.Helper()
	status, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	must(c.t, err)
	return status.Messages
}

func (c *client) next(deliveries <-chan amqp.Delivery) amqp.Delivery {
	c.t.Helper()
	select {
	case d, open := <-deliveries:
		if !open {
			c.t.Fatal("the consumer ended")
		}
		return d
	case <-time.After(patience):
		c.t.Fatal("no delivery")
		panic("unreachable")
	}
}

// look returns all that a queue or a stream holds, and leaves it there.
func (c *client) look(queue string, isStream bool) []amqp.Delivery {
	c.t.Helper()
	all := make([]amqp.Delivery, c.count(queue))
	ch, err := c.conn.Channel()
	must(c.t, err)
	var arguments amqp.Table
	if isStream {
		arguments = amqp.Table{"x-stream-offset": "first"}
		must(c.t, ch.Qos(1000, 0, false))
	}
	deliveries, err := ch.Consume(queue, "", false, false, false, false, arguments)
	must(c.t, err)
	for i := range all {
		if all[i] = c.next(deliveries); isStream {
			must(c.t, all[i].Ack(false))
		}
	}
	must(c.t, ch.Close())
	return all
}
