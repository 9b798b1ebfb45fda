package cli

import (
	"fmt"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/wire"
)

var (
	queues = &noun{
		command: "queue", name: "queue", plural: "queues, streams and groups", route: "queues", keys: byName, sample: "orders",
		columns: append(fields("name", "type"), field("READY", "messages_ready"), field("UNACKED", "messages_unacknowledged"),
			field("CONSUMERS", "consumers"), rate("IN/S", "publish"), rate("OUT/S", "deliver_get"), field("POLICY", "policy")),
		guard: guardQueue(func(object) bool { return true }, "queue"),
	}
	queueTypes = words("classic", "quorum", "stream")
)

func plural(count int64, singular string) string {
	return humanize.Comma(count) + " " + english.PluralWord(int(count), singular, "")
}

func queuePath(s *session, name string) apiclient.Path { return apiclient.API("queues", s.vhost, name) }

// guardQueue looks at a queue before it is deleted by the command for one kind of them.
func guardQueue(isKind func(object) bool, kind string) func(*session, []string) (deletion, error) {
	return func(s *session, keys []string) (plan deletion, _ error) {
		name := keys[len(keys)-1]
		queue, err := s.get(queuePath(s, name))
		if err != nil {
			return plan, err
		}
		if !isKind(queue) {
			return plan, fmt.Errorf("%q is not a %s: see sluice %[2]s list", name, kind)
		}
		if s.isOn(ifUnusedFlag) {
			plan.conditions = []string{ifUnusedFlag}
		}
		held := plural(queue.count("messages"), "message")
		switch {
		case s.isOn(ifEmptyFlag):
			plan.conditions = append(plan.conditions, ifEmptyFlag)
			// The broker's own check passes over messages that are with a consumer.
			if queue.count("messages") > 0 {
				return plan, fmt.Errorf("%s %q is not empty: it has %s", kind, name, held)
			}
		case isStream(queue):
			plan.loss = "loses its " + held + ", and its positions and groups"
		case isGroup(queue):
			plan.loss = "loses its place in the stream, " + held + " behind the end"
		case queue.count("messages") > 0:
			plan.loss = "loses its " + held
		case !s.isOn(yesFlag):
			plan.conditions = append(plan.conditions, ifEmptyFlag) // in case one arrives meanwhile
		}
		return plan, nil
	}
}

func queueCommands() *cobra.Command {
	return queues.family("Manage queues, and look at or take their messages",
		queues.listCommand(), queues.showCommand(), declareQueueCommand(), browseCommand(), getCommand(), redriveCommand(),
		purgeCommand(queues), deleteQueueCommand(queues))
}

func deleteQueueCommand(n *noun) *cobra.Command {
	cmd := n.deleteCommand("If anything would be lost it asks first, and a script must give --yes.")
	cmd.Flags().Bool(ifEmptyFlag, false, "fail if it has messages")
	cmd.Flags().Bool(ifUnusedFlag, false, "fail if it has consumers")
	return cmd
}

func declareQueueCommand() *cobra.Command {
	var d declaration
	cmd := d.build(command{
		use: "declare NAME", short: "Create a queue",
		examples: []string{
			"sluice queue declare orders",
			"sluice queue declare jobs --type quorum --delivery-limit 5 --dead-letter-exchange failed",
			"sluice queue declare recent --message-ttl 10m --max-length 1000 --arg x-single-active-consumer=true",
		},
		run: d.declare(queues),
	})
	flags := cmd.Flags()
	addShorthand(flags, d.Arguments, "type", "x-queue-type", parseText, "its `type`: classic, quorum or stream")
	addShorthand(flags, d.Arguments, "message-ttl", "x-message-ttl", parseMillis, "a message dies after this `time`")
	addShorthand(flags, d.Arguments, "expires", "x-expires", parseMillis, "delete the queue once it is unused for this `time`")
	addLengthFlags(flags, d.Arguments)
	addShorthand(flags, d.Arguments, "overflow", "x-overflow", parseText, "the `action` when it is full: drop-head, reject-publish or reject-publish-dlx")
	addShorthand(flags, d.Arguments, "max-priority", "x-max-priority", parseInteger, "the highest priority, a `number` up to 255")
	addDeliveryFlags(cmd, d.Arguments)
	d.addLifetimeFlags(cmd, "consumer")
	offer(cmd, "type", queueTypes)
	offer(cmd, "overflow", words("drop-head", "reject-publish", "reject-publish-dlx"))
	return cmd
}

