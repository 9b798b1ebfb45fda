package cli

import (
	"fmt"
	"net/http"
	"reflect"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/wire"
)

var bindings = &noun{
	command: "binding", name: "binding", plural: "bindings", route: "bindings",
	keys:    []key{{"EXCHANGE", "source"}, {"DESTINATION", "destination"}},
	columns: append(fields("source", "destination"), field("KIND", "destination_type"), field("KEY", "routing_key"), field("ARGUMENTS", "arguments")),
	// The default exchange has one for each queue, which says nothing.
	only: func(binding object) bool { return binding.text("source") != "" },
}

func bindingCommands() *cobra.Command {
	return bindings.family("Bind queues, streams and exchanges to exchanges", bindings.listCommand(),
		bindingCommand((*binding).add, command{
			use: "add EXCHANGE DESTINATION [KEY]", aliases: []string{"declare", "create"}, short: "Bind a queue, a stream or an exchange",
			long: pairsHelp,
			examples: []string{
				"sluice binding add shop orders 'order.#'",
				"sluice binding add amq.headers reports --arg x-match=any --arg format=pdf",
				"sluice binding add shop audit '#' --to-exchange",
			},
			complete: []completer{exchanges.names, destinationNames},
		}),
		bindingCommand((*binding).delete, command{
			use: "delete EXCHANGE DESTINATION [KEY]", aliases: []string{"rm"}, short: "Delete the binding with this key and these arguments",
			examples: []string{"sluice binding delete shop orders 'order.#'"},
			complete: []completer{bindings.names, bindings.names},
		}))
}

const toExchangeFlag = "to-exchange"

func destinationNames(s *session, _ []string) []string { return destinationKind(s).names(s, nil) }

func destinationKind(s *session) *noun {
	if s.isOn(toExchangeFlag) {
		return exchanges
	}
	return queues
}

type binding struct {
	Key       string     `json:"routing_key"`
	Arguments wire.Table `json:"arguments"`

	source, destination string
}

func bindingCommand(run func(*binding, *session) error, c command) *cobra.Command {
	var b binding
	c.run = func(s *session, args []string) error {
		if b.source, b.destination = exchangeSegment(args[0]), args[1]; len(args) > 2 {
			b.Key = args[2]
		}
		if _, err := exchanges.one(s, b.source); err != nil {
			return err
		}
		if _, err := destinationKind(s).one(s, b.destination); err != nil {
			return err
		}
		return run(&b, s)
	}
	cmd := c.build()
	b.Arguments = addArgumentsFlag(cmd.Flags())
	cmd.Flags().Bool(toExchangeFlag, false, "DESTINATION is an exchange")
	return cmd
}

func (b *binding) path(s *session) apiclient.Path {
	return apiclient.API("bindings", s.vhost, "e", b.source, destinationKind(s).name[:1], b.destination)
}

func (b *binding) add(s *session) error {
	if _, err := apiclient.Send(s.ctx, s.client, http.MethodPost, b.path(s), b); err != nil {
		return err
	}
	return bindings.done(s, "added", b.source, b.destination)
}

// delete looks the binding up, as only the broker knows the key that names it.
func (b *binding) delete(s *session) error {
	between, err := s.list(b.path(s))
	if err != nil {
		return err
	}
	found := slices.IndexFunc(between, func(o object) bool {
		return o.text("routing_key") == b.Key && reflect.DeepEqual(decoded[wire.Table](o["arguments"]), b.Arguments)
	})
	if found < 0 {
		return fmt.Errorf("there is no %s with the key %q and these arguments: see sluice binding list",
			bindings.describe(s, []string{b.source, b.destination}), b.Key)
	}
	if err := s.client.Delete(s.ctx, b.path(s).Join(between[found].text("properties_key"))); err != nil {
		return err
	}
	return bindings.done(s, "deleted", b.source, b.destination)
}
