// Sluice is an AMQP 0-9-1 broker with queues and replayable streams.
package main

import (
	"context"
	"errors"
	"fmt"
	"os"
	"os/signal"
	"strings"
	"syscall"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/cli/terminal"
)

func main() {
	if err := newRootCommand().ExecuteContext(interruptible()); err != nil {
		fmt.Fprintln(os.Stderr, "sluice:", terminal.Lines(strings.TrimSpace(err.Error())))
		os.Exit(1)
	}
}

// interruptible returns a context that ends on SIGINT or SIGTERM, so that a command
// can clean up. A later signal ends the program.
func interruptible() context.Context {
	ctx, cancel := context.WithCancelCause(context.Background())
	signals := make(chan os.Signal, 1)
	signal.Notify(signals, os.Interrupt, syscall.SIGTERM)
	go func() {
		<-signals
		cancel(errors.New("interrupted"))
		time.Sleep(time.Second) // make and timeout deliver one signal twice
		signal.Stop(signals)
	}()
	return ctx
}

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:           "sluice",
		Short:         "An AMQP 0-9-1 broker with queues and replayable streams",
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.AddCommand(newServeCommand(), newCheckCommand(), newBenchCommand(), newMigrateCommand(), newVersionCommand())
	return root
}
