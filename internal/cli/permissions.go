package cli

import (
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
)

var (
	permissions = &noun{
		command: "permission", name: "permission", plural: "permissions", route: "permissions",
		keys: []key{{"USER", "user"}}, sample: "alice --vhost shop",
		columns: fields("user", "configure", "write", "read"), fetch: listEverywhere("permissions"),
	}
	topicPermissions = &noun{
		command: "topic-permission", name: "topic permission", plural: "topic permissions", route: "topic-permissions",
		keys: []key{{"USER", "user"}, {"EXCHANGE", "exchange"}}, sample: "alice amq.topic",
		columns: fields("user", "exchange", "write", "read"), fetch: listEverywhere("topic-permissions"),
	}
)

// listEverywhere is for a route that has no list by vhost below it.
func listEverywhere(route string) func(*session, []string) ([]object, error) {
	return func(s *session, _ []string) ([]object, error) { return s.list(apiclient.API(route)) }
}

func permissionCommands() *cobra.Command {
	set := command{
		use: "set USER", short: "Say what a user may do in a vhost",
		long: `Each right is a regular expression for the names of queues and exchanges. It matches anywhere in
a name unless it has ^ and $. A right that is not given matches nothing, whatever it was before.`,
		examples: []string{
			"sluice permission set alice --vhost shop --all",
			`sluice permission set billing --configure '^billing\.' --write '^billing\.' --read '^(billing\.|orders$)'`,
		},
		complete: []completer{users.names},
	}
	return permissions.family("Manage what users may configure, write and read",
		permissions.listCommand(), permissions.showCommand(), grantCommand(permissions, set, "configure", "write", "read"),
		permissions.deleteCommand("The user can then no longer enter the vhost."))
}

func topicPermissionCommands() *cobra.Command {
	set := command{
		use: "set USER EXCHANGE", short: "Say which routing keys a user may use on a topic exchange",
		long: `Each right is a regular expression for routing keys, in which {username} and {vhost} are filled in.
A right that is not given matches nothing. A user with no topic permissions for an exchange may use any key.`,
		examples: []string{`sluice topic-permission set alice amq.topic --write '^{username}\.' --read '.*'`},
		complete: []completer{users.names, exchanges.anyName},
	}
	n := topicPermissions
	return n.family("Manage which routing keys users may write and read",
		n.listCommand(), grantCommand(n, set, "write", "read"), n.deleteCommand("The user may then use any routing key on that exchange."))
}

// grantCommand completes c with a flag for each right.
func grantCommand(n *noun, c command, rights ...string) *cobra.Command {
	c.run = func(s *session, keys []string) error {
		body, err := readRights(s, rights)
		if err != nil {
			return err
		}
		if len(keys) > 1 {
			body["exchange"] = keys[1]
		}
		if _, err := users.one(s, keys[0]); err != nil {
			return err
		}
		if _, err := vhosts.one(s, s.vhost); err != nil {
			return err
		}
		if _, err := s.put(n.path(s, keys[0]), body); err != nil {
			return err
		}
		return n.done(s, "set", keys...)
	}
	cmd := c.build()
	for _, right := range rights {
		cmd.Flags().String(right, "", fmt.Sprintf("a `pattern` for what the user may %s", right))
	}
	cmd.Flags().Bool("all", false, "allow everything for each right that is not given")
	return cmd
}

func readRights(s *session, rights []string) (map[string]string, error) {
	patterns := map[string]string{}
	given := s.isOn("all")
	for _, right := range rights {
		switch flag := s.flags.Lookup(right); {
		case flag.Changed:
			patterns[right], given = flag.Value.String(), true
		case s.isOn("all"):
			patterns[right] = ".*"
		default:
			patterns[right] = "^$"
		}
	}
	if !given {
		return nil, errors.New("no right is given: give --all, or a pattern such as --read '.*'")
	}
	return patterns, nil
}
