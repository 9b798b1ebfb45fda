package vhost

import (
	"cmp"
	"errors"
	"time"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

// ConsumerSpec is what a client starts a consumer with.
type ConsumerSpec struct {
	Queue              string
	Tag                string // empty if the client gave none
	AutoAck, Exclusive bool
	Arguments          wire.Table
	// AckTimeout applies unless the queue or the consumer has its own.
	AckTimeout time.Duration
	// Whether a prefetch limit applies to this consumer, and to its whole channel.
	OwnPrefetch, SharedPrefetch bool
}

// Consumer is a subscription to a queue or a stream. It is offered nothing
// until it resumes, and must be cancelled once, unless its queue is deleted.
type Consumer struct {
	*queue.Consumer
	// AckTimeout is how long a delivery may stay unacknowledged; 0 is no limit.
	AckTimeout time.Duration
	node       *queueNode
	bytes      int64 // its part of the footprint
}

// QueueName returns the name of the consumer's queue.
func (c *Consumer) QueueName() string { return c.node.name }

// Consume subscribes sink to a queue or a stream.
func (v *VHost) Consume(client *Client, spec ConsumerSpec, sink queue.Sink) (*Consumer, error) {
	if spec.Queue == ReplyQueue {
		return v.consumeReplies(client, spec, sink)
	}
	if err := v.check(client, auth.Read, kindQueue, spec.Queue); err != nil {
		return nil, err
	}
	return v.consume(client, spec, sink)
}

func (v *VHost) consume(client *Client, spec ConsumerSpec, sink queue.Sink) (*Consumer, error) {
	if err := refuse(spec.Arguments, "a queue or a group takes it when it is declared", orderArgument); err != nil {
		return nil, v.invalidArgument(kindQueue, spec.Queue, err)
	}
	q, _, err := v.lookUpQueue(client, spec.Queue)
	if err != nil {
		return nil, err
	}
	c := &Consumer{node: q, bytes: q.consumerFootprint(spec.Arguments)}
	if q.stream != nil {
		// RabbitMQ accepts the flag on a stream, and does not enforce it.
		spec.Exclusive = false
		c.Consumer, err = v.subscribeToStream(q.stream, spec, sink)
	} else {
		err = v.subscribeToQueue(c, spec, sink)
	}
	if err != nil {
		return nil, v.explainClosed(q, err)
	}
	if err := v.countConsumer(c, spec.Exclusive); err != nil {
		q.holder.Unsubscribe(c.Consumer)
		return nil, err
	}
	return c, nil
}

func (v *VHost) subscribeToQueue(c *Consumer, spec ConsumerSpec, sink queue.Sink) (err error) {
	q, r := c.node, &argumentReader{Table: spec.Arguments}
	if q.source != nil {
		r.refuse("a group takes it when it is declared", append(filterArguments, stream.OffsetName)...)
	} else {
		r.refuse("it is not a stream, and consuming would remove its messages", stream.OffsetName, stream.TopicName)
	}
	priority, isInteger := spec.Arguments[priorityArgument].(int64)
	if !isInteger {
		r.refuse("it must be an integer", priorityArgument)
	}
	if c.AckTimeout = cmp.Or(r.millis(ackTimeoutArgument), q.settings.Load().ackTimeout, spec.AckTimeout); r.err != nil {
		return v.invalidArgument(kindQueue, q.name, r.err)
	}
	if spec.Exclusive && q.settings.Load().options.SingleActive {
		return wire.Errorf(wire.AccessRefused, "%s in exclusive use: it has a single active consumer", v.describe(kindQueue, q.name))
	}
	c.Consumer, err = q.queue.Subscribe(sink, spec.AutoAck, priority)
	return err
}

func (v *VHost) subscribeToStream(s *stream.Stream, spec ConsumerSpec, sink queue.Sink) (*queue.Consumer, error) {
	reading, err := stream.ParseReading(spec.Tag, spec.Arguments)
	switch err = errors.Join(refuse(spec.Arguments, "it does not apply to a stream", priorityArgument), err); {
	case err != nil:
		return nil, v.invalidArgument(kindQueue, spec.Queue, err)
	case !spec.OwnPrefetch:
		return nil, wire.Errorf(wire.PreconditionFailed, "consumer prefetch count is not set for stream %s", v.describe(kindQueue, spec.Queue))
	case spec.AutoAck:
		return nil, v.notForStreams("automatic acknowledgement", spec.Queue)
	case spec.SharedPrefetch:
		return nil, v.notForStreams("global qos", spec.Queue)
	}
	consumer, ticket, err := s.Subscribe(sink, reading)
	if err != nil {
		return nil, err
	}
	return consumer, v.store.Wait(ticket)
}

func (v *VHost) notForStreams(feature, name string) error {
	return wire.Errorf(wire.NotImplemented, "%s not supported by stream %s", feature, v.describe(kindQueue, name))
}

func (v *VHost) explainClosed(q *queueNode, err error) error {
	if errors.Is(err, queue.ErrClosed) {
		return v.notFound(kindQueue, q.name)
	}
	return err
}

func (v *VHost) countConsumer(c *Consumer, exclusive bool) error {
	q := c.node
	v.mu.Lock()
	defer v.mu.Unlock()
	if q.exclusiveConsumer || (exclusive && q.consumers > 0) {
		return wire.Errorf(wire.AccessRefused, "%s in exclusive use", v.describe(kindQueue, q.name))
	}
	// A queue's first consumer is never refused, so that it can be drained.
	if err := v.footprint.checkRoom("a consumer"); err != nil && q.consumers > 0 {
		return err
	}
	v.countConsumerBytes(q, c.bytes)
	q.consumers++
	q.exclusiveConsumer = exclusive
	return nil
}

// Cancel ends a consumer, and deletes an auto-delete queue that it leaves unused.
func (v *VHost) Cancel(c *Consumer) { v.cancel(c, c.node.spec.AutoDelete) }

// Revoke ends a consumer that has lost its right to read. Its queue stays, as a
// slip in a permission must delete no messages.
func (v *VHost) Revoke(c *Consumer) { v.cancel(c, false) }

func (v *VHost) cancel(c *Consumer, mayDelete bool) {
	q := c.node
	q.holder.Unsubscribe(c.Consumer)
	hadRoom := mayDelete && q.finishDeadLetters()
	v.mu.Lock()
	defer v.mu.Unlock()
	q.noteUse()
	v.countConsumerBytes(q, -c.bytes)
	q.consumers--
	if q.exclusiveConsumer = false; mayDelete {
		v.autoDelete(q, hadRoom)
	}
}

// autoDelete needs v.mu. It waits for dead letters that found no room on the disk.
func (v *VHost) autoDelete(q *queueNode, hadRoom bool) {
	switch {
	case q.consumers > 0 || v.queues[q.name] != q || v.set.closing.Load() || v.spares(q):
	case hadRoom:
		v.removeQueue(q)
		v.define()
	default:
		v.retryMove(func() {
			hadRoom := q.finishDeadLetters()
			v.mu.Lock()
			defer v.mu.Unlock()
			v.autoDelete(q, hadRoom)
		})
	}
}

// spares reports whether q may be unused only because damage drove its consumers off.
func (v *VHost) spares(q *queueNode) bool { return q.durable && v.store.Health() != nil }

// Get hands the first message of a queue to receive, and reports whether there
// was one.
func (v *VHost) Get(client *Client, name string, autoAck bool, memory queue.Memory, receive queue.Receiver) (bool, error) {
	q, err := v.lookUpQueueToRead(client, name, "basic.get")
	if err != nil {
		return false, err
	}
	q.noteUse()
	found, err := q.queue.Get(autoAck, memory, receive)
	return found, v.explainClosed(q, err)
}

// AckTimeout returns a queue's own acknowledgement timeout, or 0.
func (v *VHost) AckTimeout(name string) time.Duration {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if q := v.queues[name]; q != nil {
		return q.settings.Load().ackTimeout
	}
	return 0
}
