package httpapi

import (
	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/queue"
)

type depthStats struct {
	Messages     uint64 `json:"messages"`
	MessagesRate rate   `json:"messages_details"`
	Ready        uint64 `json:"messages_ready"`
	ReadyRate    rate   `json:"messages_ready_details"`
	Unacked      uint64 `json:"messages_unacknowledged"`
	UnackedRate  rate   `json:"messages_unacknowledged_details"`
}

func (w window) depthStats(now, before backlog) depthStats {
	return depthStats{
		now.ready + now.unacked, w.rate(now.ready+now.unacked, before.ready+before.unacked),
		now.ready, w.rate(now.ready, before.ready),
		now.unacked, w.rate(now.unacked, before.unacked),
	}
}

// messageStats is what queues, channels and vhosts all count.
type messageStats struct {
	Publish          uint64 `json:"publish"`
	PublishRate      rate   `json:"publish_details"`
	DeliverGet       uint64 `json:"deliver_get"`
	DeliverGetRate   rate   `json:"deliver_get_details"`
	Deliver          uint64 `json:"deliver"`
	DeliverRate      rate   `json:"deliver_details"`
	DeliverNoAck     uint64 `json:"deliver_no_ack"`
	DeliverNoAckRate rate   `json:"deliver_no_ack_details"`
	Get              uint64 `json:"get"`
	GetRate          rate   `json:"get_details"`
	GetNoAck         uint64 `json:"get_no_ack"`
	GetNoAckRate     rate   `json:"get_no_ack_details"`
	GetEmpty         uint64 `json:"get_empty"`
	GetEmptyRate     rate   `json:"get_empty_details"`
	Redeliver        uint64 `json:"redeliver"`
	RedeliverRate    rate   `json:"redeliver_details"`
	Ack              uint64 `json:"ack"`
	AckRate          rate   `json:"ack_details"`
}

func (w window) messageStats(now, before queue.Counts) messageStats {
	return messageStats{
		now.Published, w.rate(now.Published, before.Published),
		now.Deliveries(), w.rate(now.Deliveries(), before.Deliveries()),
		now.Delivered, w.rate(now.Delivered, before.Delivered),
		now.DeliveredNoAck, w.rate(now.DeliveredNoAck, before.DeliveredNoAck),
		now.Got, w.rate(now.Got, before.Got),
		now.GotNoAck, w.rate(now.GotNoAck, before.GotNoAck),
		now.GotEmpty, w.rate(now.GotEmpty, before.GotEmpty),
		now.Redelivered, w.rate(now.Redelivered, before.Redelivered),
		now.Acked, w.rate(now.Acked, before.Acked),
	}
}

// trafficStats adds what only the publisher's side knows.
type trafficStats struct {
	messageStats
	Confirm     uint64 `json:"confirm"`
	ConfirmRate rate   `json:"confirm_details"`
	Return      uint64 `json:"return_unroutable"`
	ReturnRate  rate   `json:"return_unroutable_details"`
	Drop        uint64 `json:"drop_unroutable"`
	DropRate    rate   `json:"drop_unroutable_details"`
}

func (w window) trafficStats(now, before vhost.Traffic) trafficStats {
	return trafficStats{
		w.messageStats(now.Counts, before.Counts),
		now.Confirmed, w.rate(now.Confirmed, before.Confirmed),
		now.Returned, w.rate(now.Returned, before.Returned),
		now.Dropped, w.rate(now.Dropped, before.Dropped),
	}
}

func channelTraffic(c amqp.ChannelCounts) vhost.Traffic {
	return vhost.Traffic{
		Published: c.Published, Confirmed: c.Confirmed, Returned: c.Returned, Dropped: c.Dropped,
		Delivered: c.Delivered, DeliveredNoAck: c.DeliveredNoAck, Got: c.Got, GotNoAck: c.GotNoAck, GotEmpty: c.GotEmpty,
		Redelivered: c.Redelivered, Acked: c.Acked,
	}
}

// include adds what trafficStats and depthStats show.
func (sum *vhostReading) include(v vhostReading) {
	sum.add(v.backlog)
	sum.Published += v.Published
	sum.Confirmed += v.Confirmed
	sum.Returned += v.Returned
	sum.Dropped += v.Dropped
	sum.Delivered += v.Delivered
	sum.DeliveredNoAck += v.DeliveredNoAck
	sum.Got += v.Got
	sum.GotNoAck += v.GotNoAck
	sum.GotEmpty += v.GotEmpty
	sum.Redelivered += v.Redelivered
	sum.Acked += v.Acked
}

func readVHost(v *vhost.VHost) vhostReading {
	reading := vhostReading{Traffic: v.Traffic()}
	for _, q := range v.Queues() {
		reading.add(backlogOf(q.Depth()))
	}
	return reading
}

type churnStats struct {
	ConnectionsOpened     uint64 `json:"connection_created"`
	ConnectionsOpenedRate rate   `json:"connection_created_details"`
	ConnectionsClosed     uint64 `json:"connection_closed"`
	ConnectionsClosedRate rate   `json:"connection_closed_details"`
	ChannelsOpened        uint64 `json:"channel_created"`
	ChannelsOpenedRate    rate   `json:"channel_created_details"`
	ChannelsClosed        uint64 `json:"channel_closed"`
	ChannelsClosedRate    rate   `json:"channel_closed_details"`
	QueuesDeclared        uint64 `json:"queue_declared"`
	QueuesDeclaredRate    rate   `json:"queue_declared_details"`
	QueuesCreated         uint64 `json:"queue_created"`
	QueuesCreatedRate     rate   `json:"queue_created_details"`
	QueuesDeleted         uint64 `json:"queue_deleted"`
	QueuesDeletedRate     rate   `json:"queue_deleted_details"`
}

func (r *request) churnStats() churnStats {
	type reading struct {
		amqp.Totals
		vhost.Traffic
	}
	before, w := r.since(func(then *sample) reading { return reading{then.totals, then.broker.Traffic} })
	now := reading{r.amqp.Totals(), r.vhosts.Traffic()}
	return churnStats{
		now.ConnectionsOpened, w.rate(now.ConnectionsOpened, before.ConnectionsOpened),
		now.ConnectionsClosed, w.rate(now.ConnectionsClosed, before.ConnectionsClosed),
		now.ChannelsOpened, w.rate(now.ChannelsOpened, before.ChannelsOpened),
		now.ChannelsClosed, w.rate(now.ChannelsClosed, before.ChannelsClosed),
		now.QueuesDeclared, w.rate(now.QueuesDeclared, before.QueuesDeclared),
		now.QueuesCreated, w.rate(now.QueuesCreated, before.QueuesCreated),
		now.QueuesDeleted, w.rate(now.QueuesDeleted, before.QueuesDeleted),
	}
}
