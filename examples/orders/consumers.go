package main

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"log"

	amqp "github.com/rabbitmq/amqp091-go"
)

// bill works through the queue. An acknowledged order is gone from it.
func bill(ctx context.Context, ch *amqp.Channel, last event, out *log.Logger) error {
	return consume(ctx, ch, billingQueue, nil, last, func(e event, _ amqp.Delivery) {
		out.Printf("billed     %s %d.%02d", e.Order, e.Cents/100, e.Cents%100)
	})
}

// replay reads the stream from its start, earlier runs included. An offset or a
// time in place of "first" would start there.
func replay(ctx context.Context, ch *amqp.Channel, last event, out *log.Logger) error {
	fromStart := amqp.Table{"x-stream-offset": "first"}
	return consume(ctx, ch, historyStream, fromStart, last, func(e event, d amqp.Delivery) {
		out.Printf("replayed   %s %s at offset %d", e.Order, d.RoutingKey, d.Headers["x-stream-offset"])
	})
}

// consume hands each event to handle, up to and including last.
func consume(ctx context.Context, ch *amqp.Channel, queue string, args amqp.Table, last event, handle func(event, amqp.Delivery)) error {
	const prefetchCount, prefetchBytes, global = 100, 0, false
	const serverNamedTag, autoAck, exclusive, noLocal, noWait, multiple = "", false, false, false, false, false

	// A stream insists on a prefetch limit and on acknowledgements: they pace the replay.
	if err := ch.Qos(prefetchCount, prefetchBytes, global); err != nil {
		return err
	}
	deliveries, err := ch.ConsumeWithContext(ctx, queue, serverNamedTag, autoAck, exclusive, noLocal, noWait, args)
	if err != nil {
		return err
	}

	for d := range deliveries {
		var e event
		if err := json.Unmarshal(d.Body, &e); err != nil {
			return fmt.Errorf("decode an event from %s: %w", queue, err)
		}
		handle(e, d)
		// Acknowledged after the work: if the program dies first, the queue delivers it again.
		if err := d.Ack(multiple); err != nil {
			return err
		}
		if e == last {
			return ch.Cancel(d.ConsumerTag, noWait)
		}
	}
	return errors.Join(fmt.Errorf("%s stopped delivering before the last event", queue), ctx.Err())
}
