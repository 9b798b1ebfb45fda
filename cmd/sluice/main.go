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
	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/internal/cli"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/version"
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

func init() {
	cobra.EnableCommandSorting = false
	const clutter = "[=true|false]" // which pflag puts after every switch
	cobra.AddTemplateFunc("plainSwitches", strings.NewReplacer(clutter, strings.Repeat(" ", len(clutter))).Replace)
}

// withoutValue cuts the error for a mistyped flag before its value, which may be a password.
func withoutValue(_ *cobra.Command, err error) error {
	if _, unknown := errors.AsType[*pflag.NotExistError](err); unknown {
		text, _, _ := strings.Cut(err.Error(), "=")
		return errors.New(text)
	}
	return err
}

const runGroup = "run"

func newRootCommand() *cobra.Command {
	root := &cobra.Command{
		Use:   "sluice",
		Short: "An AMQP 0-9-1 broker with queues and replayable streams",
		Example: `  sluice serve
  sluice queue declare orders
  sluice publish --queue orders hello
  sluice queue get orders --ack`,
		Version:       version.String(),
		SilenceErrors: true,
		SilenceUsage:  true,
	}
	root.SetUsageTemplate(strings.ReplaceAll(root.UsageTemplate(), ".FlagUsages", ".FlagUsages | plainSwitches"))
	root.SetFlagErrorFunc(withoutValue)
	root.AddGroup(&cobra.Group{ID: runGroup, Title: "Run a broker:"})
	for _, command := range []*cobra.Command{newServeCommand(), newCheckCommand(), newRestoreCommand(), newMigrateCommand(), newBenchCommand()} {
		command.GroupID = runGroup
		root.AddCommand(command)
	}
	cli.AddCommands(root)
	root.AddCommand(newVersionCommand())
	return root
}
