package cli

import (
	"errors"
	"fmt"
	"strconv"
	"strings"

	"github.com/dustin/go-humanize"
	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/internal/cli/messages"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/wire"
)

type publishFlags struct {
	queue, exchange, key              string
	lines, jsonLines, allowUnroutable bool
	properties                        messages.Properties
}

func publishCommand() *cobra.Command {
	var f publishFlags
	cmd := command{
		use: "publish [BODY...]", short: "Publish messages from arguments or standard input",
		long: `Each BODY is a message. Without one, all of standard input is a message, or each of its lines.
Messages are persistent and confirmed. If one is unroutable or refused, no more are sent, the exit
status is 1, and the message says what became of those that were.
` + pairsHelp,
		examples: []string{
			"sluice publish --queue orders 'hello'",
			"sluice publish --exchange shop --key order.eu.created --header attempt=1 --content-type application/json < order.json",
			"seq 1000000 | sluice publish --queue numbers --lines",
			"sluice stream read events --json | sluice publish --queue copy --json-lines",
		},
		run: f.run,
	}.build()
	flags := cmd.Flags()
	flags.VarP(shortString{&f.queue}, "queue", "q", "publish straight to the queue or stream of this `name`")
	flags.VarP(shortString{&f.exchange}, "exchange", "e", "publish to the exchange of this `name`")
	flags.VarP(shortString{&f.key}, "key", "k", "the routing `key`")
	flags.BoolVarP(&f.lines, "lines", "l", false, "each line of standard input is a message")
	flags.BoolVar(&f.jsonLines, "json-lines", false, "each line is a message as --json prints it, with its own exchange, key and properties")
	flags.BoolVar(&f.allowUnroutable, "allow-unroutable", false, "succeed even if messages reach no queue")
	flags.Bool(transientFlag, false, "do not keep the messages across a restart")
	addPropertyFlags(flags, &f.properties)
	cmd.MarkFlagsMutuallyExclusive("queue", "exchange")
	cmd.MarkFlagsMutuallyExclusive("queue", "key")
	cmd.MarkFlagsMutuallyExclusive("lines", "json-lines")
	offer(cmd, "queue", queues.names)
	offer(cmd, "exchange", exchanges.names)
	return cmd
}

// addRoutingPropertyFlags defines those for the properties that an exchange can route by.
func addRoutingPropertyFlags(flags *pflag.FlagSet, p *messages.Properties) {
	p.Headers = wire.Table{}
	flags.VarP(pairs(p.Headers), "header", "H", "a header; may be repeated")
	flags.Var(shortString{&p.MessageID}, "message-id", "the property message_id")
	flags.Var(shortString{&p.CorrelationID}, "correlation-id", "the property correlation_id")
	flags.Int64Var(&p.Timestamp, "timestamp", 0, "the property timestamp, in `seconds` since 1970")
}

func addPropertyFlags(flags *pflag.FlagSet, p *messages.Properties) {
	addRoutingPropertyFlags(flags, p)
	for _, property := range []struct {
		name  string
		value *string
	}{
		{"content_type", &p.ContentType}, {"content_encoding", &p.ContentEncoding}, {"reply_to", &p.ReplyTo},
		{"type", &p.Type}, {"app_id", &p.AppID}, {"user_id", &p.UserID},
	} {
		flags.Var(shortString{property.value}, strings.ReplaceAll(property.name, "_", "-"), "the property "+property.name)
	}
	flags.Uint8Var(&p.Priority, "priority", 0, "the property priority, a `number` up to 255")
	flags.Func("expiration", "a message dies after this `time`, such as 30s", func(text string) error {
		millis, err := parseMillis(text)
		p.Expiration = strconv.FormatInt(millis, 10)
		return err
	})
}

func (f *publishFlags) template(s *session) (*messages.Template, error) {
	template := &messages.Template{Properties: f.properties}
	if template.Properties.DeliveryMode = amqp.Persistent; s.isOn(transientFlag) {
		template.Properties.DeliveryMode = amqp.Transient
	}
	if f.exchange == wire.DefaultExchangeAlias {
		f.exchange = ""
	}
	if s.flags.Changed("exchange") {
		template.Exchange = &f.exchange
	}
	if s.flags.Changed("key") {
		template.RoutingKey = &f.key
	}
	if s.flags.Changed("queue") {
		template.Exchange, template.RoutingKey, template.OneQueue = new(""), &f.queue, true
	}
	if template.Exchange == nil && template.RoutingKey == nil && !f.jsonLines {
		return nil, errors.New("say where to publish: give --queue, or --exchange and --key")
	}
	return template, nil
}

func (f *publishFlags) source(s *session, bodies []string) (messages.Source, error) {
	template, err := f.template(s)
	switch {
	case err != nil:
		return nil, err
	case len(bodies) > 0 && (f.lines || f.jsonLines):
		return nil, errors.New("lines come from standard input, so give no BODY; for a file, write < FILE")
	case len(bodies) > 0:
		return template.Bodies(bodies), nil
	}
	if terminal.IsInput(s.stdin) {
		s.warn("Reading from the terminal. End with Ctrl-D.")
	}
	switch {
	case f.lines:
		return template.Lines(s.stdin), nil
	case f.jsonLines:
		return template.JSONLines(s.stdin), nil
	}
	return template.Whole(s.stdin), nil
}

func (f *publishFlags) run(s *session, bodies []string) error {
	source, err := f.source(s, bodies)
	if err != nil {
		return err
	}
	dial := s.client.DialAMQP
	if f.lines || f.jsonLines {
		dial = s.client.DialAMQPForBulk
	}
	conn, err := dial(s.ctx, s.vhost, "sluice publish")
	if err != nil {
		return err
	}
	progress := s.showProgress("Publishing", terminal.Messages, len(bodies) == 0 && terminal.IsInput(s.stdin))
	publishing := messages.Publishing{AllowUnroutable: f.allowUnroutable, Warn: s.warn, Progress: progress.Set}
	tally, err := publishing.Run(s.ctx, conn, source)
	progress.Stop()
	switch {
	case s.json:
		return errors.Join(withTally(err, tally), terminal.JSON(s.stdout, tally))
	case err != nil:
		return withTally(err, tally)
	case tally.Unroutable > 0:
		return s.say("Published %s; %s reached no queue.", plural(int64(tally.Sent), "message"), humanize.Comma(int64(tally.Unroutable)))
	}
	return s.say("Published %s.", plural(int64(tally.Published), "message"))
}

func withTally(err error, tally messages.Tally) error {
	if err == nil || tally.Sent == 0 || tally.Sent == 1 && tally.Unroutable+tally.Refused == 1 {
		return err
	}
	outcomes := []string{fmt.Sprintf("%d published", tally.Published)}
	add := func(count uint64, outcome string) {
		if count > 0 {
			outcomes = append(outcomes, fmt.Sprintf("%d %s", count, outcome))
		}
	}
	add(tally.Unroutable, "unroutable")
	add(tally.Refused, "refused")
	add(tally.Unconfirmed, "not confirmed")
	return fmt.Errorf("%w; stopped after sending %d: %s", err, tally.Sent, strings.Join(outcomes, ", "))
}
