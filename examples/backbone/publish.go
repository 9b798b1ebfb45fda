package main

import (
	"context"
	"crypto/rand"
	"fmt"

	amqp "github.com/rabbitmq/amqp091-go"
)

const defaultExchange, mandatory, immediate = "", false, false

// A payment gets its id when it is made, so every attempt to publish it has the same one.
type payment struct {
	id      string
	account string
	euros   int
}

func newPayments() []payment {
	newID := func() string { return rand.Text()[:8] }
	return []payment{{newID(), "alice", 10}, {newID(), "bob", 20}, {newID(), "alice", 30}, {newID(), "bob", 40}}
}

// publish returns nil once the payment is on disk. The channel must be in confirm mode.
func publish(ctx context.Context, ch *amqp.Channel, p payment) error {
	message := amqp.Publishing{
		Headers: amqp.Table{"id": p.id, "account": p.account},
		Body:    fmt.Appendf(nil, "%s pays %d", p.account, p.euros),
	}
	confirm, err := ch.PublishWithDeferredConfirmWithContext(ctx, defaultExchange, "payments", mandatory, immediate, message)
	if err != nil {
		return err
	}
	accepted, err := confirm.WaitContext(ctx)
	if err == nil && !accepted {
		return fmt.Errorf("payment %s was not confirmed", p.id)
	}
	return err
}
