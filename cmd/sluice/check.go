package main

import (
	"errors"
	"fmt"
	"os"
	"os/signal"
	"syscall"

	"github.com/dustin/go-humanize"
	"github.com/dustin/go-humanize/english"
	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/store"
)

const salvageFlag = "salvage"

func newCheckCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "check",
		Short: "Verify a stopped broker's data directory, or salvage it",
		Long: `Read all of a data directory that no broker is using, and list each damaged file
and each queue or stream that it affects. Nothing in the directory is changed.
The exit status is 1 if there is damage.

With --salvage, also copy all that is readable into a new directory for a broker
to start on. The exit status is then 0 once that copy is complete.

The data directory is found as sluice serve finds it.`,
		Example: `  sluice check --data-dir /var/lib/sluice
  sluice check --data-dir /var/lib/sluice --salvage /var/lib/sluice.new`,
		Args: cobra.NoArgs,
		RunE: runCheck,
	}
	addDataDirFlags(command.Flags())
	command.Flags().String(salvageFlag, "", "copy all that is readable into this new or empty `directory`")
	command.Flags().Bool("json", false, "print JSON")
	return command
}

// addDataDirFlags accepts all settings, so that the command line of serve will do.
func addDataDirFlags(flags *pflag.FlagSet) {
	config.AddFlags(flags)
	flags.VisitAll(func(flag *pflag.Flag) { flag.Hidden = flag.Name != "data-dir" && flag.Name != "config" })
}

type checkResult struct {
	Files       int      `json:"files"`
	Bytes       int64    `json:"bytes"`
	Definitions int      `json:"definitions"`
	Messages    uint64   `json:"messages"`
	Findings    []string `json:"findings"`
	SalvagedTo  string   `json:"salvaged_to,omitempty"`
}

func runCheck(command *cobra.Command, _ []string) error {
	cfg, err := config.Load(command.Flags())
	if err != nil {
		return err
	}
	salvage := command.Flag(salvageFlag)
	salvageDir := salvage.Value.String()
	if salvage.Changed && salvageDir == "" {
		return errors.New("--salvage needs a directory")
	}
	// The check watches no context, and a signal may end it at any point.
	signal.Reset(os.Interrupt, syscall.SIGTERM)
	var printErr error
	bar := terminal.NewBar(command.ErrOrStderr(), checkSteps, progressbar.OptionSetDescription("Checking"))
	asJSON, _ := command.Flags().GetBool("json")
	say := func(line string) {
		if asJSON {
			return
		}
		_ = bar.Clear()
		if _, err := fmt.Fprintln(command.OutOrStdout(), terminal.Line(line)); err != nil {
			printErr = err
		}
	}
	findings := []string{}
	summary, err := broker.Check(store.ExamineOptions{
		Dir: cfg.DataDir, SalvageDir: salvageDir,
		Found: func(finding string) {
			findings = append(findings, finding)
			say(finding)
		},
		Progress: func(done, total int64) { _ = bar.Set64(checkSteps * done / (total + 1)) },
	})
	if _ = bar.Clear(); err != nil {
		return err
	}
	if asJSON {
		printErr = terminal.JSON(command.OutOrStdout(),
			checkResult{summary.Files, summary.FileBytes, summary.Definitions, summary.Messages, findings, salvageDir})
	}
	say(fmt.Sprintf("Checked %s (%s): %s and %s are readable.",
		english.Plural(summary.Files, "file", ""), humanize.IBytes(uint64(summary.FileBytes)),
		english.Plural(summary.Definitions, "definition", ""), english.Plural(int(summary.Messages), "message", "")))
	if summary.Findings == 0 {
		say("No damage found.")
	}
	if salvageDir != "" {
		say("Copied them to " + salvageDir + ".")
	} else if summary.Findings > 0 {
		return fmt.Errorf("%s is damaged: restore a backup, or run this again with --salvage NEWDIR", cfg.DataDir)
	}
	return printErr
}

const checkSteps = 1000
