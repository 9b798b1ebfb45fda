package cli

import (
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/wire"
)

var (
	policies         = policyNoun("policy", "policies")
	operatorPolicies = policyNoun("operator policy", "operator policies")
)

func policyNoun(name, plural string) *noun {
	return &noun{
		command: strings.ReplaceAll(name, " ", "-"), name: name, plural: plural, route: strings.ReplaceAll(plural, " ", "-"),
		keys: byName, sample: "short-lived", columns: fields("name", "pattern", "apply-to", "priority", "definition"),
	}
}

type policy struct {
	Pattern    string     `json:"pattern"`
	ApplyTo    string     `json:"apply-to"`
	Priority   int64      `json:"priority"`
	Definition wire.Table `json:"definition"`
}

func policyCommands(n *noun) *cobra.Command {
	short, applyTo := "Apply arguments to queues, streams and exchanges by name", "all"
	if n == operatorPolicies {
		short, applyTo = "Set limits that no policy or argument can raise", "queues"
	}
	return n.family(short, n.listCommand(), n.showCommand(), setPolicyCommand(n, applyTo), n.deleteCommand(""))
}

func setPolicyCommand(n *noun, applyTo string) *cobra.Command {
	body := policy{Definition: wire.Table{}}
	cmd := command{
		use: "set NAME PATTERN KEY=VALUE...", short: "Create or replace one " + n.name,
		long: "It applies at once to all whose name matches the regular expression PATTERN, so a lower limit drops messages.\n" +
			pairsHelp + " One JSON object will do for all the pairs.",
		examples: []string{
			n.example(`set short-lived '^tmp\.' message-ttl=60000 max-length=1000 --apply-to queues`),
			n.example(`set bounded '.*' '{"max-length-bytes": 1000000000}' --priority 5`),
		},
		complete: []completer{n.names},
		run: func(s *session, args []string) error {
			body.Pattern = args[1]
			for _, pair := range args[2:] {
				if err := pairs(body.Definition).Set(pair); err != nil {
					return fmt.Errorf("%q: %w", pair, err)
				}
			}
			return n.save(s, body, "updated", args[0])
		},
	}.build()
	cmd.Flags().StringVar(&body.ApplyTo, "apply-to", applyTo, "the `kind` to apply to: all, exchanges, queues, classic_queues, quorum_queues or streams")
	cmd.Flags().Int64Var(&body.Priority, "priority", 0, "of those that match, the one with the highest `number` applies")
	offer(cmd, "apply-to", words("all", "exchanges", "queues", "classic_queues", "quorum_queues", "streams"))
	return cmd
}
