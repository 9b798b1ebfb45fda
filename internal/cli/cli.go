// Package cli holds the commands of the sluice program that talk to a running broker.
//
// A [noun] describes one kind of object, and yields its list, show and delete
// commands. Any other command is a [command] of its own. Each runs in a [session].
package cli

import (
	"fmt"
	"math"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/internal/cli/connect"
)

// The headings of the program's help.
const (
	operateGroup  = "operate"
	topologyGroup = "topology"
	accessGroup   = "access"
)

// AddCommands adds all of this package's commands to root.
func AddCommands(root *cobra.Command) {
	add := func(id, title string, commands ...*cobra.Command) {
		root.AddGroup(&cobra.Group{ID: id, Title: title})
		for _, command := range commands {
			command.GroupID = id
			addSessionFlags(command.PersistentFlags())
			_ = command.RegisterFlagCompletionFunc(vhostFlag, completeFlag(vhosts.names)) // the flag exists
			root.AddCommand(command)
		}
	}
	add(operateGroup, "Watch and operate a broker:",
		statusCommand(), healthCommand(), metricsCommand(), nodeCommands(), clusterNameCommand(),
		connectionCommands(), channelCommands(), consumerCommands(), definitionsCommands(), backupCommand())
	add(topologyGroup, "Messages and topology:",
		publishCommand(), queueCommands(), streamCommands(), groupCommands(), positionCommands(),
		exchangeCommands(), bindingCommands(), explainCommand(), policyCommands(policies), policyCommands(operatorPolicies),
		parameterCommands(), globalParameterCommands())
	add(accessGroup, "Access:",
		whoamiCommand(), vhostCommands(), userCommands(), permissionCommands(), topicPermissionCommands())
	root.AddCommand(foreignCommand())
	addCompletionCommands(root)

	// Cobra would take the word after a leading --json for its value.
	root.Flags().Bool(jsonFlag, false, "")
	root.Flags().Lookup(jsonFlag).Hidden = true
}

const (
	vhostFlag = "vhost"
	jsonFlag  = "json"
)

func addSessionFlags(flags *pflag.FlagSet) {
	flags.SortFlags = false
	flags.StringP(vhostFlag, "V", "", "the `vhost` to work in; without it lists cover all, and other commands use /")
	flags.Bool(jsonFlag, false, "print JSON")
	connect.AddFlags(flags, "")
}

// command is one thing to do with a broker.
type command struct {
	use         string // the name, then ARGUMENT, [OPTIONAL] or [MANY...]
	aliases     []string
	short, long string
	examples    []string
	complete    []completer // for each argument
	run         func(s *session, args []string) error
}

func (c command) build() *cobra.Command {
	built := &cobra.Command{
		Use: c.use, Aliases: c.aliases, Short: c.short, Example: indent(c.examples),
		Args: CheckArguments, ValidArgsFunction: completeArguments(c.complete),
		RunE: func(cmd *cobra.Command, args []string) error {
			s, err := openSession(cmd.Context(), cmd, (*connect.Flags).Client)
			if err != nil {
				return err
			}
			defer s.client.Close()
			return c.run(s, args)
		},
	}
	if c.long != "" {
		built.Long = c.short + ".\n\n" + c.long
	}
	built.Flags().SortFlags = false
	return built
}

// CheckArguments holds the number of arguments to what cmd.Use names. It quotes
// none, as a stray one may be a password.
func CheckArguments(cmd *cobra.Command, args []string) error {
	wanted := strings.Fields(cmd.Use)[1:]
	usage := strings.Join(append([]string{cmd.CommandPath()}, wanted...), " ")
	most := len(wanted)
	if strings.Contains(cmd.Use, "...") {
		most = math.MaxInt
	}
	switch {
	case len(args) > most:
		return fmt.Errorf("too many arguments: write %s, and see --help for its flags", usage)
	case len(args) < len(wanted) && !strings.HasPrefix(wanted[len(args)], "["):
		return fmt.Errorf("%s is missing: write %s", strings.TrimSuffix(wanted[len(args)], "..."), usage)
	}
	return nil
}

func indent(lines []string) string { return "  " + strings.Join(lines, "\n  ") }

// family returns the parent of commands. Its examples are the first of each of theirs.
func family(name, short string, commands ...*cobra.Command) *cobra.Command {
	parent := &cobra.Command{
		Use: name, Short: short, SuggestionsMinimumDistance: 2, DisableFlagsInUseLine: true,
		// Without this cobra answers a mistyped command with help and success.
		RunE: func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return cmd.Help()
			}
			advice := fmt.Sprintf("see %s --help", cmd.CommandPath())
			if similar := cmd.SuggestionsFor(args[0]); len(similar) > 0 {
				advice = "did you mean " + similar[0] + "?"
			}
			return fmt.Errorf("%s has no command %q: %s", cmd.CommandPath(), args[0], advice)
		},
	}
	var examples []string
	for _, command := range commands {
		first, _, _ := strings.Cut(command.Example, "\n")
		examples = append(examples, first)
	}
	parent.Example = strings.Join(examples, "\n")
	parent.AddCommand(commands...)
	return parent
}
