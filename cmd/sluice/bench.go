package main

import (
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/schollz/progressbar/v3"
	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/bench"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

type benchFlags struct {
	// The addresses are parsed after the flags, whose errors would quote a password.
	url, peer string
	json      bool
	plan      bench.Plan
}

func newBenchCommand() *cobra.Command {
	var options benchFlags
	command := &cobra.Command{
		Use:   "bench [WORKLOAD...]",
		Short: "Measure an AMQP broker, alone or beside another",
		Long:  benchHelp(),
		Example: `  sluice bench transient durable
  sluice bench --url amqp://127.0.0.1:5672 --peer amqp://127.0.0.1:5673`,
		RunE: options.run,
	}
	for _, workload := range bench.Workloads() {
		command.ValidArgs = append(command.ValidArgs, cobra.CompletionWithDesc(workload.Name, workload.Summary))
	}
	flags := command.Flags()
	flags.StringVar(&options.url, "url", "amqp://127.0.0.1:5672", "the broker to measure, as an amqp:// or amqps:// `URL`")
	flags.StringVar(&options.peer, "peer", "", "the `URL` of a second broker, to compare with")
	flags.DurationVar(&options.plan.Duration, "duration", 3*time.Second, "how long each run publishes")
	flags.IntVar(&options.plan.Runs, "runs", 3, "runs of each workload on each broker; the median is reported")
	flags.StringVar((*string)(&options.plan.Client), "client", string(bench.RawClient),
		"raw writes frames directly; amqp091 uses that library, as an application would")
	flags.DurationVar(&options.plan.StallTimeout, "stall-timeout", 30*time.Second, "fail when a broker makes no progress for this long")
	flags.BoolVar(&options.json, "json", false, "print JSON instead of tables")
	return command
}

func benchHelp() string {
	var help strings.Builder
	help.WriteString(`Measure an AMQP 0-9-1 broker, and check that every message arrives once and in order.
With --peer, two brokers take turns and their ratio is shown beside Sluice's goal against RabbitMQ.

Consumer groups, exact filters and delay are compared with a baseline workload on the same broker, which
is run too. They never run on the peer. If --url is not Sluice they are skipped, and naming one is an error.
The goals are for the raw client, and are shown only with it. Some workloads have none.

Workloads (all of them, unless some are named; bodies are 256 bytes of JSON):`)
	for _, workload := range bench.Workloads() {
		fmt.Fprintf(&help, "\n  %-15s%s", workload.Name, workload.Summary)
	}
	return help.String()
}

func (f *benchFlags) run(command *cobra.Command, names []string) error {
	plan, err := f.planFor(names)
	if err != nil {
		return err
	}
	bar := terminal.NewBar(command.ErrOrStderr(), 1,
		progressbar.OptionShowCount(), progressbar.OptionSetPredictTime(false), progressbar.OptionThrottle(0))
	plan.Progress = func(step bench.Step) {
		bar.ChangeMax(step.Total)
		bar.Describe(fmt.Sprintf("%-13s %s", step.Workload, step.Address))
		_ = bar.Set(step.Done)
	}
	report, err := bench.Run(command.Context(), plan)
	_ = bar.Clear()

	switch {
	case len(report.Results) == 0:
		return err
	case f.json:
		return errors.Join(err, report.WriteJSON(command.OutOrStdout()))
	default:
		return errors.Join(err, report.WriteTable(command.OutOrStdout()))
	}
}

func (f *benchFlags) planFor(names []string) (plan bench.Plan, err error) {
	plan = f.plan
	plan.SkipUnsupported = len(names) == 0
	if plan.Workloads, err = bench.Select(names); err != nil {
		return plan, err
	}
	if plan.Broker, err = bench.ParseAddress(f.url); err != nil {
		return plan, fmt.Errorf("--url: %w", err)
	}
	if f.peer != "" {
		if plan.Peer, err = bench.ParseAddress(f.peer); err != nil {
			return plan, fmt.Errorf("--peer: %w", err)
		}
	}
	return plan, nil
}
