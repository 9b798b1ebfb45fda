package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
)

var (
	vhostLimits = limitsOf(vhosts, "VHOST")
	userLimits  = limitsOf(users, "USER")
)

func limitsOf(owner *noun, argument string) *noun {
	route := owner.name + "-limits"
	return &noun{
		command: owner.command + " limit", name: "limit", plural: "limits", route: route, global: true,
		keys:    []key{{argument, owner.name}, {"LIMIT", "name"}},
		columns: fields(owner.name, "name", "value"), sample: owner.sample + " max-connections",
		// The API gives each owner's limits as one object.
		fetch: func(s *session, _ []string) (limits []object, err error) {
			owners, err := s.list(apiclient.API(route))
			for _, o := range owners {
				values := decoded[object](o["value"])
				for _, name := range slices.Sorted(maps.Keys(values)) {
					limit := object{owner.name: o[owner.name], "value": values[name]}
					limit.set("name", name)
					limits = append(limits, limit)
				}
			}
			return limits, err
		},
	}
}

func limitCommands(n, owner *noun, first, second string) *cobra.Command {
	set := n.withKeys("set", "Set "+first+" or "+second, func(s *session, args []string) error {
		value, err := parseInteger(args[2])
		if err != nil {
			return fmt.Errorf("NUMBER: %w", err)
		}
		if _, err := s.put(n.path(s, args[:2]...), map[string]int64{"value": value}); err != nil {
			return owner.explain(s, err, args[0])
		}
		return n.done(s, "set", args[:2]...)
	})
	set.use += " NUMBER"
	set.examples[0] += " 100"
	set.complete = []completer{owner.names, words(first, second)}
	return n.family("Limit a "+owner.name+"'s "+first+" and "+second, n.listCommand(), set.build(), n.deleteCommand(""))
}
