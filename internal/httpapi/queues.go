package httpapi

import (
	"cmp"
	"math"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

const classicQueue = "classic"

type queueInfo struct {
	Name       string     `json:"name"`
	VHost      string     `json:"vhost"`
	Node       string     `json:"node"`
	Type       string     `json:"type"`
	State      string     `json:"state"`
	Durable    bool       `json:"durable"`
	AutoDelete bool       `json:"auto_delete"`
	Exclusive  bool       `json:"exclusive"`
	Owner      queueOwner `json:"owner_pid_details,omitzero"`
	Arguments  wire.Table `json:"arguments"`

	Policy         *string    `json:"policy"`
	OperatorPolicy *string    `json:"operator_policy"`
	Definition     wire.Table `json:"effective_policy_definition"`
	DeliveryLimit  *uint64    `json:"delivery_limit,omitzero"`

	Consumers int `json:"consumers"`
	depthStats
	*queueBytes              // a group has none of its own
	Persistent  uint64       `json:"messages_persistent"`
	AtRisk      uint64       `json:"messages_at_risk"`
	Stats       messageStats `json:"message_stats"`

	Source string `json:"source_stream,omitzero"`
	*streamOffsets
}

type queueOwner struct {
	Connection string `json:"name"`
}

type queueBytes struct {
	Bytes        uint64 `json:"message_bytes"`
	ReadyBytes   uint64 `json:"message_bytes_ready"`
	UnackedBytes uint64 `json:"message_bytes_unacknowledged"`
}

type streamOffsets struct {
	First uint64 `json:"first_offset"`
	Next  uint64 `json:"next_offset"`
}

type queueItem = inVHost[vhost.QueueView]

func (r *request) describeQueue(in queueItem) queueInfo {
	before, window := r.since(func(then *sample) queueReading { return then.queues[in.item.ID()] })
	q := in.item.Report()
	info := queueInfo{
		Name: wire.Text(q.Name), VHost: in.vhost, Node: r.node, Type: q.Type, State: "running",
		Durable: q.Durable, AutoDelete: q.AutoDelete, Exclusive: q.Exclusive, Owner: queueOwner{q.Owner}, Arguments: q.Arguments,
		Policy: orNull(q.Policy), OperatorPolicy: orNull(q.OperatorPolicy), Definition: q.Definition,
		Consumers: q.Consumers, depthStats: window.depthStats(backlogOf(q.Depth), before.backlog),
		Persistent: q.Ready + q.Unacked - q.AtRisk, AtRisk: q.AtRisk,
		Stats: window.messageStats(in.item.Counts(), before.Counts), Source: wire.Text(q.Source),
	}
	if q.DeliveryLimit.Set {
		info.DeliveryLimit = new(q.DeliveryLimit.Value)
	}
	if q.Source == "" {
		info.queueBytes = &queueBytes{q.ReadyBytes + q.UnackedBytes, q.ReadyBytes, q.UnackedBytes}
	}
	if q.Stream != nil {
		info.streamOffsets = &streamOffsets{q.Stream.First, q.Stream.Next}
	}
	return info
}

func (r *request) listQueues() error {
	return r.list(r.fromEachVHost((*vhost.VHost).Queues), func(q queueItem) string { return q.item.Name() }, r.describeQueue)
}

func (r *request) getQueue() error {
	q, err := r.vhost.Queue(r.path["name"])
	if err != nil {
		return asMissing(err, errNoObject)
	}
	detail := struct {
		queueInfo
		ExclusiveTag *string        `json:"exclusive_consumer_tag"`
		ActiveTag    *string        `json:"single_active_consumer_tag"`
		Details      []consumerInfo `json:"consumer_details"`
	}{queueInfo: r.describeQueue(queueItem{r.vhost.Name(), q})}
	if detail.Consumers > 0 {
		detail.Details = r.describeConsumers(func(c amqp.ConsumerReport) bool { return c.Channel.VHost == r.vhost.Name() && c.Queue == q.Name() })
	}
	for _, consumer := range detail.Details {
		if consumer.Exclusive {
			detail.ExclusiveTag = &consumer.Tag
		}
		if consumer.Activity == singleActive {
			detail.ActiveTag = &consumer.Tag
		}
	}
	return r.send(detail)
}

func (r *request) putQueue() error {
	var body struct {
		Durable    flag       `json:"durable"`
		AutoDelete flag       `json:"auto_delete"`
		Exclusive  flag       `json:"exclusive"`
		Arguments  wire.Table `json:"arguments"`
	}
	name := r.path["name"]
	if err := cmp.Or(r.decode(&body), checkName("name", name)); err != nil {
		return err
	}
	if body.Exclusive {
		return badRequest("an exclusive queue belongs to an AMQP connection, and cannot be declared over HTTP")
	}
	_, absent := r.vhost.Queue(name)
	_, err := r.vhost.DeclareQueue(r.client(), vhost.QueueSpec{
		Name: name, Durable: bool(body.Durable), AutoDelete: bool(body.AutoDelete), Arguments: body.Arguments,
	})
	return r.stored(absent != nil, err)
}

func (r *request) deleteQueue() error {
	ifUnused, unusedErr := r.switchedOn("if-unused")
	ifEmpty, emptyErr := r.switchedOn("if-empty")
	_, absent := r.vhost.Queue(r.path["name"])
	err := cmp.Or(unusedErr, emptyErr, absent)
	if err == nil {
		_, err = r.vhost.DeleteQueue(r.client(), r.path["name"], ifUnused, ifEmpty)
	}
	return r.deleted(err)
}

func (r *request) purgeQueue() error {
	_, err := r.vhost.PurgeQueue(r.client(), r.path["name"])
	return r.deleted(err)
}

func (r *request) redrive() error {
	body := struct {
		Count natural `json:"count"`
	}{Count: math.MaxInt64}
	if err := r.decode(&body); err != nil {
		return err
	}
	moved, left, err := r.vhost.Redrive(r.in.Context(), r.client(), r.path["name"], uint64(body.Count))
	if err != nil {
		return err
	}
	return r.send(struct {
		Moved uint64 `json:"moved"`
		Left  uint64 `json:"left"`
	}{moved, left})
}
