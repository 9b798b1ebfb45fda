package main

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/cli/connect"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/migrate"
)

var errNoSource = errors.New("name the source's management API with a flag, as in --from-url http://rabbit:15672")

func newMigrateCommand() *cobra.Command {
	var options migrate.Options
	var asJSON bool
	cmd := &cobra.Command{
		Use:   "migrate --from-url URL",
		Short: "Move definitions and messages from a live RabbitMQ into Sluice",
		Long: `Copy a broker's definitions into Sluice, then move the messages of its queues and
copy those of its streams. The --from flags name the source, and the others Sluice.
Both logins must be administrators. Stop the source's consumers first.

A queue's message is removed from the source once Sluice has confirmed it. To resume
after any interruption, run the same command again. Ctrl-C leaves no duplicates; a
kill or a lost connection may leave up to --window in each queue that was under way.

The exit status is 0 only if nothing is left.`,
		Example: `  sluice migrate --from-url http://rabbit:15672 --from-user admin --definitions-only
  sluice migrate --from-url http://rabbit:15672 --from-user admin
  sluice migrate --from-url http://rabbit:15672 --from-user admin --vhost shop --json`,
		Args: func(_ *cobra.Command, args []string) error {
			if len(args) > 0 { // not quoted, as a URL may hold a password
				return errNoSource
			}
			return nil
		},
	}
	flags := cmd.Flags()
	source, target := connect.AddFlags(flags, "from-"), connect.AddFlags(flags, "")
	flags.StringArrayVarP(&options.VHosts, "vhost", "V", nil, "migrate only this `vhost` and its users; may be repeated")
	flags.BoolVar(&options.SkipMessages, "definitions-only", false, "move no messages, and so leave the source as it is")
	flags.BoolVar(&options.SkipDefinitions, "messages-only", false, "import no definitions")
	flags.IntVar(&options.Window, "window", migrate.DefaultWindow, "the most `messages` of one queue to have on their way at once")
	flags.BoolVar(&asJSON, "json", false, "print the summary as JSON")
	cmd.MarkFlagsMutuallyExclusive("definitions-only", "messages-only")

	cmd.RunE = func(cmd *cobra.Command, _ []string) (err error) {
		if _, origin := connect.Setting(flags, "from-url"); origin == "" {
			return errNoSource
		}
		// Either guess could hurt: to empty vhosts that were not meant, or to call one of them all.
		if _, origin := connect.Setting(flags, "vhost"); origin != "" && !flags.Changed("vhost") {
			return fmt.Errorf("%s is set: give --vhost to migrate one vhost, or unset it to migrate all", origin)
		}
		if options.Source, err = source.Client(cmd.Context()); err != nil {
			return err
		}
		defer options.Source.Close()
		if options.Target, err = target.Client(cmd.Context()); err != nil {
			return err
		}
		defer options.Target.Close()

		display := migrate.NewDisplay(cmd.ErrOrStderr())
		options.Progress = display
		report, err := migrate.Run(cmd.Context(), options)
		display.Close()
		if asJSON {
			return errors.Join(err, terminal.JSON(cmd.OutOrStdout(), report))
		}
		return errors.Join(err, report.Print(cmd.OutOrStdout()))
	}
	return cmd
}
