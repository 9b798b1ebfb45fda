package vhost

import (
	"crypto/rand"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

// ReplyQueue is the name that asks for direct reply-to. Consuming from it makes
// an exclusive queue whose name is this, a dot and something random, which the
// channel's publishes then name as their reply-to.
const ReplyQueue = "amq.rabbitmq.reply-to"

func isReplyQueue(name string) bool {
	return name == ReplyQueue || strings.HasPrefix(name, ReplyQueue+".")
}

func (v *VHost) consumeReplies(client *Client, spec ConsumerSpec, sink queue.Sink) (*Consumer, error) {
	if !spec.AutoAck {
		return nil, wire.Errorf(wire.PreconditionFailed, "reply consumer cannot acknowledge")
	}
	spec.Queue, spec.Exclusive, spec.Arguments = ReplyQueue+"."+rand.Text(), true, nil
	_, err := v.edit(func() error {
		_, err := v.createQueue(client, QueueSpec{Name: spec.Queue, Exclusive: true, AutoDelete: true}, &queueSettings{})
		return err
	})
	if err != nil {
		return nil, err
	}
	return v.consume(client, spec, sink)
}

// inspectReplyQueue is how a server learns whether its client is still there.
func (v *VHost) inspectReplyQueue(name string) (QueueStatus, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if name != ReplyQueue && v.queues[name] == nil {
		return QueueStatus{}, v.notFound(kindQueue, name)
	}
	return QueueStatus{Name: name, Consumers: 1}, nil
}
