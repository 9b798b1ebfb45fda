package amqp

import (
	"fmt"
	"slices"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
)

// Reauthorize closes the connections whose user or vhost is gone or who may no
// longer enter it, and cancels the consumers that may no longer read. Once it
// returns, none of those is given another message.
func (s *Server) Reauthorize() {
	s.accessChanges.Add(1)
	for _, c := range s.all() {
		var consumers []*consumer
		isOpen := false
		c.ifOpen(func() { isOpen, consumers = true, slices.Collect(c.consumers) })
		if !isOpen || c.closeIfShutOut() {
			continue
		}
		for _, consumer := range consumers {
			consumer.reauthorize()
		}
	}
}

// CloseConnection closes a connection with code 320, and reports whether it was open.
func (s *Server) CloseConnection(id uint64, reason string) (wasOpen bool) {
	s.mu.Lock()
	c := s.connections[id]
	s.mu.Unlock()
	if c != nil {
		c.ifOpen(func() { wasOpen = true })
	}
	if wasOpen {
		c.force(reason)
	}
	return wasOpen
}

// force closes an open connection on an operator's word.
func (c *connection) force(reason string) {
	if c.interrupt(wire.Errorf(wire.ConnectionForced, "%s", reason)) {
		c.options.Logger.Info("closing connection", c.logClient(), zap.String("user", c.facts.User), zap.String("reason", reason))
	}
}

// shutOut returns why the user may no longer be in the vhost, or "".
func (c *connection) shutOut() string {
	switch user, vhost := c.client.Account, c.vhost.Name(); {
	case user.Deleted():
		return fmt.Sprintf("user '%s' is deleted", user.Name())
	case c.vhost.Deleted():
		return fmt.Sprintf("vhost '%s' is deleted", vhost)
	case !user.MayEnter(vhost):
		return fmt.Sprintf("access to vhost '%s' refused for user '%s'", vhost, user.Name())
	}
	return ""
}

func (c *connection) closeIfShutOut() bool {
	reason := c.shutOut()
	if reason != "" {
		c.evict(reason)
	}
	return reason != ""
}

// evict is force for a client that has lost a right, which says nothing against its messages.
func (c *connection) evict(reason string) {
	c.evicted.Store(true)
	c.force(reason)
}

// reauthorize cancels a consumer that may no longer read. What it was given stays
// with its channel, to be answered, so nothing is delivered twice. Any goroutine may call it.
func (c *consumer) reauthorize() {
	ch, conn := c.channel, c.channel.conn
	refusal := conn.vhost.CheckConsumer(&conn.client, c.subscription)
	if refusal == nil {
		return
	}
	if !conn.wantsCancelNotice {
		conn.evict(refusal.Error()) // or it would wait for ever, and not know why
		return
	}
	ch.out.mu.Lock()
	// Whoever takes a consumer from its channel cancels it.
	listed := ch.consumers[string(c.tag)] == c
	if c.ended = true; listed {
		c.announceEnd()
	}
	ch.out.mu.Unlock()
	if listed {
		conn.options.Logger.Info("consumer cancelled", conn.logClient(), zap.ByteString("consumer", c.tag), zap.Error(refusal))
		conn.vhost.Revoke(c.subscription)
	}
}
