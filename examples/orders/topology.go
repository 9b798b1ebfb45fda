package main

import amqp "github.com/rabbitmq/amqp091-go"

const (
	ordersExchange = "orders"
	billingQueue   = "orders.billing"
	historyStream  = "orders.history"
)

// declare creates whatever is missing, so every start may call it.
func declare(ch *amqp.Channel) error {
	const durable, autoDelete, internal, exclusive, noWait = true, false, false, false, false

	if err := ch.ExchangeDeclare(ordersExchange, amqp.ExchangeTopic, durable, autoDelete, internal, noWait, nil); err != nil {
		return err
	}

	if _, err := ch.QueueDeclare(billingQueue, durable, autoDelete, exclusive, noWait, nil); err != nil {
		return err
	}
	if err := ch.QueueBind(billingQueue, "order.*.placed", ordersExchange, noWait, nil); err != nil {
		return err
	}

	// One argument makes a queue a stream: reading it removes nothing.
	stream := amqp.Table{"x-queue-type": "stream"}
	if _, err := ch.QueueDeclare(historyStream, durable, autoDelete, exclusive, noWait, stream); err != nil {
		return err
	}
	return ch.QueueBind(historyStream, "order.#", ordersExchange, noWait, nil)
}
