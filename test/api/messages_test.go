package api

import (
	"bufio"
	"fmt"
	"net"
	"net/http"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/test/internal/testkit"
)

type shownMessage struct {
	Payload     string
	Redelivered bool
}

func (u *user) read(path, body string) (string, http.Header) {
	u.t.Helper()
	got := u.expect(200, "POST", "/api/queues/$v/"+path, body)
	return strings.Join(each(parse[[]shownMessage](u.t, got.body), func(m shownMessage) string {
		if m.Redelivered {
			return m.Payload + "!"
		}
		return m.Payload
	}), " "), got.header
}

// shows checks the payloads, each with a ! if it is marked as redelivered.
func (u *user) shows(path, body, want string) {
	u.t.Helper()
	got, _ := u.read(path, body)
	same(u.t, path+" "+body, got, want)
}

func get(count int, mode string) string {
	return fmt.Sprintf(`{"count":%d,"ackmode":%q,"encoding":"auto"}`, count, mode)
}

func TestPropertiesBothWays(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("q", "{}")
	const properties = `{"content_type":"a","content_encoding":"b","headers":{"n":1,"t":{"l":[true,"s",1.5]}},"delivery_mode":2,"priority":3,
		"correlation_id":"","reply_to":"d","expiration":"60000","message_id":"e","timestamp":1700000000,"type":"f","user_id":"guest","app_id":"g","cluster_id":"h"}`
	const publish = "/api/exchanges/$v/amq.default/publish"
	for range 2 {
		u.answers("POST", publish, `{"routing_key":"q","payload":"/wAB","payload_encoding":"base64","properties":`+properties+`}`, `{"routed":true}`)
	}
	u.answers("POST", "/api/queues/$v/q/get", `{"count":"1","ackmode":"ack_requeue_false","encoding":"auto","truncate":2}`,
		`[{"payload_bytes":3,"redelivered":false,"exchange":"","routing_key":"q","message_count":1,"payload":"/wA=","payload_encoding":"base64","properties":`+properties+`}]`)
	_, ch := u.dial()
	d, _, err := ch.Get("q", true)
	testkit.NoError(t, err)
	same(t, "over AMQP", []any{d.Body, d.Priority, d.Timestamp, d.AppId, d.Headers["n"]}, []any{[]byte{255, 0, 1}, uint8(3), time.Unix(1700000000, 0), "g", int64(1)})

	for reason, properties := range map[string]string{
		"user_id": `{"user_id":"another"}`, "expiration": `{"expiration":"soon"}`, "0 to 255": `{"priority":256}`,
		"255 bytes": `{"type":"` + strings.Repeat("t", 256) + `"}`, "frame": `{"headers":{"h":"` + strings.Repeat("h", 128<<10) + `"}}`,
	} {
		u.refuses(400, "POST", publish, `{"routing_key":"q","payload":"","payload_encoding":"string","properties":`+properties+`}`, reason)
	}
	u.refuses(400, "POST", publish, `{"routing_key":"q","payload":"*","payload_encoding":"base64"}`, "base64")
	u.refuses(404, "POST", "/api/exchanges/$v/none/publish", `{"routing_key":"q","payload":"","payload_encoding":"string"}`, "exchange_not_found")
	u.shows("q/browse", "", "")
}

func TestGetBrowseAndRedrive(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("dead", "{}")
	u.declare("q", `{"x-dead-letter-exchange":"","x-dead-letter-routing-key":"dead"}`)
	u.publish("q", "a", "b", "c", "d", "e")
	u.shows("q/browse", `{"count":2,"skip":1}`, "b c")
	u.shows("q/get", get(0, "ack_requeue_false"), "")
	u.shows("q/get", get(2, "reject_requeue_true"), "a b")
	u.shows("q/get", get(1, "ack_requeue_false"), "a!")
	u.shows("q/get", get(3, "reject_requeue_false"), "b! c d")
	u.shows("q/browse", `{"count":9}`, "e")
	eventually(t, "the dead letters arrive", func() bool { return must(u.GetQueue(u.vhost, "dead")).Messages == 3 })
	u.answers("POST", "/api/queues/$v/dead/redrive", `{"count":1}`, `{"moved":1,"left":2}`)
	u.answers("POST", "/api/queues/$v/dead/redrive", "", `{"moved":2,"left":0}`)
	u.shows("q/browse", `{"count":9}`, "e b c d")

	u.refuses(400, "POST", "/api/queues/$v/q/get", get(1, "ack"), "Invalid ackmode")
	u.refuses(400, "POST", "/api/queues/$v/q/get", get(-1, "ack_requeue_false"), "'count'")
	u.refuses(400, "POST", "/api/queues/$v/q/browse", `{"count":10001}`, "at most 10000")
	u.refuses(404, "POST", "/api/queues/$v/none/get", get(1, "ack_requeue_true"), "queue_not_found")

	long := strings.Repeat("é\"☃\n", 3000)
	u.publish("dead", long)
	u.shows("dead/browse", "", long)
}

