package simulation

import (
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
)

// In a cramped life the broker has the least memory that it allows, and no room
// for what clients have yet to finish. So transactions, and messages of several
// frames, go through the spool on disk. Memtables are small too, and flush often.
const (
	crampedMemory     = 64 * config.MiB
	crampedFrameBytes = 4096
	hoardBytes        = 5 << 20 // the room is a fifteenth of the memory
)

func (w *world) memoryLimit() config.ByteSize {
	if w.cramped {
		return crampedMemory
	}
	return config.Auto
}

// hoard takes up that room with a transaction that it never commits. Were the
// message to arrive, the audit of its queue would find it.
func hoard(c *client) error {
	hoarder, err := c.fork()
	if err == nil {
		err = hoarder.Tx()
	}
	if err == nil {
		err = hoarder.Publish("", ballastQueue, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: make([]byte, hoardBytes)})
	}
	if err == nil {
		_, err = hoarder.count(ballastQueue) // the answer shows that all of it has been read
	}
	return err
}
