package main

import (
	"fmt"
	"io"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/cli"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

func newRestoreCommand() *cobra.Command {
	command := &cobra.Command{
		Use:   "restore FILE",
		Short: "Unpack a backup into a new data directory",
		Long: `Unpack what sluice backup wrote into a data directory that is empty or missing, for a broker
to start on. An archive that is cut short or damaged is refused, and leaves the directory empty.
A FILE of - is standard input.

The data directory is found as sluice serve finds it.`,
		Example: `  sluice restore sluice.tar --data-dir /var/lib/sluice
  zstd -dc sluice.tar.zst | sluice restore - --data-dir /var/lib/sluice`,
		Args: cli.CheckArguments,
		RunE: runRestore,
	}
	addDataDirFlags(command.Flags())
	command.Flags().Bool("json", false, "print JSON")
	return command
}

func runRestore(command *cobra.Command, args []string) error {
	cfg, err := config.Load(command.Flags())
	if err != nil {
		return err
	}
	archive, err := cli.OpenFile(args[0], command.InOrStdin())
	if err != nil {
		return err
	}
	defer func() { _ = archive.Close() }()
	progress := terminal.ShowProgress(command.ErrOrStderr(), "Restoring", terminal.Bytes)
	err = broker.Restore(io.TeeReader(terminal.Interruptible(command.Context(), archive), progress), cfg.DataDir)
	if progress.Stop(); err != nil {
		return err
	}
	if asJSON, _ := command.Flags().GetBool("json"); asJSON {
		return terminal.JSON(command.OutOrStdout(), map[string]string{"data_dir": cfg.DataDir})
	}
	_, err = fmt.Fprintln(command.OutOrStdout(), terminal.Line("Restored into "+cfg.DataDir+"."))
	return err
}
