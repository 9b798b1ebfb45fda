package httpapi

import (
	"strconv"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/version"
	"github.com/sluicemq/sluice/internal/vhost"
)

// apiVersion is the release of RabbitMQ whose API this one follows. Tools choose
// their routes by it.
const apiVersion = "4.2.0"

const ratesMode = "basic"

type overview struct {
	ProductName       string         `json:"product_name"`
	ProductVersion    string         `json:"product_version"`
	ManagementVersion string         `json:"management_version"`
	RabbitMQVersion   string         `json:"rabbitmq_version"`
	ClusterName       string         `json:"cluster_name"`
	Node              string         `json:"node"`
	RatesMode         string         `json:"rates_mode"`
	DefaultQueueType  string         `json:"default_queue_type"`
	ExchangeTypes     []exchangeType `json:"exchange_types"`
	Listeners         []listener     `json:"listeners"`
	Contexts          []webContext   `json:"contexts"`
	Objects           objectTotals   `json:"object_totals"`
	Depth             depthStats     `json:"queue_totals"`
	Stats             trafficStats   `json:"message_stats"`
	Churn             *churnStats    `json:"churn_rates,omitzero"`

	// Some clients refuse an answer without these. Sluice has none of them.
	ErlangVersion     string `json:"erlang_version"`
	ErlangFullVersion string `json:"erlang_full_version"`
	WaitingStatistics int    `json:"statistics_db_event_queue"`
}

type objectTotals struct {
	Connections int `json:"connections"`
	Channels    int `json:"channels"`
	Consumers   int `json:"consumers"`
	Exchanges   int `json:"exchanges"`
	Queues      int `json:"queues"`
}

type exchangeType struct {
	Name        string `json:"name"`
	Description string `json:"description"`
	Enabled     bool   `json:"enabled"`
}

var exchangeTypes = []exchangeType{
	{exchange.Direct, "Routes by the whole key", true},
	{exchange.Fanout, "Routes to every destination", true},
	{exchange.Headers, "Routes by headers", true},
	{exchange.Topic, "Routes by patterns of the key", true},
	{exchange.ConsistentHash, "Routes each key to one destination", true},
	{"x-delayed-message", "Holds a message for its x-delay, and then routes it", true},
}

type listener struct {
	Node     string `json:"node"`
	Protocol string `json:"protocol"`
	Address  string `json:"ip_address"`
	Port     int    `json:"port"`
	TLS      bool   `json:"tls"`
}

func (s *Server) listeners() (all []listener) {
	for _, e := range s.options.Endpoints {
		all = append(all, listener{s.node, e.Protocol, e.Addr.IP.String(), e.Addr.Port, e.TLS})
	}
	return all
}

type webContext struct {
	Node        string `json:"node"`
	Description string `json:"description"`
	Path        string `json:"path"`
	Address     string `json:"ip"`
	Port        string `json:"port"`
}

func (s *Server) contexts() (all []webContext) {
	for _, l := range s.listeners() {
		if l.Protocol == "http" || l.Protocol == "https" {
			all = append(all, webContext{s.node, "Sluice Management", "/", l.Address, strconv.Itoa(l.Port)})
		}
	}
	return all
}

// overview counts only the user's own vhosts and connections, unless it is a monitor.
func (r *request) overview() error {
	o := overview{
		ProductName: "Sluice", ProductVersion: version.String(), ManagementVersion: apiVersion, RabbitMQVersion: apiVersion,
		ClusterName: r.catalog.ClusterName(), Node: r.node, RatesMode: ratesMode, DefaultQueueType: classicQueue,
		ExchangeTypes: exchangeTypes, Listeners: r.listeners(), Contexts: r.contexts(), Objects: r.clientTotals(),
	}
	vhosts := r.watchedVHosts()
	var now vhostReading
	for _, v := range vhosts {
		queues, exchanges := v.Size()
		o.Objects.Queues += queues
		o.Objects.Exchanges += exchanges
		now.include(readVHost(v))
	}
	part := func(then *sample) vhostReading { return then.sumOf(vhosts) }
	if r.isMonitor() { // what passed through deleted vhosts counts too
		part = func(then *sample) vhostReading { return then.broker }
		now.Traffic, o.Churn = r.vhosts.Traffic(), new(r.churnStats())
	}
	before, window := r.since(part)
	o.Depth, o.Stats = window.depthStats(now.backlog, before.backlog), window.trafficStats(now.Traffic, before.Traffic)
	return r.send(o)
}

func (s *sample) sumOf(vhosts []*vhost.VHost) (sum vhostReading) {
	for _, v := range vhosts {
		sum.include(s.vhosts[v])
	}
	return sum
}

func (r *request) clientTotals() objectTotals {
	if r.isMonitor() {
		all := r.amqp.Totals()
		return objectTotals{Connections: all.Connections, Channels: all.Channels, Consumers: all.Consumers}
	}
	own := objectTotals{Connections: len(r.visibleConnections())}
	for _, c := range r.visibleChannels() {
		own.Channels++
		own.Consumers += c.Consumers
	}
	return own
}

func (r *request) version() error { return r.send(apiVersion) }

type clusterName struct {
	Name string `json:"name"`
}

func (r *request) getClusterName() error { return r.send(clusterName{r.catalog.ClusterName()}) }

func (r *request) putClusterName() error {
	var body clusterName
	if err := r.decode(&body, "name"); err != nil {
		return err
	}
	return r.done(r.catalog.SetClusterName(body.Name))
}
