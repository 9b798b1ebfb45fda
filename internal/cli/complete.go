package cli

import (
	"context"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/cli/connect"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

// A shell hangs while it waits for completions.
const completionTimeout = 2 * time.Second

// addCompletionCommands makes cobra's a family. It would answer an unknown shell
// with success and its help, which the shell would then run.
func addCompletionCommands(root *cobra.Command) {
	root.InitDefaultCompletionCmd()
	given, _, _ := root.Find([]string{"completion"})
	shells := slices.Clone(given.Commands())
	for _, shell := range shells {
		shell.Example = indent([]string{"sluice completion " + shell.Name()})
	}
	root.RemoveCommand(given)
	root.AddCommand(family(given.Name(), "Print the script that completes commands and names in a shell", shells...))
}

// completer returns the choices for the argument after those given. Nil completes file names.
type completer func(s *session, given []string) []string

// names completes a noun's next key.
func (n *noun) names(s *session, given []string) (names []string) {
	member := n.keys[len(given)].member
	objects, _ := n.all(s.inVHost(), given, member) // no completion is all that a shell can show of an error
	for _, o := range objects {
		names = append(names, o.text(member))
	}
	return names
}

// anyName completes a noun's first key, whatever arguments came before.
func (n *noun) anyName(s *session, _ []string) []string { return n.names(s, nil) }

func words(choices ...string) completer {
	return func(*session, []string) []string { return choices }
}

func completeArguments(completers []completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, given []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		switch {
		case len(given) >= len(completers):
			return nil, cobra.ShellCompDirectiveNoFileComp
		case completers[len(given)] == nil:
			return nil, cobra.ShellCompDirectiveDefault
		}
		return complete(cmd, completers[len(given)], given, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

func completeFlag(choices completer) cobra.CompletionFunc {
	return func(cmd *cobra.Command, _ []string, prefix string) ([]cobra.Completion, cobra.ShellCompDirective) {
		return complete(cmd, choices, nil, prefix), cobra.ShellCompDirectiveNoFileComp
	}
}

// offer completes the values of one of cmd's flags.
func offer(cmd *cobra.Command, flag string, choices completer) {
	if err := cmd.RegisterFlagCompletionFunc(flag, completeFlag(choices)); err != nil {
		panic(err)
	}
}

func complete(cmd *cobra.Command, choices completer, given []string, prefix string) []cobra.Completion {
	ctx, cancel := context.WithTimeout(cmd.Context(), completionTimeout)
	defer cancel()
	s, err := openSession(ctx, cmd, (*connect.Flags).ClientWithoutAsking)
	if err != nil {
		return nil
	}
	defer s.client.Close()
	return slices.DeleteFunc(slices.Compact(slices.Sorted(slices.Values(choices(s, given)))), func(name string) bool {
		return name == "" || !strings.HasPrefix(name, prefix) || !isSafeForShell(name)
	})
}

// isSafeForShell keeps a name that another user chose from being run: bash's
// completion expands words, and puts a lone match on the command line unquoted.
func isSafeForShell(name string) bool {
	return terminal.Line(name) == name && !strings.ContainsAny(name, "$`;&|<()\\\"'!") &&
		!strings.Contains(strings.ReplaceAll(name, " -> ", ""), ">")
}
