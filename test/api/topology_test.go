package api

import (
	"cmp"
	"encoding/json"
	"fmt"
	"net/url"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
)

func TestExchanges(t *testing.T) {
	u := inOwnVHost(t)
	settings := rabbithole.ExchangeSettings{Type: "topic", Durable: true}
	u.created(u.DeclareExchange(u.vhost, "x", settings))
	u.done(u.DeclareExchange(u.vhost, "x", settings))
	u.refuses(400, "PUT", "/api/exchanges/$v/x", `{"type":"fanout","durable":"true"}`, "inequivalent arg 'type'")
	u.refuses(400, "PUT", "/api/exchanges/$v/y", `{"type":"nope"}`, "nope")
	u.expect(401, "PUT", "/api/exchanges/$v/amq.mine", `{}`)
	same(t, "type", must(u.GetExchange(u.vhost, "x")).Type, "topic")
	same(t, "default", must(u.GetExchange(u.vhost, "amq.default")).Name, "")
	same(t, "listed", must(u.colleague("management").ListExchanges()), must(u.ListExchangesIn(u.vhost)))

	u.declare("q", "{}")
	u.expect(201, "POST", "/api/bindings/$v/e/x/q/q", `{"routing_key":"k"}`)
	for key, routed := range map[string]bool{"k": true, "other": false} {
		same(t, key, must(u.PublishToExchange(u.vhost, "x", rabbithole.PublishOptions{RoutingKey: key, PayloadEncoding: "string"})).Routed, routed)
	}
	u.answers("GET", "/api/exchanges/$v/x?columns=message_stats.publish_in,message_stats.publish_out", "", `{"message_stats":{"publish_in":2,"publish_out":1}}`)
	u.refuses(400, "DELETE", "/api/exchanges/$v/x?if-unused=true", "", "in use")
	u.done(u.DeleteExchange(u.vhost, "x"))
	u.expect(404, "DELETE", "/api/exchanges/$v/x", "")
}

func TestQueues(t *testing.T) {
	u := inOwnVHost(t)
	settings := rabbithole.QueueSettings{Type: "quorum", Durable: true}
	u.created(u.DeclareQueue(u.vhost, "q", settings))
	u.done(u.DeclareQueue(u.vhost, "q", settings))
	u.publish("q", "a", "bc")
	q := must(u.GetQueue(u.vhost, "q"))
	same(t, "counts", []int{q.Messages, q.MessagesReady, int(q.MessagesBytes), int(q.MessageStats.Publish)}, []int{2, 2, 3, 2})
	if q.MessageStats.PublishDetails.Rate <= 0 || q.MessagesDetails.Rate <= 0 {
		t.Errorf("no rates in %+v", q.MessageStats)
	}
	sampled := must(u.ListQueuesWithParametersIn(u.vhost, url.Values{"lengths_age": {"60"}}))
	same(t, "newest sample", sampled[0].MessagesDetails.Samples[0].Sample, 2)
	member := u.colleague("management")
	same(t, "listed", len(must(member.ListQueues())), 1)
	member.answers("GET", "/api/queues/detailed?columns=name,type", "", `[{"name":"q","type":"quorum"}]`)

	u.refuses(400, "PUT", "/api/queues/$v/q", `{"durable":false}`, "durable")
	u.refuses(400, "PUT", "/api/queues/$v/e", `{"exclusive":true}`, "exclusive")
	u.refuses(400, "DELETE", "/api/queues/$v/q?if-empty=true", "", "not empty")
	u.refuses(400, "DELETE", "/api/queues/$v/q?if-empty=yes", "", "true or false")
	u.refuses(400, "DELETE", "/api/queues/$v/q?if-empty=true;if-unused=true", "", "semicolon")
	u.done(u.PurgeQueue(u.vhost, "q"))
	u.done(u.DeleteQueue(u.vhost, "q", rabbithole.QueueDeleteOptions{IfEmpty: true}))
	u.refuses(404, "DELETE", "/api/queues/$v/q", "", "Not Found")
}

