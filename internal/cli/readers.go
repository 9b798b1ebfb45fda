package cli

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"strconv"
	"time"

	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/messages"
)

// A stream has two kinds of reader, which are listed and moved alike.
var (
	positions = readerNoun("position")
	groups    = readerNoun("group")
)

func readerNoun(name string) *noun {
	route := name + "s"
	return &noun{
		command: name, name: name, plural: route + " with their lag", keys: []key{{"STREAM", "stream"}, {"NAME", "name"}}, sample: "events billing",
		columns: append(fields("stream", "name", "offset", "lag"), column{"BEHIND", "lag_seconds", asSeconds}, field("CONSUMERS", "consumers")),
		locate:  func(s *session, keys []string) apiclient.Path { return queuePath(s, keys[0]).Join(route, keys[1]) },
		fetch:   func(s *session, keys []string) ([]object, error) { return fetchReaders(s, route, keys) },
	}
}

func asSeconds(value jsontext.Value) string {
	return time.Duration(decoded[float64](value) * float64(time.Second)).Round(100 * time.Millisecond).String()
}

// fetchReaders lists those of one stream, or else of all.
func fetchReaders(s *session, route string, keys []string) (all []object, err error) {
	sources := make([]object, 1)
	if len(keys) > 0 {
		sources[0], err = streams.one(s, keys[0])
	} else {
		sources, err = streams.all(s, nil, "name")
	}
	if err != nil {
		return nil, err
	}
	for _, stream := range sources {
		readers, err := s.list(apiclient.API("queues", stream.text("vhost"), stream.text("name"), route))
		if err != nil && !apiclient.IsNotFound(err) { // a stream may be deleted meanwhile
			return nil, fmt.Errorf("stream %q: %w", stream.text("name"), err)
		}
		for _, reader := range readers {
			reader["vhost"], reader["stream"] = stream["vhost"], stream["name"]
		}
		all = append(all, readers...)
	}
	return all, nil
}

func positionCommands() *cobra.Command {
	return positions.family("List and move the stored positions of stream consumers", positions.listCommand(), seekCommand(positions),
		positions.deleteCommand("A consumer that comes back with this tag starts as a new one does."))
}

func groupCommands() *cobra.Command {
	// A group is deleted as the queue that it is.
	asQueue := *groups
	asQueue.locate = func(s *session, keys []string) apiclient.Path { return queuePath(s, keys[1]) }
	asQueue.guard = func(s *session, keys []string) (deletion, error) {
		readsStream := func(queue object) bool { return isGroup(queue) && queue.text("arguments.x-source-stream") == keys[0] }
		return guardQueue(readsStream, "group")(s, keys)
	}
	return groups.family("Manage the consumer groups of streams",
		groups.listCommand(), declareGroupCommand(&asQueue), seekCommand(groups), deleteQueueCommand(&asQueue))
}

func declareGroupCommand(n *noun) *cobra.Command {
	var d declaration
	var from messages.Place
	var topics []string
	cmd := d.build(command{
		use: "declare STREAM NAME", short: "Create a consumer group",
		long:     "A group is a queue whose messages are a stream's, so the commands for queues work on it too.\n" + placeHelp + "\n",
		examples: []string{"sluice group declare events billing", "sluice group declare events eu-orders --topic 'order.eu.#' --from next --order-by routing-key"},
		complete: []completer{streams.names},
		run: func(s *session, keys []string) error {
			if _, err := streams.one(s, keys[0]); err != nil {
				return err
			}
			d.Arguments["x-source-stream"] = keys[0]
			if len(topics) == 1 {
				d.Arguments["x-stream-topic"] = topics[0]
			} else if len(topics) > 1 {
				d.Arguments["x-stream-topic"] = topics
			}
			if err := d.startAt(s, keys[0], from); err != nil {
				return err
			}
			return d.declare(n)(s, keys)
		},
	})
	cmd.Flags().Var(placeFlag{&from}, "from", "where it starts (default first)")
	cmd.Flags().StringArrayVar(&topics, "topic", nil, "only messages whose routing key matches this topic `pattern`; may be repeated")
	addDeliveryFlags(cmd, d.Arguments)
	offer(cmd, "from", placeNames)
	return cmd
}

// startAt says where a group starts. JSON has no timestamp, so a time becomes its offset.
func (d *declaration) startAt(s *session, stream string, from messages.Place) (err error) {
	const argument = "x-stream-offset"
	offset, notNumber := strconv.ParseInt(string(from), 10, 64)
	switch _, isTime := from.Time(); {
	case isTime:
		d.Arguments[argument], err = messages.Stream{Client: s.client, Path: queuePath(s, stream)}.Resolve(s.ctx, from)
	case notNumber == nil:
		d.Arguments[argument] = offset
	case from != "":
		d.Arguments[argument] = string(from)
	}
	return err
}

func (n *noun) reader(s *session, keys []string) (object, error) {
	found, err := n.all(s.inVHost(), keys)
	switch {
	case err != nil:
		return nil, err
	case len(found) == 0:
		return nil, n.notFound(s, keys...)
	}
	return found[0], nil
}

func seekCommand(n *noun) *cobra.Command {
	var to messages.Place
	c := n.withKeys("seek", "Move a "+n.name+", to replay messages or to skip them", func(s *session, keys []string) error {
		if to == "" {
			return errors.New("say where to with --to, as in --to first")
		}
		before, err := n.reader(s, keys)
		if err != nil {
			return err
		}
		if _, err := s.put(n.path(s, keys...), map[string]messages.Place{"offset": to}); err != nil {
			return n.explain(s, err, keys...)
		}
		after, err := n.reader(s, keys)
		if err != nil {
			return err
		}
		after["previous_offset"] = before["offset"]
		return s.report(after, "Moved %s from offset %s to %s; its lag is %s.",
			n.describe(s, keys), before.text("offset"), after.text("offset"), plural(after.count("lag"), "message"))
	})
	c.long = "The stream keeps its messages, and the old offset is printed, so a seek can be undone.\n" + placeHelp
	c.examples = []string{c.examples[0] + " --to first", c.examples[0] + " --to 2h", c.examples[0] + " --to '2026-03-01 14:30'"}
	cmd := c.build()
	cmd.Flags().Var(placeFlag{&to}, "to", "where to move it")
	offer(cmd, "to", placeNames)
	return cmd
}
