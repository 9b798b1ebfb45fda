package httpapi

import (
	"cmp"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/wire"
)

type channelInfo struct {
	Name       string `json:"name"`
	Number     uint16 `json:"number"`
	VHost      string `json:"vhost"`
	User       string `json:"user"`
	Node       string `json:"node"`
	State      string `json:"state"`
	Connection struct {
		Name string `json:"name"`
		peer
	} `json:"connection_details"`

	Confirming      bool         `json:"confirm"`
	Transactional   bool         `json:"transactional"`
	Prefetch        int          `json:"prefetch_count"`
	SharedPrefetch  int          `json:"global_prefetch_count"`
	Consumers       int          `json:"consumer_count"`
	Unacked         int          `json:"messages_unacknowledged"`
	Unconfirmed     int          `json:"messages_unconfirmed"`
	Uncommitted     int          `json:"messages_uncommitted"`
	UncommittedAcks int          `json:"acks_uncommitted"`
	Stats           trafficStats `json:"message_stats"`
}

func (r *request) describeChannel(c amqp.ChannelReport) channelInfo {
	before, window := r.since(func(then *sample) amqp.ChannelCounts { return then.channels[c.ID] })
	info := channelInfo{
		Name: c.Name, Number: c.Number, VHost: c.VHost, User: c.User, Node: r.node, State: stateOf(c.Blocked),
		Confirming: c.Confirming, Transactional: c.Transactional, Prefetch: c.Prefetch, SharedPrefetch: c.SharedPrefetch,
		Consumers: c.Consumers, Unacked: c.Unacked, Unconfirmed: c.Unconfirmed,
		Uncommitted: c.UncommittedMessages, UncommittedAcks: c.UncommittedAcks,
		Stats: window.trafficStats(channelTraffic(c.Counts), channelTraffic(before)),
	}
	info.Connection.Name, info.Connection.peer = c.ConnectionName, peerAt(c.Peer)
	return info
}

func (r *request) visibleChannels() []amqp.ChannelReport {
	return slices.DeleteFunc(r.amqp.Channels(), func(c amqp.ChannelReport) bool { return !r.sees(c.VHost, c.User) })
}

func compareChannels(a, b amqp.ChannelIdentity) int {
	return cmp.Or(strings.Compare(a.VHost, b.VHost), strings.Compare(a.ConnectionName, b.ConnectionName), cmp.Compare(a.Number, b.Number))
}

func (r *request) sendChannels(all []amqp.ChannelReport) error {
	slices.SortFunc(all, func(a, b amqp.ChannelReport) int { return compareChannels(a.ChannelIdentity, b.ChannelIdentity) })
	return r.list(all, func(c amqp.ChannelReport) string { return c.Name }, r.describeChannel)
}

func (r *request) listChannels() error { return r.sendChannels(r.visibleChannels()) }

func (r *request) listConnectionChannels() error {
	connection, err := r.connection()
	if err != nil {
		return err
	}
	return r.sendChannels(slices.DeleteFunc(r.amqp.Channels(), func(c amqp.ChannelReport) bool { return c.ConnectionID != connection.ID }))
}

func (r *request) getChannel() error {
	for _, channel := range r.amqp.Channels() {
		if channel.Name != r.path["name"] {
			continue
		}
		return r.found(struct {
			channelInfo
			Details []consumerInfo `json:"consumer_details"`
		}{
			r.describeChannel(channel),
			r.describeConsumers(func(c amqp.ConsumerReport) bool { return c.Channel.ID == channel.ID }),
		}, r.checkOwner(channel.User))
	}
	return errNoObject
}

type consumerInfo struct {
	Tag   string `json:"consumer_tag"`
	Queue struct {
		Name  string `json:"name"`
		VHost string `json:"vhost"`
	} `json:"queue"`
	Channel       consumerChannel `json:"channel_details"`
	Arguments     wire.Table      `json:"arguments"`
	AckRequired   bool            `json:"ack_required"`
	Exclusive     bool            `json:"exclusive"`
	Active        bool            `json:"active"`
	Activity      string          `json:"activity_status"`
	Prefetch      int             `json:"prefetch_count"`
	Unacked       int             `json:"messages_unacknowledged"`
	TimeoutMillis int64           `json:"consumer_timeout"`
}

type consumerChannel struct {
	Name       string `json:"name"`
	Number     uint16 `json:"number"`
	Connection string `json:"connection_name"`
	User       string `json:"user"`
	Node       string `json:"node"`
	peer
}

func (s *Server) describeConsumer(c amqp.ConsumerReport) consumerInfo {
	on := c.Channel
	info := consumerInfo{
		Tag: wire.Text(c.Tag), Channel: consumerChannel{on.Name, on.Number, on.ConnectionName, on.User, s.node, peerAt(on.Peer)},
		Arguments: c.Arguments, AckRequired: c.AckRequired, Exclusive: c.Exclusive, Active: c.Active, Activity: "up",
		Prefetch: c.Prefetch, Unacked: c.Unacked, TimeoutMillis: c.AckTimeout.Milliseconds(),
	}
	info.Queue.Name, info.Queue.VHost = wire.Text(c.Queue), on.VHost
	if !c.Active {
		info.Activity = "waiting"
	} else if s.hasSingleActiveConsumer(on.VHost, c.Queue) {
		info.Activity = singleActive
	}
	return info
}

const singleActive = "single_active"

func (s *Server) hasSingleActiveConsumer(vhost, queue string) bool {
	v, err := s.vhosts.Get(vhost)
	if err != nil {
		return false
	}
	q, err := v.Queue(queue)
	return err == nil && q.Report().Arguments["x-single-active-consumer"] == true
}

func (s *Server) consumers(wanted func(amqp.ConsumerReport) bool) []amqp.ConsumerReport {
	all := slices.DeleteFunc(s.amqp.Consumers(), func(c amqp.ConsumerReport) bool { return !wanted(c) })
	slices.SortFunc(all, func(a, b amqp.ConsumerReport) int {
		return cmp.Or(compareChannels(a.Channel, b.Channel), strings.Compare(a.Tag, b.Tag))
	})
	return all
}

func (s *Server) describeConsumers(wanted func(amqp.ConsumerReport) bool) (all []consumerInfo) {
	for _, c := range s.consumers(wanted) {
		all = append(all, s.describeConsumer(c))
	}
	return all
}

func (r *request) listConsumers() error {
	all := r.consumers(func(c amqp.ConsumerReport) bool { return r.sees(c.Channel.VHost, c.Channel.User) })
	return r.list(all, func(c amqp.ConsumerReport) string { return c.Tag }, r.describeConsumer)
}
