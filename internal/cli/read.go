package cli

import (
	"context"
	"errors"
	"fmt"
	"math"
	"os/signal"
	"syscall"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/messages"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	everyMessage = math.MaxUint64
	formatsHelp  = `A terminal shows each message with its properties. A pipe or a file gets the exact bytes of each body and
a newline, or with a count of 1 the body alone. --json prints an object on each line.`
)

var errNoCount = errors.New("--count must be at least 1")

// output is how many messages to print, and in which form.
type output struct {
	count              uint64
	all, details, null bool
}

// addFlags takes the default count.
func (o *output) addFlags(cmd *cobra.Command, count uint64) {
	flags := cmd.Flags()
	if count == everyMessage {
		flags.Uint64VarP(&o.count, "count", "n", 0, "stop after this `number` of messages")
		o.all = true
	} else {
		flags.Uint64VarP(&o.count, "count", "n", count, "at most this `number` of messages")
		flags.BoolVar(&o.all, "all", false, "every message")
		cmd.MarkFlagsMutuallyExclusive("count", "all")
	}
	flags.BoolVar(&o.details, "details", false, "print as for a terminal, also into a pipe")
	flags.BoolVarP(&o.null, "null", "0", false, "end each body with a NUL byte instead of a newline")
}

func (o *output) open(s *session) (printer *messages.Printer, count uint64, err error) {
	if count = o.count; o.all && !s.flags.Changed("count") {
		count = everyMessage
	}
	if count == 0 {
		return nil, 0, errNoCount
	}
	// A closed pipe is then an error to handle, and not the end of the program.
	signal.Ignore(syscall.SIGPIPE)
	format, terminator := messages.Bodies, "\n"
	switch {
	case s.json:
		format = messages.JSON
	case o.details || terminal.Is(s.stdout):
		format = messages.Details
	case o.null:
		terminator = "\x00"
	case count == 1:
		terminator = ""
	}
	return messages.NewPrinter(s.stdout, format, terminator), count, nil
}

// finishLooking ends a command that takes nothing, for which a reader that has had enough is no failure.
func finishLooking(s *session, printer *messages.Printer, err error) error {
	if err == nil && printer.Printed() == 0 {
		s.hint("No messages.")
	}
	if errors.Is(err, syscall.EPIPE) {
		return nil
	}
	return err
}

func browseCommand() *cobra.Command {
	var o output
	var skip uint64
	c := queues.withKeys("browse", "Look at a queue's ready messages, without taking or marking any", func(s *session, keys []string) error {
		return browse(s, keys[0], &o, skip)
	})
	c.long, c.aliases = formatsHelp, []string{"peek"}
	c.examples = append(c.examples, "sluice queue browse failed --skip 20 --count 5 --json", "sluice queue browse orders --all | grep 4711")
	cmd := c.build()
	o.addFlags(cmd, 10)
	cmd.Flags().Uint64Var(&skip, "skip", 0, "pass over this `number` of messages first")
	return cmd
}

func browse(s *session, queue string, o *output, skip uint64) error {
	printer, count, err := o.open(s)
	if err != nil {
		return err
	}
	err = messages.Browse(s.ctx, s.client, queuePath(s, queue), skip, count, printer)
	return finishLooking(s, printer, queues.explain(s, err, queue))
}

var disposals = map[string]messages.Disposal{"ack": messages.Ack, "reject": messages.Reject, "requeue": messages.Requeue}

func getCommand() *cobra.Command {
	var o output
	c := queues.withKeys("get", "Take messages from a queue", func(s *session, keys []string) error {
		for flag, disposal := range disposals {
			if s.isOn(flag) {
				return take(s, keys[0], &o, disposal)
			}
		}
		err := browse(s, keys[0], &o, 0)
		if err == nil {
			s.hint("Nothing was taken. To remove messages, give --ack.")
		}
		return err
	})
	c.long = "Without --ack, --reject or --requeue it only looks, as browse does. A message is removed only once it\n" +
		"has been synced to the file, or read from the pipe, that it is printed to.\n" + formatsHelp
	c.examples = []string{"sluice queue get orders --ack", "sluice queue get failed --all --ack --json > failed.jsonl"}
	cmd := c.build()
	o.addFlags(cmd, 1)
	cmd.Flags().Bool("ack", false, "remove the messages")
	cmd.Flags().Bool("reject", false, "dead-letter them, or drop them if the queue has no dead-letter exchange")
	cmd.Flags().Bool("requeue", false, "put them back as redelivered, which counts towards a delivery limit")
	cmd.MarkFlagsMutuallyExclusive("ack", "reject", "requeue")
	return addYesFlag(cmd)
}

