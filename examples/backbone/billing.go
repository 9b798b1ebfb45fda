package main

import (
	"context"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// bill makes what work publishes on ch, and the payment's ack, take effect together or not at all.
func bill(ctx context.Context, ch *amqp.Channel, work handler) error {
	if err := ch.Tx(); err != nil {
		return err
	}
	return consume(ctx, ch, "payments.billing", unnamed, nil, func(d amqp.Delivery) error {
		if err := thenAck(work)(d); err != nil {
			return err
		}
		return ch.TxCommit()
	})
}

// issueReceipt is the work of billing.
func issueReceipt(ch *amqp.Channel, d amqp.Delivery) error {
	receipt := amqp.Publishing{Headers: amqp.Table{"id": d.Headers["id"]}, Body: fmt.Appendf(nil, "%s, with thanks", d.Body)}
	return ch.Publish(defaultExchange, "receipts", mandatory, immediate, receipt)
}
