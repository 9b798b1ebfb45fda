package api

import (
	"bufio"
	"fmt"
	"io"
	"net"
	"net/url"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

func (u *user) openSocket() net.Conn {
	socket := must(net.Dial("tcp", u.broker.HTTPAddr().String()))
	u.t.Cleanup(func() { _ = socket.Close() })
	return socket
}

func statusFrom(socket net.Conn) string {
	return strings.Fields(must(bufio.NewReader(socket).ReadString('\n')))[1]
}

// beginPublish sends the headers only. The status is 100 if the body is awaited.
func (u *user) beginPublish(framing string) (socket net.Conn, status string) {
	socket = u.openSocket()
	must(fmt.Fprintf(socket, "POST /api/exchanges/%s/amq.default/publish HTTP/1.1\r\nHost: localhost\r\nAuthorization: %s\r\nExpect: 100-continue\r\n%s\r\n\r\n",
		url.PathEscape(u.vhost), u.request("GET", "/", nil).Header.Get("Authorization"), framing))
	return socket, statusFrom(socket)
}

func (u *user) takeEveryPlace() {
	status := "100"
	for status == "100" {
		_, status = u.beginPublish("Content-Length: 2")
	}
	same(u.t, "past the last place", status, "503")
}

func TestNobodyTakesEveryPlace(t *testing.T) {
	u := onOwnBroker(t, config.Ephemeral())
	monitor := u.colleague("monitoring")
	u.colleague("management").takeEveryPlace()
	u.colleague("management").expect(200, "GET", "/api/whoami", "")
	for range 4 {
		u.colleague("management").takeEveryPlace()
	}
	monitor.expect(200, "GET", "/metrics", "")
	u.takeEveryPlace()
	u.answers("GET", "/healthz", "", `{"status":"ok"}`)
}

func TestNobodyTakesAllTheMemory(t *testing.T) {
	cfg := config.Ephemeral()
	cfg.MemoryLimit = 64 * config.MiB // so a user has 4 MiB, which is a body of 1 MiB
	u := onOwnBroker(t, cfg)
	greedy, other := u.colleague("management"), u.colleague("management")
	u.declare("q", "{}")
	large := strings.Repeat("p", 200<<10)
	u.publish("q", "small", large)
	var bindings []string
	for i := range 2000 {
		bindings = append(bindings, fmt.Sprintf(`{"source":"amq.direct","destination":"q","destination_type":"queue","routing_key":"%d"}`, i))
	}
	u.expect(204, "POST", "/api/definitions/$v", `{"bindings":[`+strings.Join(bindings, ",")+`]}`)
	other.expect(413, "POST", "/api/exchanges/$v/amq.default/publish", strings.Repeat(" ", 1<<20+1))

	// One of unknown length holds only what it has sent.
	chunked, _ := u.beginPublish("Transfer-Encoding: chunked")
	must(fmt.Fprintf(chunked, "%x\r\n%s\r\n", len(large), large))
	upload, _ := greedy.beginPublish("Content-Length: 1048576")
	must(io.WriteString(upload, large))
	eventually(t, "an answer stops before the large message", func() bool {
		got, _ := greedy.read("q/browse", `{"count":2}`)
		return got == "small"
	})
	greedy.expect(200, "GET", "/api/bindings?page=1", "")
	greedy.expect(503, "GET", "/api/bindings?columns=source", "")
	other.shows("q/browse", `{"skip":1}`, large)

	// A get waits for memory before it takes anything, so it marks nothing.
	waiting := greedy.openSocket()
	testkit.NoError(t, greedy.request("POST", "/api/queues/$v/q/get", strings.NewReader(get(2, "ack_requeue_true"))).Write(waiting))
	other.shows("q/browse", "", "small")
	testkit.NoError(t, upload.Close())
	same(t, "the get", statusFrom(waiting), "200")

	u.expect(204, "PUT", "/api/permissions/$v/"+other.Username, `{"configure":"","write":"","read":""}`)
	_, status := other.beginPublish("Content-Length: 1048576")
	same(t, "without the right, before the body", status, "400")
}
