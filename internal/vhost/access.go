package vhost

import (
	"cmp"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// Client stands for one connection or request. It holds its exclusive queues.
type Client struct {
	Account *auth.Account
	Name    string // of the connection

	queues map[*queueNode]struct{} // VHost.mu
}

// check comes before a lookup, so that a refusal does not tell what exists.
func (v *VHost) check(c *Client, right auth.Right, kind, name string) error {
	if kind == kindExchange {
		name = cmp.Or(name, wire.DefaultExchangeAlias)
	}
	if c.Account.May(v.name, right, name) {
		return nil
	}
	return wire.Errorf(wire.AccessRefused, "%s access to %s refused for user '%s'", right, v.describe(kind, name), c.Account.Name())
}

func (v *VHost) checkTopic(c *Client, right auth.Right, x *exchangeNode, key []byte) error {
	if x == nil || !x.hasTopics || c.Account.MayUseTopic(v.name, right, x.name, key) {
		return nil
	}
	return wire.Errorf(wire.AccessRefused, "%s access to topic '%s' in %s refused for user '%s'",
		right, key, v.describe(kindExchange, x.name), c.Account.Name())
}

// checkForwarding is for a dead-letter or alternate exchange, which reads from
// what names it.
func (v *VHost) checkForwarding(c *Client, kind, name, toExchange string) error {
	return cmp.Or(v.check(c, auth.Read, kind, name), v.check(c, auth.Write, kindExchange, toExchange))
}

func (v *VHost) checkNewQueue(c *Client, spec *QueueSpec) (err error) {
	if to, forwards := spec.Arguments[deadLetterExchangeArgument].(string); forwards {
		err = v.checkForwarding(c, kindQueue, spec.Name, to)
	}
	if source, isGroup := spec.Arguments[sourceArgument].(string); isGroup {
		err = cmp.Or(err, v.check(c, auth.Read, kindQueue, source))
	}
	return err
}

// checkBinding needs v.mu.
func (v *VHost) checkBinding(c *Client, spec *BindingSpec) error {
	kind := kindQueue
	if spec.ToExchange {
		kind = kindExchange
	}
	return cmp.Or(v.check(c, auth.Write, kind, spec.Destination), v.check(c, auth.Read, kindExchange, spec.Source),
		v.checkTopic(c, auth.Read, v.exchanges[spec.Source], []byte(spec.Key)))
}

// lookUpToRead is lookUpQueue for whoever is to see or remove messages.
func (v *VHost) lookUpToRead(c *Client, name string) (*queueNode, error) {
	if err := v.check(c, auth.Read, kindQueue, name); err != nil {
		return nil, err
	}
	q, _, err := v.lookUpQueue(c, name)
	return q, err
}

// lookUpQueueToRead refuses a stream, which lacks the feature.
func (v *VHost) lookUpQueueToRead(c *Client, name, feature string) (*queueNode, error) {
	q, err := v.lookUpToRead(c, name)
	if err == nil && q.stream != nil {
		return nil, v.notForStreams(feature, name)
	}
	return q, err
}

func (v *VHost) lookUpStreamToRead(c *Client, name string) (*queueNode, error) {
	if err := v.check(c, auth.Read, kindQueue, name); err != nil {
		return nil, err
	}
	return v.lookUpStream(name)
}

// CheckConsumer returns nil if the client may still read what consumer does.
func (v *VHost) CheckConsumer(c *Client, consumer *Consumer) error {
	if isReplyQueue(consumer.node.name) {
		return nil
	}
	return v.check(c, auth.Read, kindQueue, consumer.node.name)
}

// CheckPublish returns nil if the client may still publish to an exchange with a key.
func (v *VHost) CheckPublish(c *Client, exchange string, key []byte) error {
	if exchange == wire.MoveExchange {
		return v.checkMover(c)
	}
	v.mu.RLock()
	defer v.mu.RUnlock()
	return cmp.Or(v.check(c, auth.Write, kindExchange, exchange), v.checkTopic(c, auth.Write, v.exchanges[exchange], key))
}

// Reauthorize has each publisher check its rights again before its next message.
func (v *VHost) Reauthorize() { v.generation.Add(1) }

// grant is a publisher's right to the exchange that it last used.
type grant struct {
	generation uint64 // never 0 in a vhost
	exchange   *exchangeNode
	byTopic    bool // it depends on the key
}

// authorize takes x to be nil for the default exchange, or one that is missing.
// The generation must have been read first, or a change could pass unnoticed.
func (p *Publisher) authorize(x *exchangeNode, m *message.Message, generation uint64) error {
	v, g := p.vhost, &p.grant
	if g.generation != generation || g.exchange != x || (x == nil && len(m.Exchange) > 0) {
		name := string(m.Exchange)
		if err := v.check(p.client, auth.Write, kindExchange, name); err != nil {
			return err
		}
		if x == nil && name != "" {
			return v.notFound(kindExchange, name)
		}
		if x != nil && x.spec.Internal {
			return wire.Errorf(wire.AccessRefused, "cannot publish to internal %s", v.describe(kindExchange, name))
		}
		*g = grant{generation, x, p.client.Account.LimitsTopics(v.name, name)}
	}
	if !g.byTopic {
		return nil
	}
	err := v.checkTopic(p.client, auth.Write, x, m.RoutingKey)
	for i := 0; i < len(p.otherKeys) && err == nil; i++ {
		err = v.checkTopic(p.client, auth.Write, x, p.otherKeys[i])
	}
	return err
}
