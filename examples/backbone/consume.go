package main

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

const unnamed = ""

type handler func(amqp.Delivery) error

// replay reads a stream from its start, every time.
func replay(ctx context.Context, ch *amqp.Channel, stream string, work handler) error {
	return consume(ctx, ch, stream, unnamed, amqp.Table{"x-stream-offset": "first"}, thenAck(work))
}

// audit carries on from the first payment that it has not acknowledged.
func audit(ctx context.Context, ch *amqp.Channel, work handler) error {
	args := amqp.Table{"x-stream-offset": "first", "x-stream-automatic-offset-tracking": true}
	return consume(ctx, ch, "payments", "audit", args, thenAck(work))
}

// notify is one of any number of workers that share the payments.
func notify(ctx context.Context, ch *amqp.Channel, work handler) error {
	return consume(ctx, ch, "payments.notify", unnamed, nil, thenAck(work))
}

// thenAck acknowledges after the work, so a consumer that dies in between loses nothing.
func thenAck(work handler) handler {
	const multiple = false
	return func(d amqp.Delivery) error {
		if err := work(d); err != nil {
			return err
		}
		return d.Ack(multiple)
	}
}

// consume calls handle for each delivery until it fails or ctx ends. The caller
// then closes the channel, which gives back whatever is unacknowledged.
func consume(ctx context.Context, ch *amqp.Channel, queue, name string, args amqp.Table, handle handler) error {
	const prefetchCount, prefetchBytes, global = 100, 0, false
	const autoAck, exclusive, noLocal, noWait = false, false, false, false

	if err := ch.Qos(prefetchCount, prefetchBytes, global); err != nil {
		return err
	}
	deliveries, err := ch.Consume(queue, name, autoAck, exclusive, noLocal, noWait, args)
	if err != nil {
		return err
	}
	for ctx.Err() == nil {
		select {
		case <-ctx.Done():
		case d, open := <-deliveries:
			if !open {
				return fmt.Errorf("%s stopped delivering", queue)
			}
			if err := handle(d); err != nil {
				return err
			}
		}
	}
	return context.Cause(ctx)
}
