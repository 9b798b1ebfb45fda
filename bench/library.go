package bench

import (
	"context"
	"errors"
	"net"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

// libraryBatch bounds the deliveries of one receive, so that progress is
// reported even when the library never runs dry.
const libraryBatch = 256

// libraryConnection uses amqp091-go the way its documentation suggests.
type libraryConnection struct {
	conn       *amqp.Connection
	channel    *amqp.Channel
	closed     chan *amqp.Error
	publishing publishOptions
	confirms   chan amqp.Confirmation
	deliveries <-chan amqp.Delivery
}

func openLibrary(socket net.Conn, address *Address) (connection, error) {
	conn, err := amqp.Open(socket, amqp.Config{
		SASL:      []amqp.Authentication{address.uri.PlainAuth()},
		Vhost:     address.uri.Vhost,
		FrameSize: rawFrameMax,
		Locale:    "en_US",
	})
	if err != nil {
		return nil, err
	}
	channel, err := conn.Channel()
	if err != nil {
		return nil, err
	}
	return &libraryConnection{conn: conn, channel: channel, closed: channel.NotifyClose(make(chan *amqp.Error, 1))}, nil
}

// explain replaces "channel is not open" and the like with the cause, in the
// words that the raw client uses.
func (c *libraryConnection) explain(err error) error {
	if err == nil {
		return nil
	}
	select {
	case cause := <-c.closed:
		if cause != nil {
			err = cause
		}
	default:
	}
	return describeLibraryError(err)
}

func describeLibraryError(err error) error {
	if errors.Is(err, errConsumerCancelled) {
		return err
	}
	if closing, ok := errors.AsType[*amqp.Error](err); ok && closing.Server {
		return refusal(closing.Code, closing.Reason)
	}
	return lostConnection(err)
}

func (c *libraryConnection) product() string { return productIn(wire.Table(c.conn.Properties)) }

func (c *libraryConnection) declareExchange(name, kind string, durable bool, arguments wire.Table) error {
	return c.explain(c.channel.ExchangeDeclare(name, kind, durable, false, false, false, amqp.Table(arguments)))
}

func (c *libraryConnection) declareQueue(name string, arguments wire.Table) error {
	_, err := c.channel.QueueDeclare(name, true, false, false, false, amqp.Table(arguments))
	return c.explain(err)
}

func (c *libraryConnection) bind(queue, exchange, key string) error {
	return c.explain(c.channel.QueueBind(queue, key, exchange, false, nil))
}

func (c *libraryConnection) deleteQueue(name string) error {
	_, err := c.channel.QueueDelete(name, false, false, false)
	return c.explain(err)
}

func (c *libraryConnection) deleteExchange(name string) error {
	return c.explain(c.channel.ExchangeDelete(name, false, false))
}

func (c *libraryConnection) startPublishing(options publishOptions) error {
	c.publishing = options
	if options.window == 0 {
		return nil
	}
	// With room for the whole window, the library's reader never waits for us.
	c.confirms = c.channel.NotifyPublish(make(chan amqp.Confirmation, options.window))
	return c.explain(c.channel.Confirm(false))
}

func (c *libraryConnection) publish(to *envelope, body []byte) error {
	message := amqp.Publishing{DeliveryMode: c.publishing.deliveryMode(), Priority: to.priority, Expiration: to.expiration, Body: body}
	if len(to.headers) > 0 {
		message.Headers = amqp.Table(to.headers.Decode())
	}
	return c.explain(c.channel.Publish(c.publishing.exchange, string(to.key), false, false, message))
}

func (c *libraryConnection) awaitConfirms(confirm func(tag uint64, multiple bool) error) error {
	for confirmation := range c.confirms {
		if !confirmation.Ack {
			return errNacked
		}
		if err := confirm(confirmation.DeliveryTag, false); err != nil || len(c.confirms) == 0 {
			return err
		}
	}
	return c.explain(amqp.ErrClosed)
}

func (c *libraryConnection) watch(ctx context.Context) error {
	// A listener of its own leaves the cause in c.closed for a failing publish.
	select {
	case cause := <-c.channel.NotifyClose(make(chan *amqp.Error, 1)):
		if cause == nil {
			return c.explain(amqp.ErrClosed)
		}
		return describeLibraryError(cause)
	case <-ctx.Done():
		return nil
	}
}

func (c *libraryConnection) startConsuming(queue string, options consumeOptions) error {
	if options.prefetch > 0 {
		if err := c.channel.Qos(int(options.prefetch), 0, false); err != nil {
			return c.explain(err)
		}
	}
	var err error
	c.deliveries, err = c.channel.Consume(queue, consumerTag, options.ackEvery == 0, false, false, false, amqp.Table(options.arguments))
	return c.explain(err)
}

func (c *libraryConnection) receive(deliver deliveryHandler) error {
	delivery, open := <-c.deliveries
	for count := 1; open; count++ {
		if err := deliver(delivery.DeliveryTag, delivery.Body); err != nil || count == libraryBatch {
			return err
		}
		select {
		case delivery, open = <-c.deliveries:
		default:
			return nil
		}
	}
	return c.explain(errConsumerCancelled)
}

func (c *libraryConnection) ack(tag uint64, multiple bool) error {
	return c.explain(c.channel.Ack(tag, multiple))
}

func (c *libraryConnection) stopConsuming(deliver deliveryHandler) error {
	if err := c.channel.Cancel(consumerTag, false); err != nil {
		return c.explain(err)
	}
	for delivery := range c.deliveries {
		if err := deliver(delivery.DeliveryTag, delivery.Body); err != nil {
			return err
		}
	}
	return nil
}

func (*libraryConnection) flush() error { return nil }

func (c *libraryConnection) close() { _ = c.conn.Close() }
