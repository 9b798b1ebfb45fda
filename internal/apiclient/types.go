package apiclient

import "github.com/sluicemq/sluice/internal/wire"

// These types hold the part of each answer that is used.

type overview struct {
	Node      string     `json:"node"`
	Listeners []Listener `json:"listeners"`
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
	Messages   int64      `json:"messages"`
	Ready      int64      `json:"messages_ready"`
	Unacked    int64      `json:"messages_unacknowledged"`
}
