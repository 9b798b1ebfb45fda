package cli

import (
	"fmt"
	"net/http"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
)

var vhosts = &noun{
	command: "vhost", name: "vhost", plural: "vhosts", route: "vhosts", global: true, keys: byName, sample: "shop",
	columns: fields("name", "messages", "default_queue_type", "tags", "description"),
	guard: func(s *session, keys []string) (deletion, error) {
		inside, err := s.list(apiclient.API("queues", keys[0]).With("columns", "name,messages"))
		var held int64
		for _, queue := range inside {
			held += queue.count("messages")
		}
		return deletion{loss: fmt.Sprintf("loses all that is in it, including %s with %s", plural(int64(len(inside)), "queue"), plural(held, "message"))}, err
	},
}

func vhostCommands() *cobra.Command {
	return vhosts.family("Manage vhosts and their limits",
		vhosts.listCommand(), vhosts.showCommand(), setVHostCommand(),
		vhosts.deleteCommand("Its connections are closed, and its queues, streams, exchanges, policies and permissions go with it."),
		protectionCommand("protect", "Refuse to delete a vhost until it is unprotected", http.MethodPost),
		protectionCommand("unprotect", "Allow a vhost to be deleted again", http.MethodDelete),
		limitCommands(vhostLimits, vhosts, "max-connections", "max-queues"))
}

func setVHostCommand() *cobra.Command {
	members := map[string]string{"description": "description", "tags": "tags", "default-queue-type": "default_queue_type"}
	cmd := command{
		use: "add NAME", aliases: []string{"set", "declare", "create"}, short: "Create a vhost, or change one",
		long:     "What no flag names stays as it is. Whoever creates a vhost gets all permissions in it.",
		examples: []string{"sluice vhost add shop", "sluice vhost set shop --description 'Web shop' --tags production,eu --default-queue-type quorum"},
		complete: []completer{vhosts.names},
		run: func(s *session, args []string) error {
			current, err := s.get(vhosts.path(s, args...))
			if err != nil && !apiclient.IsNotFound(err) {
				return err
			}
			body := object{}
			for flag, member := range members {
				if s.flags.Changed(flag) {
					body.set(member, s.flags.Lookup(flag).Value.String())
				} else if kept := current.text(member); kept != "" && kept != "undefined" {
					body.set(member, kept)
				}
			}
			return vhosts.save(s, body, "updated", args...)
		},
	}.build()
	cmd.Flags().String("description", "", "any `text`")
	cmd.Flags().String("tags", "", "any `tags`, with commas between them")
	cmd.Flags().String("default-queue-type", "", "the `type` of a queue that names none: classic, quorum or stream")
	offer(cmd, "default-queue-type", queueTypes)
	return cmd
}

func protectionCommand(verb, short, method string) *cobra.Command {
	return vhosts.withKeys(verb, short, func(s *session, keys []string) error {
		request := apiclient.Request{Method: method, Path: vhosts.path(s, keys...).Join("deletion", "protection")}
		if _, err := s.client.Do(s.ctx, request); err != nil {
			return vhosts.explain(s, err, keys...)
		}
		return vhosts.done(s, verb+"ed", keys...)
	}).build()
}
