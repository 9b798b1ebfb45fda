package overload

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

// visits is what clients do in the mixed load, each on a connection that then
// drops without a goodbye.
var visits = map[string]func(*client, *rand.Rand) error{
	"work queue": useWorkQueue, "stream": useStream, "topology": churnTopology, "quitter": leaveThingsUnfinished,
}

func randomSize(random *rand.Rand) int { return 8 + random.IntN(8<<random.IntN(12)) }

func (c *client) tryDeclare(queue string, arguments amqp.Table) error {
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	return err
}

// take acknowledges so many deliveries, but requeues a few of them first.
func (c *client) take(queue, tag string, messages int, random *rand.Rand) error {
	qosErr := c.Qos(1+random.IntN(200), 0, false)
	deliveries, err := c.Consume(queue, tag, false, false, false, false, nil)
	for err = errors.Join(qosErr, err); messages > 0 && err == nil; {
		select {
		case d := <-deliveries:
			if !d.Redelivered && random.IntN(20) == 0 {
				err = d.Nack(false, true)
			} else {
				err, messages = d.Ack(false), messages-1
			}
		case <-time.After(patience):
			return fmt.Errorf("%s owes %d messages", queue, messages)
		}
	}
	// The answer shows that the acknowledgements have been read.
	return errors.Join(err, c.Qos(1, 0, false))
}

func useWorkQueue(c *client, random *rand.Rand) error {
	return errors.Join(
		c.tryDeclare("work", nil), c.Confirm(false),
		c.send("", "work", 0, 500, randomSize(random)), c.send("", "work", 0, 1, mib),
		c.take("work", "", 501, random))
}

func useStream(c *client, random *rand.Rand) error {
	return errors.Join(
		c.tryDeclare("events", amqp.Table{"x-queue-type": "stream", "x-max-length-bytes": 64 * mib}),
		c.tryDeclare("group", amqp.Table{"x-source-stream": "events", "x-order-by": "routing-key"}),
		c.take("events", "position", 0, random), c.Cancel("position", false),
		c.send("", "events", 0, 100, randomSize(random)),
		c.take("events", "position", 100, random), c.take("group", "", 100, random))
}

var features = []amqp.Table{
	nil,
	streamType,
	{"x-queue-type": "quorum"},
	{"x-max-priority": 5},
	{"x-message-deduplication": true},
	{"x-message-ttl": 1, "x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"},
	{"x-max-length": 10, "x-overflow": "reject-publish"},
	{"x-expires": 3_600_000},
}

func churnTopology(c *client, random *rand.Rand) error {
	name, size := fmt.Sprint("churn.", random.Uint64()), randomSize(random)
	err := errors.Join(
		c.tryDeclare("dead", amqp.Table{"x-max-length": 100}), c.tryDeclare(name, features[random.IntN(len(features))]),
		c.ExchangeDeclare(name, "x-delayed-message", true, false, false, false, amqp.Table{"x-delayed-type": "topic"}),
		c.QueueBind(name, "#", name, false, nil), c.QueueBind(name, name+".*", "amq.topic", false, nil))
	for n := range 100 {
		message := persistent(n, size)
		message.Priority, message.Headers = uint8(n%5), amqp.Table{"x-delay": n % 2 * n * n, "x-deduplication-header": n}
		err = errors.Join(err, c.Publish(name, name, false, false, message))
	}
	_, purgeErr := c.QueuePurge(name, false)
	err = errors.Join(err, purgeErr, c.send(name, name, 0, 20, size))
	_, deleteErr := c.QueueDelete(name, false, false, false)
	return errors.Join(err, deleteErr, c.ExchangeDelete(name, false, false))
}

func leaveThingsUnfinished(c *client, random *rand.Rand) error {
	own, err := c.QueueDeclare("", false, true, true, false, nil)
	err = errors.Join(err, c.send("", own.Name, 0, 50, randomSize(random)), c.take(own.Name, "", 10, random),
		c.Tx(), c.send("", own.Name, 0, 10, randomSize(random)))
	publish := wire.BasicPublish{RoutingKey: []byte(own.Name)}
	_, writeErr := c.sock.Write(slices.Concat(
		publish.Append(nil, 1), wire.AppendContentHeader(nil, 1, mib, noProperties), wire.AppendBody(nil, 1, noise()[:300*kib], frameMax)))
	return errors.Join(err, writeErr)
}
