package test

import (
	"errors"
	"maps"
	"net"
	"strconv"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// client is one amqp091-go channel, with shorthands that fail the test on error.
type client struct {
	*amqp.Channel

	t          *testing.T
	conn       *amqp.Connection
	sock       net.Conn
	closed     chan *amqp.Error
	returns    chan amqp.Return
	confirming bool
}

func dial(t *testing.T) net.Conn {
	t.Helper()
	dialer := net.Dialer{Timeout: patience}
	sock, err := dialer.DialContext(t.Context(), "tcp", net.JoinHostPort(server.uri.Host, strconv.Itoa(server.uri.Port)))
	must(t, err)
	// The library waits for a reply for ever; this turns a hang into a failure.
	watchdog := time.AfterFunc(3*patience, func() { _ = sock.Close() })
	t.Cleanup(func() {
		watchdog.Stop()
		_ = sock.Close()
	})
	return sock
}

// connect opens a connection, and a channel on it.
func connect(t *testing.T) *client {
	t.Helper()
	sock := dial(t)
	conn, err := amqp.DialConfig(server.url, amqp.Config{Dial: func(_, _ string) (net.Conn, error) { return sock, nil }})
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() }) // many tests end with it closed
	return (&client{t: t, conn: conn, sock: sock}).channel()
}

// channel opens another channel on the same connection.
func (c *client) channel() *client {
	c.t.Helper()
	ch, err := c.conn.Channel()
	must(c.t, err)
	return &client{
		Channel: ch, t: c.t, conn: c.conn, sock: c.sock,
		closed:  ch.NotifyClose(make(chan *amqp.Error, 1)),
		returns: ch.NotifyReturn(make(chan amqp.Return, 16)),
	}
}

// tryQueue declares a new durable queue.
func (c *client) tryQueue(args amqp.Table) (string, error) {
	name := queueName(c.t)
	return name, errorOf(c.QueueDeclare(name, true, false, false, false, args))
}

func (c *client) queueWith(args amqp.Table) string {
	c.t.Helper()
	name, err := c.tryQueue(args)
	must(c.t, err)
	return name
}

// queue declares a durable classic queue that holds the bodies.
func (c *client) queue(bodies ...string) string {
	c.t.Helper()
	name := c.queueWith(nil)
	c.fill(name, bodies...)
	return name
}

// stream declares a stream that holds the bodies.
func (c *client) stream(bodies ...string) string {
	c.t.Helper()
	name := c.queueWith(streamArgs(nil))
	c.fill(name, bodies...)
	return name
}

func streamArgs(extra amqp.Table) amqp.Table {
	return merged(amqp.Table{"x-queue-type": "stream"}, extra)
}

func merged(base, extra amqp.Table) amqp.Table {
	args := amqp.Table{}
	maps.Copy(args, base)
	maps.Copy(args, extra)
	return args
}

// tryExchange declares a new transient exchange.
func (c *client) tryExchange(kind string, args amqp.Table) (string, error) {
	name := exchangeName(c.t)
	return name, c.ExchangeDeclare(name, kind, false, false, false, false, args)
}

func (c *client) exchange(kind string, args amqp.Table) string {
	c.t.Helper()
	name, err := c.tryExchange(kind, args)
	must(c.t, err)
	return name
}

func (c *client) bind(queue, exchange, key string) {
	c.t.Helper()
	must(c.t, c.QueueBind(queue, key, exchange, false, nil))
}

// link binds the exchange destination to source.
func (c *client) link(source, destination, key string) {
	c.t.Helper()
	must(c.t, c.ExchangeBind(destination, key, source, false, nil))
}

// boundQueue declares a queue with one binding for each key.
func (c *client) boundQueue(exchange string, keys ...string) string {
	c.t.Helper()
	queue := c.queue()
	for _, key := range keys {
		c.bind(queue, exchange, key)
	}
	return queue
}

func text(body string) amqp.Publishing { return amqp.Publishing{Body: []byte(body)} }

