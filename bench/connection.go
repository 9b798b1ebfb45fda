package bench

import (
	"context"
	"errors"
	"fmt"
	"net"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

// Client is a way of speaking AMQP.
type Client string

const (
	// RawClient writes frames in large batches, so that the broker is what is measured.
	RawClient Client = "raw"
	// LibraryClient goes through amqp091-go, as an ordinary application does.
	LibraryClient Client = "amqp091"
)

var (
	errNacked            = errors.New("the broker nacked a publish")
	errConsumerCancelled = errors.New("the broker cancelled the consumer")
)

// connection is an AMQP connection with one channel. One goroutine uses it,
// except that watch may run beside publish and flush.
type connection interface {
	// product is what the broker calls itself.
	product() string

	declareExchange(name, kind string, durable bool, arguments wire.Table) error
	// declareQueue declares a durable queue.
	declareQueue(name string, arguments wire.Table) error
	bind(queue, exchange, key string) error
	deleteQueue(name string) error
	deleteExchange(name string) error

	startPublishing(options publishOptions) error
	// publish may hold the message back until flush. It keeps neither argument.
	publish(to *envelope, body []byte) error
	// awaitConfirms waits for the broker, and reports the confirms that came.
	awaitConfirms(confirm func(tag uint64, multiple bool) error) error
	// watch returns the reason if the broker hangs up before ctx ends.
	watch(ctx context.Context) error

	startConsuming(queue string, options consumeOptions) error
	// receive waits for the broker, and reports the deliveries that came.
	receive(deliver deliveryHandler) error
	// ack may hold the acknowledgement back until flush.
	ack(tag uint64, multiple bool) error
	// stopConsuming reports the deliveries that were still on their way.
	stopConsuming(deliver deliveryHandler) error

	flush() error
	// close says goodbye if the broker still listens.
	close()
}

// deliveryHandler must not keep the body.
type deliveryHandler func(tag uint64, body []byte) error

type publishOptions struct {
	exchange   string
	persistent bool
	window     int // the most that will be unconfirmed; 0 leaves confirms off
}

// deliveryMode is the one property that every message has.
func (o publishOptions) deliveryMode() uint8 {
	if o.persistent {
		return amqp.Persistent
	}
	return amqp.Transient
}

type consumeOptions struct {
	prefetch uint16
	ackEvery int // 0 is auto-ack; above 1, each ack covers those before it
	// ackBeforeWaiting is for a broker that holds messages back until earlier ones
	// are acknowledged, and so may never send the rest of ackEvery.
	ackBeforeWaiting bool
	arguments        wire.Table
}

const consumerTag = "bench"

// dialFunc opens a connection on which every call fails once ctx has ended.
type dialFunc func(ctx context.Context, address *Address) (connection, error)

func (c Client) dialer() (dialFunc, error) {
	switch c {
	case RawClient:
		return dialWith(openRaw), nil
	case LibraryClient:
		return dialWith(openLibrary), nil
	}
	return nil, fmt.Errorf("unknown client %q: choose %s or %s", c, RawClient, LibraryClient)
}

func dialWith(open func(net.Conn, *Address) (connection, error)) dialFunc {
	return func(ctx context.Context, address *Address) (connection, error) {
		socket, err := address.dial(ctx)
		if err != nil {
			return nil, fmt.Errorf("connect: %w", err)
		}
		context.AfterFunc(ctx, func() { _ = socket.Close() })
		conn, err := open(socket, address)
		if err != nil {
			return nil, fmt.Errorf("log in: %w", err)
		}
		return conn, nil
	}
}

func productIn(serverProperties wire.Table) string {
	product, _ := serverProperties["product"].(string)
	return product
}

func refusal(code int, text string) error {
	return fmt.Errorf("the broker closed with %d: %s", code, text)
}

func lostConnection(cause error) error { return fmt.Errorf("connection lost: %w", cause) }
