package api

import (
	"bufio"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"testing"

	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

func TestGuestIsOnlyForLocalRequests(t *testing.T) {
	u := inOwnVHost(t)
	named := u.colleague("management")
	for _, host := range []string{"localhost", "LOCALHOST:15672", "127.0.0.2:1", "[::1]:15672"} {
		u.expect(200, "GET", "/api/whoami", "", "Host", host)
	}
	for _, header := range [][]string{
		{"Host", "broker.example"}, {"Host", "localhost.example"}, {"Host", "127.0.0.1.example:15672"}, {"Host", "0.0.0.0"},
		{"Forwarded", "for=127.0.0.1"}, {"X-Forwarded-For", "127.0.0.1"}, {"x-forwarded-proto", ""}, {"Via", "1.1 proxy"}, {"X-Real-IP", "::1"},
	} {
		u.expect(401, "GET", "/api/whoami", "", header...)
		named.expect(200, "GET", "/api/whoami", "", header...)
	}
	same(t, "challenge", logIn(t, shared, "", "", "").expect(401, "GET", "/api/whoami", "").header.Get("WWW-Authenticate")[:5], "Basic")
}

func TestOtherSitesAreRefused(t *testing.T) {
	u := inOwnVHost(t)
	u.declare("q", "{}")
	u.publish("q", "m")
	for _, header := range [][]string{
		{"Sec-Fetch-Site", "cross-site"}, {"Sec-Fetch-Site", "same-site"}, {"Origin", "http://page.example"}, {"Origin", "null"}, {"Origin", "http://127.0.0.1:1"},
		{"Referer", "http://page.example/a"},
	} {
		u.expect(403, "POST", "/api/queues/$v/q/get", get(1, "ack_requeue_false"), append(header, "Content-Type", "text/plain")...)
		u.expect(403, "GET", "/api/backup", "", header...)
		same(t, "CORS", u.expect(403, "OPTIONS", "/api/queues/$v/q", "", header...).header.Get("Access-Control-Allow-Origin"), "")
	}
	u.shows("q/browse", "", "m")
	u.expect(200, "GET", "/api/overview", "", "Sec-Fetch-Site", "none")
	u.expect(200, "GET", "/api/overview", "", "Referer", u.Endpoint+"/a")
	header := u.expect(204, "DELETE", "/api/queues/$v/q", "", "Sec-Fetch-Site", "same-origin", "Origin", u.Endpoint).header
	same(t, "headers", each([]string{"X-Content-Type-Options", "X-Frame-Options", "Cache-Control"}, header.Get), []string{"nosniff", "DENY", "no-store"})
}

func TestBodies(t *testing.T) {
	cfg := config.Ephemeral()
	cfg.MemoryLimit, cfg.MaxMessageSize = 64*config.MiB, config.MiB
	u := onOwnBroker(t, cfg)
	const queue, publish = "/api/queues/$v/q", "/api/exchanges/$v/amq.default/publish"
	for body, reason := range map[string]string{
		`{"durable`: "not_json", `{} {}`: "not_json", `[]`: "JSON object", `"{}"`: "JSON object", "{\"a\":\"\xff\"}": "not_json",
		`{"durable":1.5}`: "'durable'", `{"arguments":3}`: "'arguments' has the wrong type", `{"durable":true,"durable":false}`: "twice",
		`{"arguments":{"a":` + strings.Repeat("[", 500) + strings.Repeat("]", 500) + `}}`: "deeper",
	} {
		u.refuses(400, "PUT", queue, body, reason)
	}
	u.expect(201, "PUT", queue, "\uFEFF{}\r\n")

	// One that says it is too large is refused before it is sent.
	for path, size := range map[string]int64{queue + "/get": 128<<10 + 1, publish: 4<<20 + 1} {
		never, unblock := io.Pipe()
		request := u.request("POST", path, never, "Expect", "100-continue")
		request.ContentLength = size
		same(t, path, u.send(request).status, http.StatusRequestEntityTooLarge)
		testkit.NoError(t, unblock.Close())
	}
	chunked := func(text string) io.Reader { return io.MultiReader(strings.NewReader(text)) }
	same(t, "chunked", u.send(u.request("PUT", queue, chunked(strings.Repeat(" ", 128<<10+1)))).status, http.StatusRequestEntityTooLarge)

	payload := func(size int) string {
		return `{"routing_key":"q","payload_encoding":"string","payload":"` + strings.Repeat("p", size) + `"}`
	}
	// This client reads only once it has sent everything.
	socket := u.openSocket()
	testkit.NoError(t, u.request("POST", publish, strings.NewReader(payload(20<<20))).Write(socket))
	same(t, "after a whole upload", statusFrom(socket), "413")
	u.refuses(400, "POST", publish, payload(1<<20+1), "larger than")
	for range 5 { // together they are more than the budget, so each must give its part back
		same(t, "large", u.send(u.request("POST", publish, chunked(payload(1<<20)))).status, http.StatusOK)
	}
}

// awaitingBody is a request of guest's that stays in progress until two more bytes come.
const awaitingBody = "PUT /api/queues/%2F/q HTTP/1.1\r\nHost: localhost\r\nAuthorization: Basic Z3Vlc3Q6Z3Vlc3Q=\r\nExpect: 100-continue\r\nContent-Length: 2\r\n\r\n"

func TestSilentConnectionsKeepNobodyOut(t *testing.T) {
	u := onOwnBroker(t, config.Ephemeral())
	open := func(text string) net.Conn {
		socket := u.openSocket()
		_, _ = io.WriteString(socket, text) // it may have been closed already
		return socket
	}
	working := open(awaitingBody)
	answers := bufio.NewReader(working)
	status := func() int {
		response, err := http.ReadResponse(answers, nil)
		testkit.NoError(t, err)
		testkit.NoError(t, response.Body.Close())
		return response.StatusCode
	}
	same(t, "asked for the body", status(), http.StatusContinue)
	oldest := open("")
	for i := range 300 {
		open([]string{"", "GET /hea", "POST /api/definitions HTTP/1.1\r\nHost: h\r\nContent-Length: 9\r\n\r\n"}[i%3])
	}
	u.answers("GET", "/healthz", "", `{"status":"ok"}`)
	_, err := oldest.Read(make([]byte, 1))
	same(t, "the oldest is closed", errors.Is(err, io.EOF), true)
	must(io.WriteString(working, "{}"))
	same(t, "the request in progress", status(), http.StatusCreated)
}

func TestSecretsStayOutOfLogsAndRefusals(t *testing.T) {
	core, logs := observer.New(zap.DebugLevel)
	u := onOwnBroker(t, config.Ephemeral(), broker.WithLogger(zap.New(core)))
	const secret = "31337"
	seen := logIn(t, u.broker, secret, secret, "/").expect(401, "GET", "/api/whoami", "").body
	for _, fields := range []string{`"password":31337`, `"password":"31337`, `"password":x31337`, `"password_hash":"31337"`, `"password":["31337"]`} {
		seen += u.expect(400, "PUT", "/api/users/ann", `{"tags":"",`+fields+`}`).body
		seen += u.expect(400, "POST", "/api/definitions", `{"users":[{"name":"ann","tags":"",`+fields+`}]}`).body
	}
	u.expect(201, "PUT", "/api/users/ann", `{"tags":"","password":"31337"}`)
	for _, entry := range logs.All() {
		fields := entry.ContextMap()
		delete(fields, "amqp") // a port may have the same digits
		delete(fields, "http")
		seen += fmt.Sprintln(entry.Message, fields)
	}
	if strings.Contains(seen, secret) || !strings.Contains(seen, "refused an HTTP login") || !strings.Contains(seen, "path:/api/users/ann") {
		t.Errorf("refusals and log:\n%s", seen)
	}
}