func take(s *session, queue string, o *output, disposal messages.Disposal) error {
	printer, count, err := o.open(s)
	if err != nil {
		return err
	}
	// The client library would cut a longer name short, and so take from another queue.
	if err := (shortString{new(string)}).Set(queue); err != nil {
		return fmt.Errorf("NAME: %w", err)
	}
	if disposal == messages.Ack && terminal.IsNowhere(s.stdout) {
		if err := s.confirm("the output goes nowhere, so this loses the messages"); err != nil {
			return err
		}
	}
	conn, err := s.client.DialAMQP(s.ctx, s.vhost, "sluice queue get")
	if err != nil {
		return err
	}
	defer messages.Close(conn)
	progress := s.showProgress("Taking", terminal.Messages, !terminal.IsFile(s.stdout))
	defer progress.Stop()
	taking := messages.Taking{Queue: queue, Count: count, Disposal: disposal, Printer: printer, Progress: progress.Set}
	taking.MayConsume = func() bool {
		found, err := queues.one(s, queue)
		return err == nil && !found.isTrue("auto_delete") && found.count("consumers") == 0 && found.at("arguments.x-order-by") == nil
	}
	if err = taking.Run(s.ctx, conn); err == nil && printer.Printed() == 0 {
		s.hint("No messages.")
	}
	switch {
	case apiclient.HasReplyCode(err, wire.NotFound):
		return queues.notFound(s, queue)
	case apiclient.HasReplyCode(err, wire.NotImplemented):
		return fmt.Errorf("%q is a stream, from which nothing is taken: see sluice stream read", queue)
	}
	return err
}

func readCommand() *cobra.Command {
	var o output
	reading := messages.Reading{Headers: wire.Table{}}
	c := streams.withKeys("read", "Print a stream's messages, by offset or time and by topic", func(s *session, keys []string) error {
		return read(s, keys[0], &o, &reading)
	})
	c.long = "Reading changes nothing, and stores no position.\n" + placeHelp + "\n" + formatsHelp
	c.examples = []string{
		"sluice stream read events --from -10",
		"sluice stream read events --from '2026-03-01 14:00' --until '2026-03-01 15:00' --topic 'order.*.created'",
		"sluice stream read events --follow --json",
	}
	cmd := c.build()
	flags := cmd.Flags()
	flags.Var(placeFlag{&reading.From}, "from", "where to start (default first, or next with --follow)")
	flags.Var(placeFlag{&reading.Until}, "until", "the first message not to read")
	flags.StringArrayVarP(&reading.Topics, "topic", "t", nil, "only messages whose routing key matches this topic `pattern`; may be repeated")
	flags.VarP(pairs(reading.Headers), "header", "H", "only messages with this header; may be repeated, and all must match")
	flags.BoolVarP(&reading.Follow, "follow", "f", false, "wait for new messages at the end")
	o.addFlags(cmd, everyMessage)
	offer(cmd, "from", placeNames)
	offer(cmd, "until", placeNames)
	return cmd
}

func read(s *session, stream string, o *output, reading *messages.Reading) (err error) {
	if reading.Printer, reading.Count, err = o.open(s); err != nil {
		return err
	}
	if reading.From == "" {
		if reading.From = "first"; reading.Follow {
			reading.From = "next"
		}
	}
	ctx, cancel := context.WithCancelCause(s.ctx)
	defer cancel(nil)
	terminal.OnHangUp(s.stdout, func() { cancel(syscall.EPIPE) })
	progress := s.showProgress("Reading", terminal.Messages, reading.Follow || !terminal.IsFile(s.stdout))
	reading.Stream = messages.Stream{Client: s.client, Path: queuePath(s, stream)}
	reading.Warn, reading.Progress = s.warn, progress.SetOutOf
	err = reading.Run(ctx)
	progress.Stop()
	return finishLooking(s, reading.Printer, streams.explain(s, err, stream))
}
