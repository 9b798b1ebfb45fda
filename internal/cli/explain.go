package cli

import (
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/cli/messages"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

func explainCommand() *cobra.Command {
	var properties messages.Properties
	cmd := command{
		use: "explain EXCHANGE [KEY]", short: "Say where a message would go, without publishing it",
		long: "It lists each binding that matches, on each exchange that the message would pass.\n" +
			"The exit status is 1 if the message would reach no queue.\n" + pairsHelp,
		examples: []string{"sluice explain shop order.eu.created", "sluice explain amq.headers --header format=pdf --header pages=3"},
		complete: []completer{exchanges.names},
		run: func(s *session, args []string) error {
			body := struct {
				Key        string              `json:"routing_key"`
				Properties messages.Properties `json:"properties"`
			}{strings.Join(args[1:], ""), properties}
			route, err := s.post[object](exchanges.path(s, args[0]).Join("explain"), body)
			if err != nil {
				return exchanges.explain(s, err, args[0])
			}
			if err := printRoute(s, route); err != nil || route.isTrue("routed") {
				return err
			}
			return errors.New("the message would reach no queue: see sluice binding list")
		},
	}.build()
	addRoutingPropertyFlags(cmd.Flags(), &properties)
	return cmd
}

func printRoute(s *session, route object) error {
	if s.json {
		return s.printObject(route)
	}
	var lines []string
	for _, step := range decoded[[]object](route["steps"]) {
		lines = append(lines, describeStep(step)...)
	}
	if landing := decoded[[]string](route["queues"]); len(landing) > 0 {
		lines = append(lines, "It would land in "+strings.Join(landing, ", ")+".")
	}
	for i := range lines {
		lines[i] = terminal.Line(lines[i]) + "\n"
	}
	_, err := fmt.Fprint(s.stdout, strings.Join(lines, ""))
	return err
}

func describeStep(step object) []string {
	lines := []string{fmt.Sprintf("Exchange %s (%s)", asExchange(step["exchange"]), step.text("type"))}
	if step.isTrue("delays") {
		lines = append(lines, "  delays it, and then routes it by the bindings of that moment")
	}
	matching := decoded[[]object](step["bindings"])
	for _, b := range matching {
		rule := strings.TrimSpace(fmt.Sprintf("%q %s", b.text("routing_key"), b.text("arguments")))
		lines = append(lines, fmt.Sprintf("  %s -> %s %s", rule, b.text("destination_type"), b.text("destination")))
	}
	switch {
	case step.isTrue("used_alternate"):
		lines = append(lines, "  no binding matches -> alternate exchange "+asExchange(step["alternate_exchange"]))
	case len(matching) == 0 && step.text("exchange") != "":
		lines = append(lines, "  no binding matches")
	}
	return lines
}
