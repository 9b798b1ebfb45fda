package cli

import (
	"fmt"
	"maps"
	"slices"

	"github.com/spf13/cobra"
)

// counterparts has what to write in place of a command of rabbitmqctl or rabbitmqadmin.
var counterparts = map[string]string{
	"list_queues": "queue list", "purge_queue": "queue purge NAME", "delete_queue": "queue delete NAME",
	"list_exchanges": "exchange list", "list_bindings": "binding list", "list_consumers": "consumer list",
	"list_connections": "connection list", "list_channels": "channel list",
	"close_connection": "connection close NAME", "close_all_user_connections": "connection close --of-user NAME",
	"list_users": "user list", "add_user": "user add NAME", "delete_user": "user delete NAME",
	"change_password": "user set-password NAME", "clear_password": "user set-password NAME --no-password",
	"set_user_tags": "user set-tags NAME TAG...", "authenticate_user": "whoami --user NAME",
	"list_user_limits": "user limit list", "set_user_limits": "user limit set USER LIMIT NUMBER", "clear_user_limits": "user limit delete USER LIMIT",
	"list_vhosts": "vhost list", "add_vhost": "vhost add NAME", "delete_vhost": "vhost delete NAME",
	"list_vhost_limits": "vhost limit list", "set_vhost_limits": "vhost limit set VHOST LIMIT NUMBER", "clear_vhost_limits": "vhost limit delete VHOST LIMIT",
	"list_permissions": "permission list", "list_user_permissions": "permission list --match '^USER$'", "clear_permissions": "permission delete USER",
	"set_permissions":        "permission set USER --vhost VHOST --configure PATTERN --write PATTERN --read PATTERN",
	"list_topic_permissions": "topic-permission list", "clear_topic_permissions": "topic-permission delete USER EXCHANGE",
	"set_topic_permissions": "topic-permission set USER EXCHANGE --write PATTERN --read PATTERN",
	"list_policies":         "policy list", "set_policy": "policy set NAME PATTERN KEY=VALUE...", "clear_policy": "policy delete NAME",
	"list_operator_policies": "operator-policy list", "clear_operator_policy": "operator-policy delete NAME",
	"set_operator_policy": "operator-policy set NAME PATTERN KEY=VALUE...",
	"list_parameters":     "parameter list", "set_parameter": "parameter set COMPONENT NAME VALUE", "clear_parameter": "parameter delete COMPONENT NAME",
	"export_definitions": "definitions export FILE", "import_definitions": "definitions import FILE",
	"cluster_status": "status", "set_cluster_name": "cluster-name NAME", "ping": "health", "alarms": "health alarms",

	"list": "queue list" + nounFirst, "show": "queue show NAME" + nounFirst, "declare": "queue declare NAME" + nounFirst,
	"delete": "queue delete NAME" + nounFirst, "purge": "queue purge NAME", "get": "queue get NAME", "close": "connection close NAME",
	"export": "definitions export FILE", "import": "definitions import FILE",
}

const nounFirst = ", and the like for other kinds of object"

// foreignCommand answers each of them with its counterpart. It runs none, as their arguments differ.
func foreignCommand() *cobra.Command {
	names := slices.Sorted(maps.Keys(counterparts))
	return &cobra.Command{
		Use: names[0], Aliases: names[1:], Hidden: true, DisableFlagParsing: true,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return fmt.Errorf("there is no command %q: write sluice %s", cmd.CalledAs(), counterparts[cmd.CalledAs()])
		},
	}
}
