package amqp

import (
	"math"
	"strings"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// cleanName drops line breaks from a name, as RabbitMQ does.
var cleanName = strings.NewReplacer("\r", "", "\n", "").Replace

func (ch *channel) handleTopologyMethod(method wire.Method) error {
	v, client := ch.conn.vhost, &ch.conn.client
	switch m := method.(type) {
	case *wire.ExchangeDeclare:
		return ch.reply(m.NoWait, &wire.ExchangeDeclareOk{}, ch.declareExchange(m))
	case *wire.ExchangeDelete:
		return ch.reply(m.NoWait, &wire.ExchangeDeleteOk{}, v.DeleteExchange(client, cleanName(m.Exchange), m.IfUnused))
	case *wire.ExchangeBind:
		return ch.reply(m.NoWait, &wire.ExchangeBindOk{}, v.Bind(client, exchangeBinding(m)))
	case *wire.ExchangeUnbind:
		return ch.reply(m.NoWait, &wire.ExchangeUnbindOk{}, v.Unbind(client, exchangeBinding((*wire.ExchangeBind)(m))))
	case *wire.QueueDeclare:
		return ch.declareQueue(m)
	case *wire.QueueBind:
		return ch.reply(m.NoWait, &wire.QueueBindOk{}, ch.changeQueueBinding(v.Bind, m.Queue, m.Exchange, m.RoutingKey, m.Arguments))
	case *wire.QueueUnbind:
		return ch.reply(false, &wire.QueueUnbindOk{}, ch.changeQueueBinding(v.Unbind, m.Queue, m.Exchange, m.RoutingKey, m.Arguments))
	case *wire.QueuePurge:
		return ch.purgeQueue(m)
	case *wire.QueueDelete:
		return ch.deleteQueue(m)
	}
	return wire.Errorf(wire.CommandInvalid, "a client may not send %s", ch.conn.handling)
}

func (ch *channel) declareExchange(m *wire.ExchangeDeclare) error {
	if m.Passive {
		return ch.conn.vhost.CheckExchange(cleanName(m.Exchange))
	}
	return ch.conn.vhost.DeclareExchange(&ch.conn.client, vhost.ExchangeSpec{
		Name: cleanName(m.Exchange), Type: m.Type,
		Durable: m.Durable, AutoDelete: m.AutoDelete, Internal: m.Internal, Arguments: m.Arguments,
	})
}

func exchangeBinding(m *wire.ExchangeBind) vhost.BindingSpec {
	return vhost.BindingSpec{
		Source: cleanName(m.Source), Destination: cleanName(m.Destination), ToExchange: true,
		Key: m.RoutingKey, Arguments: m.Arguments,
	}
}

func (ch *channel) declareQueue(m *wire.QueueDeclare) (err error) {
	var status vhost.QueueStatus
	if c := ch.conn; m.Passive {
		status, err = c.vhost.InspectQueue(&c.client, cleanName(m.Queue))
	} else {
		status, err = c.vhost.DeclareQueue(&c.client, vhost.QueueSpec{
			Name: cleanName(m.Queue), Durable: m.Durable, Exclusive: m.Exclusive, AutoDelete: m.AutoDelete, Arguments: m.Arguments,
		})
	}
	ch.lastQueue = status.Name
	return ch.reply(m.NoWait, &wire.QueueDeclareOk{
		Queue: status.Name, MessageCount: wireCount(status.Messages), ConsumerCount: uint32(status.Consumers),
	}, err)
}

// queueName resolves the empty name to the last queue declared on the channel.
func (ch *channel) queueName(name string) (string, error) {
	if name != "" {
		return cleanName(name), nil
	}
	if ch.lastQueue == "" {
		return "", wire.Errorf(wire.NotFound, "no previously declared queue")
	}
	return ch.lastQueue, nil
}

func (ch *channel) changeQueueBinding(change func(*vhost.Client, vhost.BindingSpec) error, queue, exchange, key string, arguments wire.Table) error {
	name, err := ch.queueName(queue)
	if err != nil {
		return err
	}
	if queue == "" && key == "" {
		key = name
	}
	return change(&ch.conn.client, vhost.BindingSpec{Source: cleanName(exchange), Destination: name, Key: key, Arguments: arguments})
}

func (ch *channel) purgeQueue(m *wire.QueuePurge) error {
	name, err := ch.queueName(m.Queue)
	if err != nil {
		return err
	}
	purged, err := ch.conn.vhost.PurgeQueue(&ch.conn.client, name)
	return ch.reply(m.NoWait, &wire.QueuePurgeOk{MessageCount: wireCount(purged)}, err)
}

func (ch *channel) deleteQueue(m *wire.QueueDelete) error {
	name, err := ch.queueName(m.Queue)
	if err != nil {
		return err
	}
	deleted, err := ch.conn.vhost.DeleteQueue(&ch.conn.client, name, m.IfUnused, m.IfEmpty)
	return ch.reply(m.NoWait, &wire.QueueDeleteOk{MessageCount: wireCount(deleted)}, err)
}

// wireCount saturates, since a stream can outgrow AMQP's 32 bits.
func wireCount(messages uint64) uint32 { return uint32(min(messages, math.MaxUint32)) }