func persistent(body string) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)}
}

// publish sends a message and waits for nothing.
func (c *client) publish(exchange, key string, message amqp.Publishing) {
	c.t.Helper()
	must(c.t, c.Publish(exchange, key, false, false, message))
}

// publishConfirmed sends mandatory messages and waits for all their confirms.
func (c *client) publishConfirmed(exchange, key string, messages ...amqp.Publishing) {
	c.t.Helper()
	var confirms []*amqp.DeferredConfirmation
	for _, message := range messages {
		if !c.confirming {
			must(c.t, c.Confirm(false))
			c.confirming = true
		}
		confirm, err := c.PublishWithDeferredConfirm(exchange, key, true, false, message)
		must(c.t, err)
		confirms = append(confirms, confirm)
	}
	for _, confirm := range confirms {
		if !confirm.Wait() {
			c.t.Fatalf("publish %d was not confirmed%s", confirm.DeliveryTag, c.whyClosed())
		}
	}
}

// fill puts persistent messages in a queue or stream.
func (c *client) fill(queue string, bodies ...string) {
	c.t.Helper()
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i] = persistent(body)
	}
	c.publishConfirmed("", queue, messages...)
}

// routes publishes a message and reports whether it went anywhere. It relies on
// a return arriving before the confirm.
func (c *client) routes(exchange, key string, message amqp.Publishing) bool {
	c.t.Helper()
	c.publishConfirmed(exchange, key, message)
	select {
	case <-c.returns:
		return false
	default:
		return true
	}
}

func (c *client) whyClosed() string {
	select {
	case reason := <-c.closed:
		if reason != nil {
			return ": " + reason.Error()
		}
	default:
	}
	return ""
}

// roundTrip shows that the channel survived everything sent so far.
func (c *client) roundTrip() {
	c.t.Helper()
	if err := c.findExchange("amq.direct"); err != nil {
		c.t.Fatalf("%v%s", err, c.whyClosed())
	}
}

func (c *client) findExchange(name string) error {
	return c.ExchangeDeclarePassive(name, "direct", false, false, false, false, nil)
}

func (c *client) findQueue(name string) (amqp.Queue, error) {
	return c.QueueDeclarePassive(name, false, false, false, false, nil)
}

func (c *client) inspect(queue string) amqp.Queue {
	c.t.Helper()
	state, err := c.findQueue(queue)
	must(c.t, err)
	return state
}

// hasQueue and hasExchange ask on a spare channel, since "no" closes it.
func (c *client) hasQueue(name string) bool {
	c.t.Helper()
	spare := c.channel()
	return spare.found(errorOf(spare.findQueue(name)))
}

func (c *client) hasExchange(name string) bool {
	c.t.Helper()
	spare := c.channel()
	return spare.found(spare.findExchange(name))
}

func (c *client) found(err error) bool {
	c.t.Helper()
	var refused *amqp.Error
	switch {
	case errors.As(err, &refused) && refused.Code == amqp.NotFound:
		return false
	case refused != nil && refused.Code == amqp.ResourceLocked:
		return true
	}
	must(c.t, err)
	must(c.t, c.Close())
	return true
}

func (c *client) wantReady(queue string, count int) {
	c.t.Helper()
	wantEqual(c.t, "ready messages", c.inspect(queue).Messages, count)
}

// awaitReady is wantReady for a count that another channel changes.
func (c *client) awaitReady(queue string, count int) {
	c.t.Helper()
	eventually(c.t, strconv.Itoa(count)+" messages are ready", func() bool { return c.inspect(queue).Messages == count })
}

// get takes a message that must be there, and leaves it unacknowledged.
func (c *client) get(queue string) amqp.Delivery {
	c.t.Helper()
	delivery, ok, err := c.Get(queue, false)
	must(c.t, err)
	if !ok {
		c.t.Fatalf("queue %s is empty", queue)
	}
	return delivery
}

