package cli

import (
	"errors"
	"fmt"
	"net"
	"net/http"
	"strconv"
	"strings"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

func statusCommand() *cobra.Command {
	return command{
		use: "status", aliases: []string{"overview"}, short: "Show a broker's version, totals, rates and alarms",
		examples: []string{"sluice status", "sluice status --url https://mq.example.com:15671 --user ops", "sluice status --json"},
		run:      showStatus,
	}.build()
}

func showStatus(s *session, _ []string) error {
	o, err := s.get(apiclient.API("overview"))
	if err != nil {
		return err
	}
	if s.json {
		return s.printObject(o)
	}
	rows := [][]string{
		{"Broker", fmt.Sprintf("%s %s at %s", o.text("product_name"), o.text("product_version"), s.client)},
		{"Cluster", o.text("cluster_name")},
	}
	for _, l := range decoded[[]apiclient.Listener](o["listeners"]) {
		rows = append(rows, []string{"Listener", l.Protocol + " " + net.JoinHostPort(l.Address, strconv.Itoa(l.Port))})
	}
	for _, kind := range []string{"connections", "channels", "consumers", "exchanges", "queues"} {
		rows = append(rows, []string{capitalize(kind), strconv.FormatInt(o.count("object_totals."+kind), 10)})
	}
	rows = append(rows,
		[]string{"Messages", fmt.Sprintf("%d ready, %d unacknowledged",
			o.count("queue_totals.messages_ready"), o.count("queue_totals.messages_unacknowledged"))},
		[]string{"Per second", fmt.Sprintf("%s published, %s delivered, %s acknowledged",
			rate("", "publish").of(o), rate("", "deliver_get").of(o), rate("", "ack").of(o))})
	// Only a monitoring user is shown the node, and the rest is of use without it.
	if node, err := nodes.one(s, o.text("node")); err == nil {
		rows = append(rows, nodeStatus(node)...)
	}
	return terminal.Table(s.stdout, nil, rows)
}

func nodeStatus(node object) [][]string {
	alarm := func(member string) string {
		if node.isTrue(member) {
			return ". ALARM: publishers are blocked"
		}
		return ""
	}
	return [][]string{
		{"Uptime", asUptime(node["uptime"])},
		{"Memory", fmt.Sprintf("%s of %s%s", asSize(node["mem_used"]), asSize(node["mem_limit"]), alarm("mem_alarm"))},
		{"Disk", fmt.Sprintf("%s free, limit %s%s", asSize(node["disk_free"]), asSize(node["disk_free_limit"]), alarm("disk_free_alarm"))},
	}
}

var nodes = &noun{
	command: "node", name: "node", plural: "nodes", route: "nodes", global: true, keys: byName, sample: "sluice@mq1",
	columns: append(fields("name", "running"),
		column{"UPTIME", "uptime", asUptime}, column{"MEMORY", "mem_used", asSize}, column{"MEMORY_LIMIT", "mem_limit", asSize},
		column{"DISK_FREE", "disk_free", asSize}, field("MEMORY_ALARM", "mem_alarm"), field("DISK_ALARM", "disk_free_alarm")),
}

func nodeCommands() *cobra.Command {
	return nodes.family("Show a node's memory, disk and alarms", nodes.listCommand(), nodes.showCommand())
}

func whoamiCommand() *cobra.Command {
	return command{
		use: "whoami", short: "Check a login, and show its tags",
		examples: []string{"sluice whoami", "sluice whoami --user ops --password-file /run/secrets/ops"},
		run: func(s *session, _ []string) error {
			me, err := s.get(apiclient.API("whoami"))
			if err != nil {
				return err
			}
			return s.report(me, "%s (%s)", me.text("name"), me.text("tags"))
		},
	}.build()
}

func clusterNameCommand() *cobra.Command {
	return command{
		use: "cluster-name [NAME]", short: "Show or set the name that clients see",
		examples: []string{"sluice cluster-name", "sluice cluster-name eu-production"},
		run: func(s *session, args []string) error {
			path := apiclient.API("cluster-name")
			if len(args) > 0 {
				if _, err := s.put(path, map[string]string{"name": args[0]}); err != nil {
					return err
				}
			}
			cluster, err := s.get(path)
			if err != nil {
				return err
			}
			return s.report(cluster, "%s", cluster.text("name"))
		},
	}.build()
}

var usualChecks = []string{"alarms", "virtual-hosts", "ready-to-serve-clients"}

func healthCommand() *cobra.Command {
	return command{
		use: "health [CHECK] [ARGUMENT...]", short: "Run health checks, and fail if one does",
		long: "Without a CHECK it runs " + strings.Join(usualChecks, ", ") + `. The others are local-alarms,
is-in-service, below-node-connection-limit, port-listener PORT, protocol-listener PROTOCOL
and certificate-expiration NUMBER days|weeks|months|years.`,
		examples: []string{"sluice health", "sluice health certificate-expiration 4 weeks", "sluice health protocol-listener amqps"},
		complete: []completer{words(append([]string{
			"local-alarms", "is-in-service", "below-node-connection-limit", "port-listener", "protocol-listener", "certificate-expiration",
		}, usualChecks...)...)},
		run: checkHealth,
	}.build()
}

type checkResult struct {
	Check  string `json:"check"`
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

func checkHealth(s *session, args []string) error {
	checks := usualChecks
	if len(args) > 0 {
		checks, args = args[:1], args[1:]
	}
	var results []checkResult
	var rows [][]string
	var failure error
	for _, check := range checks {
		result, err := runCheck(s, check, args)
		if err != nil {
			return err
		}
		results, rows = append(results, result), append(rows, []string{check, strings.TrimSpace(result.Status + "  " + result.Reason)})
		if result.Status != "ok" && failure == nil {
			failure = fmt.Errorf("the check %s failed: %s", check, result.Reason)
		}
	}
	if s.json {
		return errors.Join(failure, terminal.JSON(s.stdout, results))
	}
	return errors.Join(failure, terminal.Table(s.stdout, nil, rows))
}

func runCheck(s *session, check string, args []string) (checkResult, error) {
	_, err := s.get(apiclient.API("health", "checks", check).Join(args...))
	refusal, refused := errors.AsType[*apiclient.Error](err)
	switch {
	case refused && refusal.Status == http.StatusServiceUnavailable:
		return checkResult{check, "failed", refusal.Error()}, nil
	case refused && refusal.Status == http.StatusNotFound:
		err = fmt.Errorf("%s has no check %q with these arguments: see sluice health --help", s.client, check)
	}
	return checkResult{Check: check, Status: "ok"}, err
}
