package cli

import (
	"cmp"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/wire"
)

func exchangeSegment(name string) string { return cmp.Or(name, wire.DefaultExchangeAlias) }

func exchangePath(s *session, keys []string) apiclient.Path {
	return apiclient.API("exchanges", s.vhost, exchangeSegment(keys[0]))
}

var exchanges = &noun{
	command: "exchange", name: "exchange", plural: "exchanges", route: "exchanges", keys: byName, sample: "shop",
	columns: append(append([]column{{"NAME", "name", asExchange}}, fields("type", "durable", "policy")...),
		rate("IN/S", "publish_in"), rate("OUT/S", "publish_out"), field("ARGUMENTS", "arguments")),
	locate: exchangePath,
	guard: func(s *session, keys []string) (plan deletion, _ error) {
		exchange, err := s.get(exchangePath(s, keys))
		if exchange.text("type") == "x-delayed-message" || exchange.isTrue("arguments.x-delayed-exchange") ||
			exchange.isTrue("effective_policy_definition.delayed-message") {
			plan.loss = "loses the messages that it is delaying"
		}
		if s.isOn(ifUnusedFlag) {
			plan.conditions = []string{ifUnusedFlag}
		}
		return plan, err
	},
}

func exchangeCommands() *cobra.Command {
	remove := exchanges.deleteCommand("Its bindings go with it.")
	remove.Flags().Bool(ifUnusedFlag, false, "fail if anything is bound to it")
	return exchanges.family("Manage exchanges", exchanges.listCommand(), exchanges.showCommand(), declareExchangeCommand(), remove)
}

func declareExchangeCommand() *cobra.Command {
	var d declaration
	cmd := d.build(command{
		use: "declare NAME", short: "Create an exchange",
		examples: []string{
			"sluice exchange declare shop --type topic",
			"sluice exchange declare later --type x-delayed-message --arg x-delayed-type=direct",
		},
		run: d.declare(exchanges),
	})
	flags := cmd.Flags()
	flags.StringVarP(&d.Type, "type", "t", "direct", "its `type`: direct, topic, fanout, headers, x-consistent-hash or x-delayed-message")
	addShorthand(flags, d.Arguments, "alternate-exchange", "alternate-exchange", parseText, "the `exchange` for what this one cannot route")
	flags.BoolVar(&d.Internal, "internal", false, "let only other exchanges publish to it")
	d.addLifetimeFlags(cmd, "binding")
	offer(cmd, "type", words("direct", "topic", "fanout", "headers", "x-consistent-hash", "x-delayed-message"))
	offer(cmd, "alternate-exchange", exchanges.names)
	return cmd
}
