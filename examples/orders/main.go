// Orders shows Sluice as the backbone for a shop's order events.
//
//	                      order.*.placed   ┌────────────────┐
//	shop ──▶ orders ──┬───────────────────▶│ orders.billing │  queue: each order is billed, then gone
//	         (topic)  │                    └────────────────┘
//	                  │   order.#          ┌────────────────┐
//	                  └───────────────────▶│ orders.history │  stream: keeps everything for replay
//	                                       └────────────────┘
//
// Start a broker with `make run`, then:
//
//	go run ./examples/orders
//
// Run it again: billing sees only the new orders, and the replay shows both runs.
package main

import (
	"context"
	"flag"
	"fmt"
	"log"
	"os"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

func main() {
	url := flag.String("url", "amqp://guest:guest@127.0.0.1:5672/", "the broker's `URL`")
	flag.Parse()

	if err := run(context.Background(), *url, log.New(os.Stdout, "", 0)); err != nil {
		fmt.Fprintln(os.Stderr, "orders:", err)
		os.Exit(1)
	}
}

func run(ctx context.Context, url string, out *log.Logger) error {
	ctx, cancel := context.WithTimeout(ctx, 30*time.Second)
	defer cancel()

	conn, err := amqp.Dial(url)
	if err != nil {
		return fmt.Errorf("connect (is the broker running?): %w", err)
	}
	defer func() { _ = conn.Close() }()

	ch, err := conn.Channel()
	if err != nil {
		return fmt.Errorf("open a channel: %w", err)
	}
	if err := declare(ch); err != nil {
		return fmt.Errorf("declare: %w", err)
	}

	// In a real system the shop, billing and the replay are separate programs
	// that never stop. Here each ends at the last event of this run.
	events := newEvents()
	last := events[len(events)-1]
	if err := publish(ctx, ch, events, out); err != nil {
		return fmt.Errorf("publish: %w", err)
	}
	if err := bill(ctx, ch, last, out); err != nil {
		return fmt.Errorf("bill: %w", err)
	}
	if err := replay(ctx, ch, last, out); err != nil {
		return fmt.Errorf("replay: %w", err)
	}
	return nil
}
