package damage

import (
	"fmt"
	"regexp"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
)

// crowd is enough pages, groups or positions to fill several blocks of a table.
const crowd = 300

func longName(kind string, n int) string { return fmt.Sprint(kind, n, strings.Repeat(".", 40)) }

func buildCrowd(t *testing.T) files {
	disk := vfs.NewMem()
	b, err := start(disk, dataDir)
	must(t, err)
	c := connect(t, b)
	c.declare("events", amqp.Table{"x-queue-type": "stream"})
	c.declare("holey", nil)
	c.declare("bystander", nil)
	must(t, c.confirmed("", "events", numbered(1)))
	must(t, c.confirmed("", "bystander", numbered(1)))
	pairs, err := c.conn.Channel()
	must(t, err)
	must(t, pairs.Tx())
	must(t, c.Qos(1, 0, false))
	for n := range crowd {
		c.declare(longName("group", n), amqp.Table{"x-source-stream": "events"})
		_, err := c.Consume("events", longName("position", n), false, false, false, false, nil)
		must(t, err)
		for range 2 {
			must(t, pairs.Publish("", "holey", false, false, numbered(2)))
		}
		must(t, pairs.TxCommit())
	}
	must(t, c.consume("holey", "", nil, func(d delivery) bool {
		if d.DeliveryTag%2 == 0 {
			must(t, d.Ack(false))
		}
		return d.DeliveryTag < 2*crowd
	}))
	c.close()
	must(t, b.Close())

	b, err = start(disk, dataDir) // which writes the table
	must(t, err)
	must(t, b.Close())
	return readFiles(t, disk, dataDir)
}

func readOne(t *testing.T, b *broker.Broker, queue, tag string, arguments amqp.Table) error {
	c := connect(t, b)
	defer c.close()
	return c.consume(queue, tag, arguments, func(delivery) bool { return false })
}

func wantRefusal(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

func TestUnreadableProgressStopsOnlyItsOwnReaders(t *testing.T) {
	sound := buildCrowd(t)
	table := sound.matching("db/*.sst")[0]
	pending := map[string]func(b *broker.Broker, alarm string){
		"at its acknowledgements": func(b *broker.Broker, _ string) {
			wantRefusal(t, readOne(t, b, "holey", "", nil), "at its acknowledgements")
			c := connect(t, b)
			defer c.close()
			must(t, c.confirmed("", "holey", numbered(3)))
			if purged, err := c.QueuePurge("holey", false); purged != crowd+1 || err != nil {
				t.Fatalf("purged %d: %v", purged, err)
			}
			must(t, c.confirmed("", "holey", numbered(4)))
			must(t, readOne(t, b, "holey", "", nil))
		},
		"at the place of group": func(b *broker.Broker, alarm string) {
			group := regexp.MustCompile(`group "(.*?)"`).FindStringSubmatch(alarm)[1]
			wantRefusal(t, readOne(t, b, group, "", nil), group)
		},
		"at its stored positions": func(b *broker.Broker, _ string) {
			wantRefusal(t, readOne(t, b, "events", "a new tag", positionArguments), "at its stored positions")
		},
	}
	for at := len(sound[table]) - 1; at > 0 && len(pending) > 0; at -= 3 << 10 {
		disk := sound.with(injury{file: table, how: flip, at: at}).onDisk(t)
		b, err := start(disk, dataDir)
		if err != nil {
			continue
		}
		alarm := health(t, b)
		for text, try := range pending {
			if strings.Contains(alarm, text) {
				must(t, readOne(t, b, "bystander", "", nil))
				must(t, readOne(t, b, "events", "", fromFirst))
				try(b, alarm)
				delete(pending, text)
			}
		}
		must(t, b.Close())
	}
	for text := range pending {
		t.Errorf("no damage let the broker start with an alarm that says %q", text)
	}
}
