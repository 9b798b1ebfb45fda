package cli

import (
	"github.com/spf13/cobra"
)

func isStream(queue object) bool { return queue.text("type") == "stream" }
func isGroup(queue object) bool  { return queue.at("arguments.x-source-stream") != nil }

var streams = &noun{
	command: "stream", name: "stream", plural: "streams", route: "queues", keys: byName, sample: "events",
	columns: append(fields("name", "messages"), column{"SIZE", "message_bytes", asSize}, field("CONSUMERS", "consumers"),
		rate("IN/S", "publish"), field("POLICY", "policy"), field("ARGUMENTS", "arguments")),
	only: isStream, guard: guardQueue(isStream, "stream"),
}

func streamCommands() *cobra.Command {
	return streams.family("Manage streams, and read them",
		streams.listCommand(), streams.showCommand(), declareStreamCommand(), readCommand(), purgeCommand(streams), deleteQueueCommand(streams))
}

func declareStreamCommand() *cobra.Command {
	var d declaration
	cmd := d.build(command{
		use: "declare NAME", short: "Create a stream", long: "Without a limit it keeps everything. ",
		examples: []string{"sluice stream declare events --max-age 7d", "sluice stream declare clicks --max-length-bytes 10GB"},
		run:      d.declare(streams),
	})
	d.Arguments["x-queue-type"] = "stream"
	addShorthand(cmd.Flags(), d.Arguments, "max-age", "x-max-age", parseInterval, "keep messages for this `time`, such as 7d")
	addLengthFlags(cmd.Flags(), d.Arguments)
	return cmd
}
