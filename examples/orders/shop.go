package main

import (
	"context"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"log"

	amqp "github.com/rabbitmq/amqp091-go"
)

// An event is something that happened to an order.
type event struct {
	Order  string `json:"order"`
	Region string `json:"region"`
	Status string `json:"status"`
	Cents  int    `json:"cents"`
}

func (e event) routingKey() string { return "order." + e.Region + "." + e.Status }

// newEvents makes up two orders. It ends with a placed one, which both consumers receive.
func newEvents() []event {
	first, second := rand.Text()[:8], rand.Text()[:8]
	return []event{
		{Order: first, Region: "eu", Status: "placed", Cents: 4200},
		{Order: first, Region: "eu", Status: "shipped", Cents: 4200},
		{Order: second, Region: "us", Status: "placed", Cents: 1999},
	}
}

// publish returns once the broker has confirmed that every event is on disk.
func publish(ctx context.Context, ch *amqp.Channel, events []event, out *log.Logger) error {
	const mandatory, immediate, noWait = false, false, false

	if err := ch.Confirm(noWait); err != nil {
		return err
	}

	// Sending them all before waiting lets the broker cover them with one sync.
	confirms := make([]*amqp.DeferredConfirmation, len(events))
	for i, e := range events {
		body, err := json.Marshal(e)
		if err != nil {
			return err
		}
		message := amqp.Publishing{ContentType: "application/json", DeliveryMode: amqp.Persistent, Body: body}
		confirms[i], err = ch.PublishWithDeferredConfirmWithContext(ctx, ordersExchange, e.routingKey(), mandatory, immediate, message)
		if err != nil {
			return err
		}
	}

	for i, e := range events {
		accepted, err := confirms[i].WaitContext(ctx)
		if err != nil {
			return err
		}
		if !accepted {
			return fmt.Errorf("the broker did not accept %s for order %s", e.routingKey(), e.Order)
		}
		out.Printf("confirmed  %s %s", e.Order, e.routingKey())
	}
	return nil
}