func TestGetKeepsWhatItCouldNotSend(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("q", "{}")
	_, ch := u.dial()
	// JSON makes it six times as long, which is more than the sockets hold.
	testkit.NoError(t, ch.Publish("", "q", false, false, amqp.Publishing{Body: make([]byte, 4<<20)}))
	must(ch.QueueDeclarePassive("q", true, false, false, false, nil))
	socket := must(net.Dial("tcp", u.broker.HTTPAddr().String()))
	testkit.NoError(t, u.request("POST", "/api/queues/$v/q/get", strings.NewReader(get(1, "ack_requeue_false"))).Write(socket))
	same(t, "status", must(bufio.NewReader(socket).ReadString('\r')), "HTTP/1.1 200 OK\r")
	testkit.NoError(t, socket.Close())
	eventually(t, "the message is back", func() bool { return must(u.GetQueue(u.vhost, "q")).MessagesReady == 1 })
}

func TestReadingAStream(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("s", `{"x-queue-type":"stream"}`)
	u.expect(201, "POST", "/api/bindings/$v/e/amq.topic/q/s", `{"routing_key":"#"}`)
	for i, key := range []string{"eu.a", "us.a", "eu.b", "us.b"} {
		u.expect(200, "POST", "/api/exchanges/$v/amq.topic/publish", fmt.Sprintf(
			`{"routing_key":%q,"payload":"%d","payload_encoding":"string","properties":{"headers":{"x-stream-filter-value":%q}}}`, key, i, key[3:]))
	}
	for request, want := range map[string]string{
		`"offset":"first"`: "0 1 2 3 >4 true", `"offset":"last"`: "3 >4 true", `"offset":"next"`: " >4 true",
		`"offset":1,"until":"3"`: "1 2 >3 true", `"offset":-2`: "2 3 >4 true", `"offset":"1h"`: "0 1 2 3 >4 true",
		`"offset":"2001-01-01T00:00:00+02:00"`: "0 1 2 3 >4 true", `"offset":"2999-01-01T00:00:00Z"`: " >4 true",
		`"offset":"7d"`: "0 1 2 3 >4 true", `"topic":"eu.*"`: "0 2 >4 true", `"topic":["us.*"],"filter":"b"`: "3 >4 true",
		`"count":2`: "0 1 >2 false", `"count":0,"offset":"last"`: " >3 false", `"count":0,"offset":"next"`: " >4 true",
	} {
		if !strings.Contains(request, "count") {
			request += `,"count":9`
		}
		got, header := u.read("s/stream", "{"+request+"}")
		same(t, request, got+" >"+header.Get("X-Stream-Next-Offset")+" "+header.Get("X-Stream-At-End"), want)
	}
	u.answers("GET", "/api/queues/$v/s?columns=type,messages,first_offset,next_offset", "", `{"type":"stream","messages":4,"first_offset":0,"next_offset":4}`)
	u.refuses(400, "POST", "/api/queues/$v/s/stream", `{"offset":"yesterday"}`, "first, last, next")
	u.refuses(400, "POST", "/api/queues/$v/s/stream", `{"match_type":"some"}`, "all or any")
	u.refuses(400, "POST", "/api/queues/$v/s/get", get(1, "ack_requeue_true"), "stream")
	u.declare("q", "{}")
	u.refuses(400, "POST", "/api/queues/$v/q/stream", "", "stream")
}

func TestPositionsAndGroups(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("s", `{"x-queue-type":"stream"}`)
	u.declare("g", `{"x-source-stream":"s","x-stream-offset":"first"}`)
	conn, ch := u.dial()
	testkit.NoError(t, ch.Qos(1, 0, false))
	must(ch.Consume("s", "reader", false, false, false, false, nil))
	testkit.NoError(t, conn.Close())
	u.publish("s", "a", "b", "c")
	for _, reader := range []string{"positions/reader", "groups/g"} {
		list, name, _ := strings.Cut(reader, "/")
		u.expect(204, "PUT", "/api/queues/$v/s/"+reader, `{"offset":1}`)
		u.expect(200, "GET", "/api/queues/$v/s/"+list, "")
		u.answers("GET", "/api/queues/$v/s/"+list+"?columns=name,offset,lag", "", `[{"name":"`+name+`","offset":1,"lag":2}]`)
		u.refuses(400, "PUT", "/api/queues/$v/s/"+reader, `{"offset":null}`, "key_missing")
		u.expect(404, "PUT", "/api/queues/$v/s/"+list+"/none", `{"offset":1}`)
	}
	u.shows("g/browse", `{"count":9}`, "b c")
	same(t, "the group's messages", must(u.GetQueue(u.vhost, "g")).Messages, 2)
	u.expect(204, "DELETE", "/api/queues/$v/s/positions/reader", "")
	u.answers("GET", "/api/queues/$v/s/positions", "", "[]")
}

func TestExplain(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("q", "{}")
	u.expect(201, "PUT", "/api/exchanges/$v/x", `{"type":"topic","arguments":{"alternate-exchange":"amq.headers"}}`)
	u.expect(201, "POST", "/api/bindings/$v/e/amq.headers/q/q", `{"arguments":{"n":1}}`)
	const body = `{"routing_key":"k","properties":{"headers":{"n":1}}}`
	u.expect(200, "POST", "/api/exchanges/$v/x/explain", body)
	u.answers("POST", "/api/exchanges/$v/x/explain?columns=routed,queues,steps.exchange,steps.used_alternate,steps.bindings.destination", body,
		`{"routed":true,"queues":["q"],"steps":[{"exchange":"x","used_alternate":true,"bindings":[]},
		{"exchange":"amq.headers","used_alternate":false,"bindings":[{"destination":"q"}]}]}`)
	u.shows("q/browse", "", "")
}
