package main

import (
	"errors"
	"os"
	"os/signal"
	"runtime/debug"
	"syscall"

	"github.com/spf13/cobra"
	"go.uber.org/zap"
	"golang.org/x/term"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

// gcPercent is under Go's 100, which saves about 10 MB. Messages make little garbage.
const gcPercent = 70

func newServeCommand() *cobra.Command {
	cmd := &cobra.Command{
		Use:   "serve",
		Short: "Run the broker in the foreground",
		Long: `Run the broker in the foreground until SIGINT or SIGTERM. It logs to standard error.
SIGHUP has it read its certificates again at once.

A setting comes from its flag, else its variable (--data-dir is SLUICE_DATA_DIR),
else the --config file, where its key is the flag's name.`,
		Example: `  sluice serve --data-dir /var/lib/sluice
  sluice serve --amqp-listen :5672 --admin-user ops --admin-password-file /run/secrets/sluice
  sluice serve --amqps-listen :5671 --tls-cert fullchain.pem --tls-key privkey.pem
  sluice serve --config sluice.yaml --load-definitions definitions.json`,
		Args: func(_ *cobra.Command, arguments []string) error {
			if len(arguments) > 0 { // not shown, as one may be part of a password
				return errors.New("serve takes only flags: name a settings file with --config, quote a value that has spaces, and give a switch its value with =")
			}
			return nil
		},
		RunE: func(cmd *cobra.Command, _ []string) error {
			cfg, err := config.Load(cmd.Flags())
			if err != nil {
				return err
			}
			return serve(cfg)
		},
	}
	cmd.Flags().SortFlags = false
	config.AddFlags(cmd.Flags())
	return cmd
}

func serve(cfg config.Config) error {
	inTerminal := term.IsTerminal(int(os.Stderr.Fd()))
	log, err := newLogger(cfg, os.Stderr, inTerminal)
	if err != nil {
		return err
	}

	// Caught from before the start until the exit: make and timeout deliver a
	// signal twice, and the second must not cut the shutdown short.
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, os.Interrupt, syscall.SIGTERM)
	reload := make(chan os.Signal, 1)
	if inTerminal && cfg.TLSCert == "" {
		signal.Notify(stop, syscall.SIGHUP) // the terminal has closed
	} else {
		signal.Notify(reload, syscall.SIGHUP)
	}
	// Losing the reader of the log is no reason to drop clients.
	signal.Ignore(syscall.SIGPIPE)

	b, err := broker.Start(cfg, broker.WithLogger(log))
	if err != nil {
		return err
	}
	// Otherwise garbage could double what the broker holds.
	if os.Getenv("GOGC") == "" {
		debug.SetGCPercent(gcPercent)
	}
	debug.SetMemoryLimit(min(b.HeapLimit(), debug.SetMemoryLimit(-1)))
	for {
		select {
		case <-reload:
			log.Info("SIGHUP: any certificates are read again; other settings need a restart")
			_ = b.ReloadCertificates() // the broker logs it
		case received := <-stop:
			log.Info("shutting down", zap.Stringer("signal", received))
			return b.Close()
		case <-b.Failed():
			return b.Close()
		}
	}
}
