package main

import (
	"context"
	"errors"
	"fmt"
	"log"
	"slices"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
	"golang.org/x/sync/errgroup"
)

var (
	errCaughtUp = errors.New("caught up")
	errCrashed  = errors.New("crashed")
)

// demo plays the parts one after another, with a mishap for each to survive. In
// a real system they are separate programs that never stop.
type demo struct {
	conn     *amqp.Connection
	out      *log.Logger
	payments []payment // of this run
}

// A consumer passes its deliveries to work until ctx ends.
type consumer func(ctx context.Context, ch *amqp.Channel, work handler) error

func (d demo) play(ctx context.Context) error {
	half := len(d.payments) / 2
	steps := []struct {
		title string
		play  func() error
	}{
		{"Declare", func() error { return d.onChannel(declare) }},
		{"Publish each payment twice", func() error { return d.publishTwice(ctx) }},
		{"Replay the payments", func() error { return d.show(ctx, d.payments, replayOf("payments")) }},
		{"Audit, and stop halfway", func() error { return d.show(ctx, d.payments[:half], audit) }},
		{"Resume the audit", func() error { return d.show(ctx, d.payments[half:], audit) }},
		{"Notify, with two workers", func() error { return d.show(ctx, d.payments, notify, notify) }},
		{"Bill, and crash before the commit", func() error { return d.crashWhileBilling(ctx) }},
		{"Bill again", func() error { return d.show(ctx, d.payments, billWithReceipts) }},
		{"Replay the receipts", func() error { return d.show(ctx, d.payments, replayOf("receipts")) }},
	}
	for _, step := range steps {
		d.out.Print(step.title)
		if err := step.play(); err != nil {
			return fmt.Errorf("%s: %w", step.title, err)
		}
	}
	return nil
}

func (d demo) publishTwice(ctx context.Context) error {
	const noWait = false
	return d.onChannel(func(ch *amqp.Channel) error {
		if err := ch.Confirm(noWait); err != nil {
			return err
		}
		for _, p := range slices.Repeat(d.payments, 2) {
			if err := publish(ctx, ch, p); err != nil {
				return err
			}
		}
		return nil
	})
}

func replayOf(stream string) consumer {
	return func(ctx context.Context, ch *amqp.Channel, work handler) error { return replay(ctx, ch, stream, work) }
}

func billWithReceipts(ctx context.Context, ch *amqp.Channel, after handler) error {
	return bill(ctx, ch, func(delivery amqp.Delivery) error {
		if err := issueReceipt(ch, delivery); err != nil {
			return err
		}
		return after(delivery)
	})
}

// crashWhileBilling goes away with a receipt published and not committed.
func (d demo) crashWhileBilling(ctx context.Context) error {
	return except(errCrashed, d.onChannel(func(ch *amqp.Channel) error {
		return billWithReceipts(ctx, ch, func(delivery amqp.Delivery) error {
			d.print(delivery)
			return errCrashed
		})
	}))
}

// show runs consumers side by side and prints what they get, until they have had the awaited payments.
func (d demo) show(ctx context.Context, awaited []payment, consumers ...consumer) error {
	ctx, stop := context.WithCancelCause(ctx)
	defer stop(nil)

	var mu sync.Mutex // guards missing
	missing := slices.Clone(awaited)
	work := func(delivery amqp.Delivery) error {
		mu.Lock()
		defer mu.Unlock()
		d.print(delivery)
		missing = slices.DeleteFunc(missing, func(p payment) bool { return p.id == delivery.Headers["id"] })
		if len(missing) == 0 {
			stop(errCaughtUp)
		}
		return nil
	}

	workers, ctx := errgroup.WithContext(ctx)
	for _, consume := range consumers {
		workers.Go(func() error {
			return except(errCaughtUp, d.onChannel(func(ch *amqp.Channel) error { return consume(ctx, ch, work) }))
		})
	}
	return workers.Wait()
}

func (d demo) print(delivery amqp.Delivery) {
	d.out.Printf("  offset %d: %s", delivery.Headers["x-stream-offset"], delivery.Body)
}

func (d demo) onChannel(use func(*amqp.Channel) error) error {
	ch, err := d.conn.Channel()
	if err != nil {
		return err
	}
	defer func() { _ = ch.Close() }()
	return use(ch)
}

func except(planned, err error) error {
	if errors.Is(err, planned) {
		return nil
	}
	return err
}
