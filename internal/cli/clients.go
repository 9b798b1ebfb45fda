package cli

import (
	"errors"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

var (
	connections = clientNoun("connection", "'10.0.0.7:51234 -> 10.0.0.2:5672'",
		append(fields("name", "user", "vhost", "state", "channels"), field("TLS", "ssl"), field("CLIENT", "client_properties.connection_name")))
	channels = clientNoun("channel", "'10.0.0.7:51234 -> 10.0.0.2:5672 (1)'",
		append(fields("name", "user", "vhost", "confirm"), field("CONSUMERS", "consumer_count"), field("PREFETCH", "prefetch_count"),
			field("UNACKED", "messages_unacknowledged"), field("UNCONFIRMED", "messages_unconfirmed")))
	consumers = &noun{
		command: "consumer", name: "consumer", plural: "consumers", route: "consumers",
		keys: []key{{"QUEUE", "queue.name"}, {"TAG", "consumer_tag"}},
		columns: []column{
			field("QUEUE", "queue.name"), field("TAG", "consumer_tag"), field("CHANNEL", "channel_details.name"),
			field("PREFETCH", "prefetch_count"), field("ACKS", "ack_required"), field("ACTIVE", "active"),
		},
		fetch: func(s *session, _ []string) ([]object, error) {
			all, err := s.list(apiclient.API("consumers"))
			for _, consumer := range all {
				consumer["vhost"] = consumer.at("queue.vhost")
			}
			return all, err
		},
	}
)

// clientNoun is for what is named broker-wide, but can be listed by vhost.
func clientNoun(name, sample string, columns []column) *noun {
	route := name + "s"
	return &noun{
		command: name, name: name, plural: route, route: route, global: true, keys: byName, columns: columns, sample: sample,
		fetch: func(s *session, _ []string) ([]object, error) {
			if s.everyVHost {
				return s.list(apiclient.API(route))
			}
			found, err := s.list(apiclient.API("vhosts", s.vhost, route))
			return found, vhosts.explain(s, err, s.vhost)
		},
	}
}

func connectionCommands() *cobra.Command {
	return connections.family("List and close clients' connections", connections.listCommand(), connections.showCommand(), closeCommand())
}

func channelCommands() *cobra.Command {
	return channels.family("List clients' channels", channels.listCommand(), channels.showCommand())
}

func consumerCommands() *cobra.Command {
	return consumers.family("List consumers", consumers.listCommand())
}

func closeCommand() *cobra.Command {
	var reason, user string
	cmd := command{
		use: "close [NAME]", short: "Close one connection, or all of one user",
		long:     "Their unacknowledged messages go back to their queues.",
		examples: []string{connections.example("close " + connections.sample), "sluice connection close --of-user billing --reason 'rotating passwords'"},
		complete: []completer{connections.names},
		run: func(s *session, args []string) error {
			if (len(args) == 0) == (user == "") {
				return errors.New("give either a connection's NAME or --of-user")
			}
			request := apiclient.Request{Method: http.MethodDelete, Header: http.Header{"X-Reason": {terminal.Line(reason)}}}
			if user != "" {
				return closeAllOf(s, user, request)
			}
			request.Path = connections.path(s, args...)
			if _, err := s.client.Do(s.ctx, request); err != nil {
				return connections.explain(s, err, args...)
			}
			return connections.done(s, "closed", args...)
		},
	}.build()
	cmd.Flags().StringVar(&user, "of-user", "", "close every connection of the user with this `name`, in --vhost if that is given")
	cmd.Flags().StringVar(&reason, "reason", "closed by an operator", "the `text` that the client is told")
	offer(cmd, "of-user", users.names)
	return cmd
}

func closeAllOf(s *session, user string, request apiclient.Request) error {
	open, err := connections.all(s, nil)
	if err != nil {
		return err
	}
	var closed int64
	for _, connection := range open {
		if connection.text("user") != user {
			continue
		}
		request.Path = connections.path(s, connection.text("name"))
		if _, err := s.client.Do(s.ctx, request); err == nil {
			closed++
		} else if !apiclient.IsNotFound(err) { // one that has ended meanwhile is as good as closed
			return err
		}
	}
	return s.report(map[string]int64{"closed": closed}, "Closed %s of user %q.", plural(closed, "connection"), user)
}
