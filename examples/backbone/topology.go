package main

import (
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

// declare creates whatever is missing, so every start may call it.
func declare(ch *amqp.Channel) error {
	const durable, autoDelete, exclusive, noWait = true, false, false, false

	// A group comes after its stream, which must exist.
	queues := []struct {
		name string
		args amqp.Table
	}{
		{"payments", amqp.Table{
			"x-queue-type":            "stream",
			"x-message-deduplication": true,
			"x-deduplication-header":  "id",
		}},
		{"payments.notify", amqp.Table{
			"x-source-stream": "payments",
			"x-order-by":      "header:account",
		}},
		{"payments.billing", amqp.Table{"x-source-stream": "payments"}},
		{"receipts", amqp.Table{"x-queue-type": "stream"}},
	}
	for _, q := range queues {
		if _, err := ch.QueueDeclare(q.name, durable, autoDelete, exclusive, noWait, q.args); err != nil {
			return fmt.Errorf("%s: %w", q.name, err)
		}
	}
	return nil
}