func addLengthFlags(flags *pflag.FlagSet, arguments wire.Table) {
	addShorthand(flags, arguments, "max-length", "x-max-length", parseInteger, "keep at most this `number` of messages")
	addShorthand(flags, arguments, "max-length-bytes", "x-max-length-bytes", parseSize, "keep bodies of at most this `size` in all, such as 10GB")
}

// addDeliveryFlags defines those that a queue and a group share.
func addDeliveryFlags(cmd *cobra.Command, arguments wire.Table) {
	flags := cmd.Flags()
	addShorthand(flags, arguments, "delivery-limit", "x-delivery-limit", parseInteger, "a message dies when it is requeued more than this `number` of times")
	addShorthand(flags, arguments, "dead-letter-exchange", "x-dead-letter-exchange", parseText, "the `exchange` for messages that die")
	addShorthand(flags, arguments, "dead-letter-routing-key", "x-dead-letter-routing-key", parseText, "the routing `key` that they get")
	addShorthand(flags, arguments, "order-by", "x-order-by", parseText, "deliver one at a time for each `key`: routing-key or header:NAME")
	offer(cmd, "dead-letter-exchange", exchanges.names)
}

func purgeCommand(n *noun) *cobra.Command {
	c := n.withKeys("purge", "Delete all the messages that wait in a "+n.name, func(s *session, keys []string) error {
		queue, err := n.one(s, keys...)
		if err != nil {
			return err
		}
		// Even a purge of an empty queue asks, as messages may arrive before it does.
		if err := s.confirm(fmt.Sprintf("purging %s loses its %s", n.describe(s, keys), plural(queue.count("messages_ready"), "message"))); err != nil {
			return err
		}
		if err := s.client.Delete(s.ctx, n.path(s, keys...).Join("contents")); err != nil {
			return n.explain(s, err, keys...)
		}
		return n.done(s, "purged", keys...)
	})
	c.long = "It asks first, and a script must give --yes."
	return addYesFlag(c.build())
}

func redriveCommand() *cobra.Command {
	var body struct {
		Count uint64 `json:"count,omitzero"`
	}
	c := queues.withKeys("redrive", "Move dead letters back to the queues in which they died", func(s *session, keys []string) error {
		if s.flags.Changed("count") && body.Count == 0 {
			return errNoCount
		}
		progress := terminal.ShowProgress(s.stderr, "Redriving", terminal.Nothing)
		result, err := s.patient().post[object](queuePath(s, keys[0]).Join("redrive"), body)
		progress.Stop()
		switch {
		case err != nil && s.ctx.Err() != nil:
			return fmt.Errorf("%w: each message is either moved or still in %q, so run this again for the rest", err, keys[0])
		case err != nil:
			return queues.explain(s, err, keys...)
		}
		return s.report(result, "Moved %s back; %s left in %q.", plural(result.count("moved"), "message"), humanize.Comma(result.count("left")), keys[0])
	})
	c.long = "Each leaves this queue in the same write that puts it in the other. One with nowhere to go stays."
	c.examples = []string{"sluice queue redrive failed", "sluice queue redrive failed --count 10"}
	cmd := c.build()
	cmd.Flags().Uint64VarP(&body.Count, "count", "n", 0, "move at most this `number` of messages, instead of all")
	return cmd
}