func (c *client) drain(queue string) []amqp.Delivery {
	c.t.Helper()
	var deliveries []amqp.Delivery
	for {
		delivery, ok, err := c.Get(queue, true)
		must(c.t, err)
		if !ok {
			return deliveries
		}
		deliveries = append(deliveries, delivery)
	}
}

// wantDrained empties the queue and compares its labels.
func (c *client) wantDrained(queue string, want ...string) {
	c.t.Helper()
	wantEqual(c.t, "messages in the queue", labels(c.drain(queue)), want)
}

// label is a body, followed by "*" if it is marked as redelivered.
func label(body []byte, redelivered bool) string {
	if redelivered {
		return string(body) + "*"
	}
	return string(body)
}

func labels(deliveries []amqp.Delivery) []string {
	list := make([]string, len(deliveries))
	for i, delivery := range deliveries {
		list[i] = label(delivery.Body, delivery.Redelivered)
	}
	return list
}

// ack acknowledges the deliveries one by one.
func (c *client) ack(deliveries ...amqp.Delivery) (err error) {
	for _, delivery := range deliveries {
		err = errors.Join(err, c.Ack(delivery.DeliveryTag, false))
	}
	return err
}

func (c *client) prefetch(count int) {
	c.t.Helper()
	must(c.t, c.Qos(count, 0, false))
}

type consumer struct {
	client     *client
	tag        string
	deliveries <-chan amqp.Delivery
}

type consumeOptions struct {
	autoAck, exclusive bool
	args               amqp.Table
}

func (c *client) tryConsume(queue string, options consumeOptions) (*consumer, error) {
	tag := "ctag-" + uniqueName() // the prefix of a made-up tag, for which a stream keeps no position
	deliveries, err := c.Consume(queue, tag, options.autoAck, options.exclusive, false, false, options.args)
	return &consumer{client: c, tag: tag, deliveries: deliveries}, err
}

func (c *client) consumeWith(queue string, options consumeOptions) *consumer {
	c.t.Helper()
	started, err := c.tryConsume(queue, options)
	must(c.t, err)
	return started
}

func (c *client) consume(queue string) *consumer {
	c.t.Helper()
	return c.consumeWith(queue, consumeOptions{})
}

// read consumes a stream or queue with the given prefetch.
func (c *client) read(queue string, prefetch int, args amqp.Table) *consumer {
	c.t.Helper()
	c.prefetch(prefetch)
	return c.consumeWith(queue, consumeOptions{args: args})
}

// fieldValue is whatever an amqp.Table may hold.
type fieldValue = any

func from(offset fieldValue) amqp.Table { return amqp.Table{"x-stream-offset": offset} }

func (c *consumer) next() amqp.Delivery {
	c.client.t.Helper()
	return await(c.client.t, "a delivery", c.deliveries)
}

// want takes as many deliveries as there are labels, and compares them.
func (c *consumer) want(want ...string) []amqp.Delivery {
	c.client.t.Helper()
	deliveries := make([]amqp.Delivery, len(want))
	for i := range deliveries {
		deliveries[i] = c.next()
	}
	wantEqual(c.client.t, "deliveries", labels(deliveries), want)
	return deliveries
}

// work is want, but acks each delivery before it waits for the next.
func (c *consumer) work(want ...string) []amqp.Delivery {
	c.client.t.Helper()
	deliveries := make([]amqp.Delivery, len(want))
	for i := range deliveries {
		deliveries[i] = c.want(want[i])[0]
		must(c.client.t, deliveries[i].Ack(false))
	}
	return deliveries
}

// cancel ends the consumer and shows that nothing more had been sent to it.
func (c *consumer) cancel() {
	c.client.t.Helper()
	must(c.client.t, c.client.Cancel(c.tag, false))
	var extra []amqp.Delivery
	for delivery := range c.deliveries {
		extra = append(extra, delivery)
	}
	wantEqual(c.client.t, "further deliveries", labels(extra), nil)
}
