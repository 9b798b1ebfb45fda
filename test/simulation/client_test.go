package simulation

import (
	"errors"
	"fmt"
	"math/rand/v2"

	amqp "github.com/rabbitmq/amqp091-go"
)

// client is a channel on a connection of its own, in confirm mode unless it
// came from fork.
type client struct {
	*amqp.Channel
	conn   *amqp.Connection
	random *rand.Rand
}

var (
	errConsumerEnded = errors.New("the consumer ended")
	errNotConfirmed  = errors.New("a publish was not confirmed")
)

// fork opens another channel. Closing it requeues what it holds.
func (c *client) fork() (*client, error) {
	channel, err := c.conn.Channel()
	return &client{channel, c.conn, c.random}, err
}

// forked runs work on a channel that is closed afterwards.
func (c *client) forked(work func(*client) error) error {
	other, err := c.fork()
	if err == nil {
		err = work(other)
	}
	if err != nil {
		return err
	}
	return other.Close()
}

func streamWith(arguments amqp.Table) amqp.Table {
	if arguments == nil {
		arguments = amqp.Table{}
	}
	arguments["x-queue-type"] = "stream"
	return arguments
}

// uncountedQuorum has no delivery limit, as each audit requeues what it reads.
var uncountedQuorum = amqp.Table{"x-queue-type": "quorum", "x-delivery-limit": -1}

// declare makes a durable queue with these bindings.
func (c *client) declare(queue string, arguments amqp.Table, bindings ...route) error {
	_, err := c.QueueDeclare(queue, true, false, false, false, arguments)
	for _, from := range bindings {
		err = errors.Join(err, c.QueueBind(queue, from.key, from.exchange, false, nil))
	}
	return err
}

func (c *client) declareExchange(name, kind string, arguments amqp.Table) error {
	return c.ExchangeDeclare(name, kind, true, false, false, false, arguments)
}

type outgoing struct {
	id messageID
	to route
}

func (c *client) publish(m outgoing) (*amqp.DeferredConfirmation, error) {
	return c.PublishWithDeferredConfirm(m.to.exchange, m.to.key, false, false, m.id.publishing(m.to))
}

// publishAll sends without waiting in between, and returns how many were confirmed.
func (c *client) publishAll(messages []outgoing) (confirmed int, err error) {
	var pending []*amqp.DeferredConfirmation
	for _, m := range messages {
		var confirmation *amqp.DeferredConfirmation
		if confirmation, err = c.publish(m); err != nil {
			break
		}
		pending = append(pending, confirmation)
	}
	for i, confirmation := range pending {
		if !confirmation.Wait() {
			return i, errNotConfirmed
		}
	}
	return len(pending), err
}

func refusedWith(err error, code int) bool {
	refusal, refused := errors.AsType[*amqp.Error](err)
	return refused && refusal.Code == code
}

const barrierStream = "barrier"

// awaitCommit gets a confirm, which covers all that the channel has done before.
func (c *client) awaitCommit() error {
	_, err := c.publishAll([]outgoing{{firstID(c.random, 0), route{key: barrierStream}}})
	return err
}

func (c *client) count(queue string) (int, error) {
	status, err := c.QueueDeclarePassive(queue, true, false, false, false, nil)
	return status.Messages, err
}

// subscription is a consumer with manual acknowledgements.
type subscription <-chan amqp.Delivery

func (c *client) subscribe(queue, tag string, prefetch int, arguments amqp.Table) (subscription, error) {
	if err := c.Qos(prefetch, 0, false); err != nil {
		return nil, err
	}
	return c.Consume(queue, tag, false, false, false, false, arguments)
}

func (s subscription) next() (received, error) {
	d, open := <-s
	if !open {
		return received{}, errConsumerEnded
	}
	return inspect(d)
}

// fromPosition reads a stream from the position stored under the consumer's tag.
var fromPosition = amqp.Table{"x-stream-offset": "first", "x-stream-automatic-offset-tracking": true}

const maxPrefetch = 1<<16 - 1

// peek returns the first n messages that a consumer gets, and settles none.
func (c *client) peek(queue, tag string, n int, arguments amqp.Table) (all []received, err error) {
	if n == 0 {
		return nil, nil
	}
	err = c.forked(func(c *client) error {
		deliveries, err := c.subscribe(queue, tag, min(n, maxPrefetch), arguments)
		for err == nil && len(all) < n {
			var r received
			if r, err = deliveries.next(); err == nil {
				all = append(all, r)
			}
		}
		return err
	})
	if err != nil {
		return nil, fmt.Errorf("read message %d of %d in %s: %w", len(all)+1, n, queue, err)
	}
	return all, nil
}

// peekAll trusts the message count. Were that too low, a model would miss the rest.
func (c *client) peekAll(queue string, arguments amqp.Table) ([]received, error) {
	n, err := c.count(queue)
	if err != nil {
		return nil, err
	}
	return c.peek(queue, "", n, arguments)
}

var fromFirst = amqp.Table{"x-stream-offset": "first"}

// take gets up to limit messages, and leaves them unacknowledged.
func (c *client) take(queue string, limit int) (all []received, err error) {
	for len(all) < limit {
		d, found, err := c.Get(queue, false)
		if err != nil || !found {
			return all, err
		}
		r, err := inspect(d)
		if err != nil {
			return all, err
		}
		all = append(all, r)
	}
	return all, nil
}

func pick[T comparable](random *rand.Rand, choices ...T) T { return choices[random.IntN(len(choices))] }

func oneIn(random *rand.Rand, n int) bool { return random.IntN(n) == 0 }