func TestBindings(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("q", "{}")
	for _, b := range []rabbithole.BindingInfo{
		{DestinationType: "queue", Destination: "q", PropertiesKey: "~"},
		{DestinationType: "queue", Destination: "q", RoutingKey: "a.b c_~/#*-", PropertiesKey: "a.b+c_%7E%2F%23%2A-"},
		{DestinationType: "queue", Destination: "q", RoutingKey: "k", Arguments: map[string]any{"n": 1.0}},
		{DestinationType: "queue", Destination: "q", RoutingKey: "k", Arguments: map[string]any{"n": 2.0}},
		{DestinationType: "exchange", Destination: "amq.fanout", RoutingKey: "k", PropertiesKey: "k"},
	} {
		b.Source, b.Vhost = "amq.topic", u.vhost
		ends := fmt.Sprintf("/api/bindings/$v/e/amq.topic/%.1s/", b.DestinationType)
		location := u.expect(201, "POST", ends+b.Destination, string(must(json.Marshal(b)))).header.Get("Location")
		got := parse[rabbithole.BindingInfo](t, u.expect(200, "GET", ends+location, "").body)
		b.PropertiesKey = cmp.Or(b.PropertiesKey, got.PropertiesKey)
		same(t, location, got, b)
	}
	u.created(u.DeclareBinding(u.vhost, rabbithole.BindingInfo{Source: "amq.direct", DestinationType: "queue", Destination: "q"}))
	same(t, "counts", []int{
		len(must(u.colleague("management").ListBindings())), len(must(u.ListQueueBindings(u.vhost, "q"))),
		len(must(u.ListExchangeBindingsWithSource(u.vhost, "amq.topic"))), len(must(u.ListExchangeBindingsWithDestination(u.vhost, "amq.fanout"))),
		len(must(u.ListQueueBindingsBetween(u.vhost, "amq.topic", "q"))), len(must(u.ListExchangeBindingsBetween(u.vhost, "amq.topic", "amq.fanout"))),
		len(must(u.ListExchangeBindingsWithSource(u.vhost, "amq.default"))),
	}, []int{7, 6, 5, 1, 4, 1, 1})
	for _, b := range must(u.ListBindingsIn(u.vhost))[1:] {
		u.done(u.DeleteBinding(u.vhost, b))
	}
	u.answers("GET", "/api/bindings/$v?columns=source,routing_key", "", `[{"source":"","routing_key":"q"}]`)
	u.expect(401, "DELETE", "/api/bindings/$v/e/amq.default/q/q/q", "")
	u.expect(404, "DELETE", "/api/bindings/$v/e/amq.topic/q/q/k", "")
	u.refuses(404, "POST", "/api/bindings/$v/e/none/q/q", "", "no exchange 'none'")
	u.refuses(400, "POST", "/api/bindings/$v/e/amq.topic/q/q", `{"routing_key":"`+strings.Repeat("k", 256)+`"}`, "255 bytes")
}

func TestAwkwardNames(t *testing.T) {
	u := inOwnVHost(t)
	for _, name := range []string{".", "..", "a/b", "/", "a b", "a+b", "50%", "%2F", "é☃", `<"\>`, "a?b#c", strings.Repeat("n", 255)} {
		u.created(u.DeclareQueue(u.vhost, name, rabbithole.QueueSettings{}))
		same(t, "name", must(u.GetQueue(u.vhost, name)).Name, name)
		u.done(u.DeleteQueue(u.vhost, name))
	}
	u.refuses(400, "PUT", "/api/queues/$v/"+strings.Repeat("n", 256), "", "255 bytes")
	u.refuses(400, "PUT", "/api/queues/$v/%FF", "", "not UTF-8")
	u.refuses(400, "PUT", "/api/queues/$v/a%0Ab", "", "line break")

	_, ch := u.dial()
	must(ch.QueueDeclare("\xff", false, false, false, false, amqp.Table{"\xfd": "\xfc"}))
	same(t, "bytes", must(u.ListQueuesIn(u.vhost))[0].Name, "Not UTF-8, base64 is: /w==")
	u.expect(200, "GET", "/api/queues/$v?columns=arguments", "")
	u.expect(204, "DELETE", "/api/queues/$v/%FF", "")
}

