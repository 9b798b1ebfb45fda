package durability

import (
	"flag"
	"fmt"
	"math/rand/v2"
	"net"
	"slices"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/test/internal/testkit"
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

var must = testkit.NoError

type client struct {
	*amqp.Channel
	t    *testing.T
	conn *amqp.Connection
	sock net.Conn
}

// dial is for clients that expect the broker to go at any moment.
func dial(t *testing.T, url string) (c *client, err error) {
	c = &client{t: t}
	c.conn, err = amqp.DialConfig(url, amqp.Config{Dial: func(network, address string) (_ net.Conn, err error) {
		c.sock, err = amqp.DefaultDial(patience)(network, address)
		return c.sock, err
	}})
	if err != nil {
		return nil, err
	}
	t.Cleanup(func() { _ = c.conn.Close() })
	c.Channel, err = c.conn.Channel()
	return c, err
}

func connect(t *testing.T, url string) *client {
	t.Helper()
	c, err := dial(t, url)
	must(t, err)
	must(t, c.Confirm(false))
	return c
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
	must(c.t, c.confirmed(exchange, key, amqp.Publishing{DeliveryMode: mode, Body: []byte(body)}))
}

func (c *client) confirmed(exchange, key string, message amqp.Publishing) error {
	confirmation, err := c.PublishWithDeferredConfirm(exchange, key, false, false, message)
	if err == nil && !confirmation.Wait() {
		err = fmt.Errorf("%q was not confirmed", message.Body)
	}
	return err
}

// numbered is a persistent message whose body and deduplication key are n.
func numbered(n int) amqp.Publishing {
	body := strconv.Itoa(n)
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Headers: amqp.Table{"x-deduplication-header": body}, Body: []byte(body)}
}

func numberOf(d amqp.Delivery) int {
	n, err := strconv.Atoi(string(d.Body))
	if err != nil {
		return -1
	}
	return n
}

// fill publishes the numbers [first, end), and waits for the last confirm.
func (c *client) fill(queue string, first, end int) {
	c.t.Helper()
	for n := first; n < end-1; n++ {
		must(c.t, c.Publish("", queue, false, false, numbered(n)))
	}
	must(c.t, c.confirmed("", queue, numbered(end-1)))
}

func (c *client) consume(queue, tag string, prefetch int, arguments amqp.Table) (<-chan amqp.Delivery, error) {
	if err := c.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return c.Consume(queue, tag, false, false, false, false, arguments)
}

func (c *client) mustConsume(queue, tag string, prefetch int, arguments amqp.Table) <-chan amqp.Delivery {
	c.t.Helper()
	deliveries, err := c.consume(queue, tag, prefetch, arguments)
	must(c.t, err)
	return deliveries
}

func (c *client) count(queue string) int {
	c.t.Helper()
	status, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	must(c.t, err)
	return status.Messages
}

var eventually = testkit.Polling(2*time.Millisecond, patience)

func (c *client) awaitCount(queue string, want int) {
	c.t.Helper()
	eventually(c.t, fmt.Sprintf("%s holds %d", queue, want), func() bool { return c.count(queue) == want })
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

// getAll takes all that can be had, and leaves it unacknowledged.
func (c *client) getAll(queue string) (all []amqp.Delivery) {
	c.t.Helper()
	for {
		d, found, err := c.Get(queue, false)
		if must(c.t, err); !found {
			return all
		}
		all = append(all, d)
	}
}

func (c *client) get(queue string) amqp.Delivery {
	c.t.Helper()
	d, found, err := c.Get(queue, false)
	if must(c.t, err); !found {
		c.t.Fatalf("%s is empty", queue)
	}
	return d
}

func wantNumbers(t *testing.T, deliveries []amqp.Delivery, want ...int) {
	t.Helper()
	var got []int
	for _, d := range deliveries {
		got = append(got, numberOf(d))
	}
	if !slices.Equal(got, want) {
		t.Fatalf("got messages %v, want %v", got, want)
	}
}
