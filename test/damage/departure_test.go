package damage

import (
	"errors"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
)

// withBadQueue returns a directory whose queue "bad" has one message, which is unreadable.
func withBadQueue(t *testing.T, autoDelete bool) vfs.FS {
	disk := vfs.NewMem()
	run(t, disk, dataDir, func(_ *broker.Broker, c *client) {
		_, err := c.QueueDeclare("bad", true, autoDelete, false, false, nil)
		must(t, errors.Join(err, c.confirmed("", "bad", numbered(20))))
	})
	run(t, disk, dataDir, idle) // which writes the blob file
	sound := readFiles(t, disk, dataDir)
	return sound.with(injury{file: sound.matching("db/*.blob")[0], how: flip, at: 300}).onDisk(t)
}

var waysToRead = map[string]func(*client) error{
	"consume": func(c *client) error { return c.consume("bad", "", nil, func(delivery) bool { return false }) },
	"get": func(c *client) error {
		_, _, err := c.Get("bad", false)
		return err
	},
}

func TestClosingForDamageCountsTowardsNoDeliveryLimit(t *testing.T) {
	for name, read := range waysToRead {
		t.Run(name, func(t *testing.T) {
			run(t, withBadQueue(t, false), dataDir, func(b *broker.Broker, c *client) {
				c.declare("sound", amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": int32(1)})
				must(t, errors.Join(c.confirmed("", "sound", numbered(1)), c.confirmed("", "sound", numbered(2))))
				for round := range 3 {
					victim := connect(t, b)
					// One message is out by basic.get, and one with a consumer.
					got, found, err := victim.Get("sound", false)
					if must(t, err); !found || got.MessageId != "1" {
						t.Fatalf("after %d closes the first message is gone", round)
					}
					must(t, victim.consume("sound", "", nil, func(d delivery) bool {
						if count, _ := d.Headers["x-delivery-count"].(int64); count != 0 {
							t.Fatalf("after %d closes the delivery count is %d", round, count)
						}
						return false
					}))
					wantRefusal(t, read(victim), "is damaged")
					victim.close()
				}
			})
		})
	}
}

// awaitGone returns once the broker has deleted a queue by itself.
func awaitGone(t *testing.T, c *client, queue string) {
	t.Helper()
	returned := c.NotifyReturn(make(chan amqp.Return, 1))
	for deadline := time.Now().Add(patience); len(returned) == 0; {
		// Unlike a declare, a publish does not count as use.
		confirmation, err := c.PublishWithDeferredConfirm("", queue, true, false, amqp.Publishing{})
		must(t, err)
		if confirmation.Wait(); time.Now().After(deadline) {
			t.Fatalf("%s is never deleted", queue)
		}
	}
}

func TestQueueIsNotDeletedBecauseDamageDroveItsConsumersOff(t *testing.T) {
	for _, name := range []string{"auto-delete", "x-expires"} {
		t.Run(name, func(t *testing.T) {
			run(t, withBadQueue(t, name == "auto-delete"), dataDir, func(b *broker.Broker, c *client) {
				victim, queue := connect(t, b), "bad"
				defer victim.close()
				if name == "x-expires" {
					queue = "expiring"
					victim.declare(queue, amqp.Table{"x-expires": int32(200)})
					_, err := victim.Consume(queue, "", false, false, false, false, nil)
					must(t, err)
				}
				wantRefusal(t, waysToRead["consume"](victim), "is damaged")

				// This one is not durable, so it goes, and later than the other would have.
				_, err := c.QueueDeclare("clock", false, false, false, false, amqp.Table{"x-expires": int32(400)})
				must(t, err)
				awaitGone(t, c, "clock")
				_, err = c.QueueDeclarePassive(queue, true, false, false, false, nil)
				must(t, err)
			})
		})
	}
}
