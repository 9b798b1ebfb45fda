package amqp

import (
	"cmp"
	"maps"
	"slices"
	"strconv"

	"github.com/sluicemq/sluice/internal/vhost"
)

// A report takes each connection's out.mu in turn, which is never held across I/O,
// so no client can hold one up. The tables in a report are shared: nobody may change them.

// Connections returns the open connections, oldest first.
func (s *Server) Connections() []ConnectionReport {
	connections := s.oldestFirst()
	reports := make([]ConnectionReport, 0, len(connections))
	for _, c := range connections {
		c.ifOpen(func() { reports = append(reports, c.report()) })
	}
	return reports
}

// Channels returns the open channels, by connection and then by number.
func (s *Server) Channels() []ChannelReport {
	reports := make([]ChannelReport, 0, s.census.totals().Channels)
	for _, c := range s.oldestFirst() {
		first := len(reports)
		c.ifOpen(func() {
			for _, ch := range c.channels {
				if !ch.released {
					reports = append(reports, ch.report())
				}
			}
		})
		slices.SortFunc(reports[first:], func(a, b ChannelReport) int { return cmp.Compare(a.Number, b.Number) })
	}
	return reports
}

// Consumers returns the consumers, by channel and then by tag.
func (s *Server) Consumers() (reports []ConsumerReport) {
	var subscriptions []*vhost.Consumer
	for _, c := range s.oldestFirst() {
		first := len(reports)
		subscriptions = subscriptions[:0]
		c.ifOpen(func() {
			for consumer := range c.consumers {
				reports, subscriptions = append(reports, consumer.report()), append(subscriptions, consumer.subscription)
			}
		})
		for i, subscription := range subscriptions { // these take the queue's lock
			reports[first+i].Queue, reports[first+i].Active = subscription.QueueName(), subscription.Active()
		}
		slices.SortFunc(reports[first:], func(a, b ConsumerReport) int {
			return cmp.Or(cmp.Compare(a.Channel.Number, b.Channel.Number), cmp.Compare(a.Tag, b.Tag))
		})
	}
	return reports
}

// Totals counts over all connections.
func (s *Server) Totals() Totals {
	totals := s.census.totals()
	s.mu.Lock()
	connections := slices.Collect(maps.Values(s.connections))
	totals.ReceivedBytes, totals.SentBytes = s.endedReceivedBytes, s.endedSentBytes
	s.mu.Unlock()
	for _, c := range connections {
		c.out.mu.Lock()
		if c.stage != opening {
			totals.ReceivedBytes += c.in.traffic.bytes.Load()
			totals.SentBytes += c.out.traffic.bytes.Load()
		}
		if c.stage == open && c.blockedBy != "" {
			totals.Blocked++
		}
		for _, ch := range c.channels {
			totals.Consumers += len(ch.consumers)
		}
		c.out.mu.Unlock()
	}
	return totals
}

func (s *Server) all() []*connection {
	s.mu.Lock()
	defer s.mu.Unlock()
	return slices.AppendSeq(make([]*connection, 0, len(s.connections)), maps.Values(s.connections))
}

func (s *Server) oldestFirst() []*connection {
	connections := s.all()
	slices.SortFunc(connections, func(a, b *connection) int { return cmp.Compare(a.id, b.id) })
	return connections
}

// ifOpen runs look under out.mu.
func (c *connection) ifOpen(look func()) {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if c.stage == open {
		look()
	}
}

// consumers is a sequence, and needs out.mu.
func (c *connection) consumers(yield func(*consumer) bool) {
	for _, ch := range c.channels {
		for _, consumer := range ch.consumers {
			if !yield(consumer) {
				return
			}
		}
	}
}

func (c *connection) report() ConnectionReport {
	r := c.facts
	r.BlockedBy, r.Channels, r.PendingBytes = c.blockedBy, c.openChannels, c.out.pendingBytes()
	r.ReceivedBytes, r.Reads = c.in.traffic.bytes.Load(), c.in.traffic.calls.Load()
	r.SentBytes, r.Writes = c.out.traffic.bytes.Load(), c.out.traffic.calls.Load()
	return r
}

func (ch *channel) identity() ChannelIdentity {
	of := &ch.conn.facts
	return ChannelIdentity{
		ID: ch.serial, Name: of.Name + " (" + strconv.Itoa(int(ch.id)) + ")", Number: ch.id,
		ConnectionID: of.ID, ConnectionName: of.Name, VHost: of.VHost, User: of.User, Peer: of.Peer,
	}
}

func (ch *channel) report() ChannelReport {
	r := ChannelReport{
		ChannelIdentity: ch.identity(),
		Confirming:      ch.confirming, Transactional: ch.tx != nil, Blocked: ch.conn.blockedBy != "",
		Prefetch: ch.prefetch, SharedPrefetch: ch.sharedPrefetch, Consumers: len(ch.consumers),
		Unacked:             ch.unacked.len(),
		UncommittedMessages: ch.uncommittedMessages, UncommittedAcks: ch.uncommittedAnswers,
		Counts: ch.counts,
	}
	if ch.confirming {
		r.Unconfirmed = int(max(ch.countedSequence, ch.confirmed) - ch.confirmed)
	}
	return r
}

func (c *consumer) report() ConsumerReport {
	return ConsumerReport{
		Channel: c.channel.identity(), Tag: string(c.tag), Arguments: c.arguments,
		AckRequired: !c.autoAck, Exclusive: c.exclusive, Prefetch: c.prefetch, Unacked: c.unacked, AckTimeout: c.ackTimeout,
	}
}
