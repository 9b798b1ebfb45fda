package apiclient

import "github.com/sluicemq/sluice/internal/wire"

// These types hold the part of each answer that is used.

// Overview is the answer of /api/overview.
type Overview struct {
	ProductName    string     `json:"product_name"`
	ProductVersion string     `json:"product_version"`
	ClusterName    string     `json:"cluster_name"`
	Node           string     `json:"node"`
	Listeners      []Listener `json:"listeners"`
	Objects        struct {
		Connections, Channels, Consumers, Exchanges, Queues int64
	} `json:"object_totals"`
	Depth Depth `json:"queue_totals"`
	Stats Stats `json:"message_stats"`
}

// Depth counts the messages in one or more queues.
type Depth struct {
	Messages int64 `json:"messages"`
	Ready    int64 `json:"messages_ready"`
	Unacked  int64 `json:"messages_unacknowledged"`
}

// Stats are the rates of an object's messages.
type Stats struct {
	Publish    Rate `json:"publish_details"`
	PublishIn  Rate `json:"publish_in_details"`
	PublishOut Rate `json:"publish_out_details"`
	Deliver    Rate `json:"deliver_get_details"`
	Ack        Rate `json:"ack_details"`
}

// Rate is how often something happens.
type Rate struct {
	PerSecond float64 `json:"rate"`
}

// Queue is a queue, a stream or a consumer group.
type Queue struct {
	VHost      string     `json:"vhost"`
	Name       string     `json:"name"`
	Type       string     `json:"type"`
	Durable    bool       `json:"durable"`
	AutoDelete bool       `json:"auto_delete"`
	Exclusive  bool       `json:"exclusive"`
	Arguments  wire.Table `json:"arguments"`
	Policy     string     `json:"policy"`
	Consumers  int64      `json:"consumers"`
	Stats      Stats      `json:"message_stats"`
	Depth
}
