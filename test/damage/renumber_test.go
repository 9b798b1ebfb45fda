package damage

import (
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
)

// declareAndUse returns the offset of the one message that it puts in a new stream.
func declareAndUse(t *testing.T, disk vfs.FS, dir, stream string) (offset int64) {
	t.Helper()
	run(t, disk, dir, func(b *broker.Broker, c *client) {
		// The padding puts the definition in a blob file.
		c.declare(stream, amqp.Table{"x-queue-type": "stream", "padding": strings.Repeat(".", 1000)})
		c.declare(stream+" group", amqp.Table{"x-source-stream": stream})
		must(t, c.confirmed("", stream, numbered(lastNumber)))
		if q, err := c.QueueDeclarePassive(stream, true, false, false, false, nil); q.Messages != 1 {
			t.Fatalf("%s has %d messages: %v", stream, q.Messages, err)
		}
		for _, r := range []reading{{queue: stream + " group"}, {queue: stream, arguments: fromFirst}} {
			got, err := r.read(t, b)
			if must(t, err); got[0].skipped != 0 {
				t.Fatalf("%s skips %d messages", r.queue, got[0].skipped)
			}
			offset = got[0].offset
		}
	})
	return offset
}

func TestLostStreamDeclaredAgainReusesNoOffset(t *testing.T) {
	for name, pattern := range map[string]string{"tail": "db/*.log", "definition": "db/*.blob"} {
		t.Run(name, func(t *testing.T) {
			disk := vfs.NewMem()
			seen := declareAndUse(t, disk, dataDir, "events")
			if name == "definition" {
				run(t, disk, dataDir, idle)
			}
			// The second round loses a stream that the first has renumbered.
			for range 2 {
				sound := readFiles(t, disk, dataDir)
				injured := sound.with(injury{file: slices.Max(sound.matching(pattern)), how: flip, at: 40}).onDisk(t)
				if findings, _ := check(t, injured, dataDir, salvageDir); !strings.Contains(findings, "new streams: a salvage starts them at") {
					t.Errorf("the findings are:\n%s", findings)
				}
				// A salvage of a sound directory must not forget it.
				if findings, _ := check(t, injured, salvageDir, "again"); findings != "" {
					t.Fatalf("the salvage is damaged too:\n%s", findings)
				}
				disk = readFiles(t, injured, "again").onDisk(t)
				offset := declareAndUse(t, disk, dataDir, "events")
				if offset <= seen {
					t.Fatalf("offset %d is given out after %d", offset, seen)
				}
				if seen = offset; name == "definition" {
					run(t, disk, dataDir, idle)
				}
			}
		})
	}
}
