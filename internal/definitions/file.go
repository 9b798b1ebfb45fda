// Package definitions is the JSON format in which RabbitMQ, LavinMQ and Sluice
// export their users and topology. The management API serves the same shapes.
package definitions

import (
	"encoding/json/jsontext"

	"github.com/sluicemq/sluice/internal/wire"
)

// File describes a whole broker, or one vhost. In the second kind no entry names
// its vhost, and the lists that only a broker has are nil.
type File struct {
	SluiceVersion  string `json:"sluice_version,omitzero"`
	RabbitVersion  string `json:"rabbit_version,omitzero"`
	LavinMQVersion string `json:"lavinmq_version,omitzero"`

	// Of a file that describes one vhost.
	OriginalVHost string         `json:"original_vhost_name,omitzero"`
	Metadata      *VHostMetadata `json:"metadata,omitzero"`
	Limits        Limits         `json:"limits,omitzero"`

	Users            []User            `json:"users,omitzero"`
	VHosts           []VHost           `json:"vhosts,omitzero"`
	Permissions      []Permission      `json:"permissions,omitzero"`
	TopicPermissions []TopicPermission `json:"topic_permissions,omitzero"`
	GlobalParameters []GlobalParameter `json:"global_parameters,omitzero"`
	Parameters       []Parameter       `json:"parameters"`
	Policies         []Policy          `json:"policies"`
	Queues           []Queue           `json:"queues"`
	Exchanges        []Exchange        `json:"exchanges"`
	Bindings         []Binding         `json:"bindings"`
}

// User has a Password or a PasswordHash, or else cannot log in with a password.
type User struct {
	Name             string `json:"name"`
	Password         string `json:"password,omitzero"` // read, and never written by a broker
	PasswordHash     string `json:"password_hash"`
	HashingAlgorithm string `json:"hashing_algorithm"`
	Tags             Tags   `json:"tags"`
	Limits           Limits `json:"limits"`
}

// Permission gives a user patterns of the exchanges and queues of a vhost.
type Permission struct {
	User      string `json:"user"`
	VHost     string `json:"vhost"`
	Configure string `json:"configure"`
	Write     string `json:"write"`
	Read      string `json:"read"`
}

// TopicPermission gives a user patterns of the routing keys of a topic exchange.
type TopicPermission struct {
	User     string `json:"user"`
	VHost    string `json:"vhost"`
	Exchange string `json:"exchange"`
	Write    string `json:"write"`
	Read     string `json:"read"`
}

// VHost has its metadata in either place or both, depending on who wrote it.
type VHost struct {
	Name string `json:"name"`
	VHostMetadata
	Metadata *VHostMetadata `json:"metadata,omitzero"`
	Limits   Limits         `json:"limits,omitzero"`
	Tracing  bool           `json:"tracing,omitzero"`
}

// VHostMetadata is what an operator notes about a vhost.
type VHostMetadata struct {
	Description      string `json:"description"`
	Tags             Tags   `json:"tags"`
	DefaultQueueType string `json:"default_queue_type,omitzero"`
	Protected        bool   `json:"protected_from_deletion,omitzero"`
}

// The components whose parameters have an effect, and the names that mean something.
const (
	LimitsComponent         = "vhost-limits"    // its value is a Limits
	OperatorPolicyComponent = "operator_policy" // its value is a Rule
	LimitsParameter         = "limits"
	ClusterNameParameter    = "cluster_name"
)

// Parameter is a setting of one component in one vhost.
type Parameter struct {
	VHost     string         `json:"vhost,omitzero"`
	Component string         `json:"component"`
	Name      string         `json:"name"`
	Value     jsontext.Value `json:"value"`
}

// GlobalParameter is a named value of the whole broker.
type GlobalParameter struct {
	Name  string         `json:"name"`
	Value jsontext.Value `json:"value"`
}

// Policy is a named Rule.
type Policy struct {
	VHost string `json:"vhost,omitzero"`
	Name  string `json:"name"`
	Rule
}

// Rule is what a policy applies, and to what.
type Rule struct {
	Pattern    string     `json:"pattern"`
	ApplyTo    string     `json:"apply-to"`
	Definition wire.Table `json:"definition"`
	Priority   int64      `json:"priority"`
}

// Queue is a queue, a stream or a consumer group.
type Queue struct {
	Name       string     `json:"name"`
	VHost      string     `json:"vhost,omitzero"`
	Type       string     `json:"type,omitzero"` // only rabbitmqctl writes it
	Durable    bool       `json:"durable"`
	AutoDelete bool       `json:"auto_delete"`
	Arguments  wire.Table `json:"arguments"`
}

// Exchange is an exchange other than those that every vhost has.
type Exchange struct {
	Name       string     `json:"name"`
	VHost      string     `json:"vhost,omitzero"`
	Type       string     `json:"type"`
	Durable    bool       `json:"durable"`
	AutoDelete bool       `json:"auto_delete"`
	Internal   bool       `json:"internal"`
	Arguments  wire.Table `json:"arguments"`
}

// The values of Binding.DestinationType.
const (
	ToQueue    = "queue"
	ToExchange = "exchange"
)

// Binding leads from an exchange to a queue or an exchange.
type Binding struct {
	Source          string     `json:"source"`
	VHost           string     `json:"vhost,omitzero"`
	Destination     string     `json:"destination"`
	DestinationType string     `json:"destination_type"`
	RoutingKey      string     `json:"routing_key"`
	Arguments       wire.Table `json:"arguments"`
}
