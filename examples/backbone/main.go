// Backbone is the code of docs/tutorial.md: one stream of payments, read in four ways.
//
//	             ┌──▶ replay             from the start, every time
//	             ├──▶ audit              by name, from where it stopped
//	payments ────┼──▶ payments.notify    a group: two workers, in order for each account
//	(stream)     └──▶ payments.billing   a group, in transactions ──▶ receipts (stream)
//
// Start a broker with `make run`, then:
//
//	go run ./examples/backbone
//
// Each run adds four payments. The replays show every run's, and the rest only the new ones.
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
		fmt.Fprintln(os.Stderr, "backbone:", err)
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

	return demo{conn: conn, out: out, payments: newPayments()}.play(ctx)
}
