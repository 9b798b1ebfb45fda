package cli

import (
	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
)

var (
	parameters = &noun{
		command: "parameter", name: "parameter", plural: "parameters", keys: []key{{"COMPONENT", "component"}, {"NAME", "name"}},
		columns: fields("component", "name", "value"), sample: "vhost-limits limits", fetch: listEverywhere("parameters"),
		locate: func(s *session, keys []string) apiclient.Path {
			return apiclient.API("parameters", keys[0], s.vhost, keys[1])
		},
	}
	globalParameters = &noun{
		command: "global-parameter", name: "global parameter", plural: "global parameters", route: "global-parameters",
		global: true, keys: byName, columns: fields("name", "value"), sample: "region",
	}
)

func parameterCommands() *cobra.Command {
	return parameterFamily(parameters, "Manage a vhost's runtime parameters", `'{"max-queues": 100}'`)
}

func globalParameterCommands() *cobra.Command {
	return parameterFamily(globalParameters, "Manage the broker's runtime parameters", "eu-west")
}

func parameterFamily(n *noun, short, sampleValue string) *cobra.Command {
	set := n.withKeys("set", "Create or replace one "+n.name, func(s *session, args []string) error {
		keys := args[:len(n.keys)]
		value, err := toJSON(args[len(keys)])
		if err != nil {
			return err
		}
		return n.save(s, object{"value": value}, "updated", keys...)
	})
	set.use += " VALUE"
	set.long = "A VALUE that is JSON keeps its type, and any other is text."
	set.examples[0] += " " + sampleValue
	return n.family(short, n.listCommand(), n.showCommand(), set.build(), n.deleteCommand(""))
}