func TestLists(t *testing.T) {
	u := inOwnVHost(t)
	for name, depth := range map[string]int{"a1": 2, "A2": 0, "b1": 3, "b2": 0, "c": 1} {
		u.declare(name, fmt.Sprintf(`{"x-max-length":%d}`, 10-depth))
		u.publish(name, make([]string, depth)...)
	}
	for query, want := range map[string]string{
		"":                                 "A2 a1 b1 b2 c",
		"sort_reverse=true":                "c b2 b1 a1 A2",
		"sort=messages":                    "A2 b2 c a1 b1",
		"sort=message_bytes":               "A2 a1 b1 b2 c",
		"sort=arguments.x-max-length":      "b1 a1 c A2 b2",
		"sort=first_offset":                "A2 a1 b1 b2 c",
		"sort=policy.no.such":              "A2 a1 b1 b2 c",
		"sort=message_stats.publish":       "A2 b2 c a1 b1",
		"name=a":                           "A2 a1",
		"name=%5E[bc]1?$&use_regex=true":   "b1 c",
		"page=2&page_size=2&sort=messages": "c a1",
		"page=2&page_size=5":               "",
	} {
		values := must(url.ParseQuery(query))
		if !values.Has("page") {
			values.Set("page", "1")
		}
		page := must(u.PagedListQueuesWithParametersIn(u.vhost, values))
		same(t, query, strings.Join(each(page.Items, func(q rabbithole.QueueInfo) string { return q.Name }), " "), want)
	}
	u.answers("GET", "/api/queues/$v?page=2&page_size=1&name=b&columns=name,nothing,message_stats.ack_details.rate,message_stats.ack", "",
		`{"filtered_count":2,"item_count":1,"page":2,"page_count":2,"page_size":1,"total_count":5,
		"items":[{"name":"b2","message_stats":{"ack":0,"ack_details":{"rate":0}}}]}`)
	u.refuses(400, "GET", "/api/queues/$v?page=9223372036854775807", "", "Page out of range")
	u.refuses(400, "GET", "/api/queues/$v?page=1&page_size=501", "", "page size 501")
	u.refuses(400, "GET", "/api/queues/$v?page=x", "", "invalid")
	u.refuses(400, "GET", "/api/queues/$v?name=(&use_regex=true", "", "missing closing")
}

// These are requests as curl makes them in RabbitMQ's documentation.
func TestCurl(t *testing.T) {
	u := onOwnBroker(t, config.Ephemeral())
	const form = "application/x-www-form-urlencoded" // what -d sends unless told otherwise
	u.expect(201, "PUT", "/api/vhosts/foo", "", "Content-Type", "application/json")
	u.answers("GET", "/api/vhosts?columns=name", "", `[{"name":"/"},{"name":"foo"}]`)
	u.expect(201, "PUT", "/api/exchanges/%2F/my-new-exchange", `{"type":"direct","durable":true}`, "Content-Type", "application/json")
	u.expect(204, "DELETE", "/api/exchanges/%2f/my-new-exchange", "", "Content-Type", "application/json")
	u.expect(201, "PUT", "/api/queues/%2F/q", `{"auto_delete":false,"durable":true,"arguments":{},"node":"rabbit@elsewhere"}`, "Content-Type", form)
	u.dial()
	u.answers("GET", "/api/channels?sort=message_stats.publish_details.rate&sort_reverse=true&columns=number,message_stats.publish_details.rate", "",
		`[{"number":1,"message_stats":{"publish_details":{"rate":0}}}]`)
	u.answers("POST", "/api/exchanges/%2F/amq.default/publish", `{"properties":{},"routing_key":"q","payload":"my body","payload_encoding":"string"}`, `{"routed":true}`)
	u.answers("POST", "/api/queues/%2F/q/get", `{"count":5,"ackmode":"ack_requeue_true","encoding":"auto","truncate":50000}`,
		`[{"payload_bytes":7,"redelivered":false,"exchange":"","routing_key":"q","message_count":0,"properties":{},"payload":"my body","payload_encoding":"string"}]`)
	same(t, "no route", u.expect(404, "GET", "/api/nothing", "").body, `{"error":"Object Not Found","reason":"Not Found"}`)
	same(t, "allow", u.expect(405, "PATCH", "/api/vhosts/foo", "").header.Get("Allow"), "DELETE, GET, HEAD, PUT")
	same(t, "head", u.expect(200, "HEAD", "/api/overview", "").body, "")
}
