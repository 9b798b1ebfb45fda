package api

import (
	"crypto/rand"
	"crypto/sha256"
	"encoding/base64"
	"encoding/json"
	"errors"
	"flag"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

const patience = 10 * time.Second

var (
	eventually = testkit.Polling(5*time.Millisecond, patience)
	described  contract
	shared     *broker.Broker
)

func TestMain(m *testing.M) {
	if err := errors.Join(run(m), goleak.Find()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func run(m *testing.M) (err error) {
	if described, err = loadContract(); err != nil {
		return err
	}
	if shared, err = broker.Start(config.Ephemeral()); err != nil {
		return err
	}
	if m.Run() != 0 {
		err = errors.New("some tests failed")
	} else if flag.Lookup("test.run").Value.String()+flag.Lookup("test.skip").Value.String()+flag.Lookup("test.list").Value.String() == "" {
		err = described.checkAllSucceeded()
	}
	return errors.Join(err, shared.Close())
}

// user is a user of the API, at work in one vhost.
type user struct {
	*rabbithole.Client
	t      *testing.T
	broker *broker.Broker
	vhost  string
}

func logIn(t *testing.T, b *broker.Broker, name, password, vhost string) *user {
	client, err := rabbithole.NewClient("http://"+b.HTTPAddr().String(), name, password)
	testkit.NoError(t, err)
	client.SetTransport(described)
	return &user{client, t, b, vhost}
}

// inOwnVHost is guest on the shared broker, in a vhost whose name needs escaping.
func inOwnVHost(t *testing.T) *user {
	t.Parallel()
	u := logIn(t, shared, "guest", "guest", "a/"+rand.Text())
	u.expect(http.StatusCreated, "PUT", "/api/vhosts/$v", "")
	return u
}

// onOwnBroker is guest in the default vhost.
func onOwnBroker(t *testing.T, cfg config.Config, options ...broker.Option) *user {
	t.Parallel()
	b, err := broker.Start(cfg, options...)
	testkit.NoError(t, err)
	t.Cleanup(func() { testkit.NoError(t, b.Close()) })
	return logIn(t, b, "guest", "guest", "/")
}

// A salt of four zeros and then SHA-256, as RabbitMQ stores it: quick to check.
func quickHash(password string) string {
	salted := append(make([]byte, 4), password...)
	sum := sha256.Sum256(salted)
	return base64.StdEncoding.EncodeToString(append(salted[:4], sum[:]...))
}

// colleague adds a user with the tags and all rights in the vhost.
func (u *user) colleague(tags string) *user {
	u.t.Helper()
	name := tags + "-" + rand.Text()
	u.expect(http.StatusCreated, "PUT", "/api/users/"+url.PathEscape(name), fmt.Sprintf(`{"password_hash":%q,"tags":%q}`, quickHash("pw"), tags))
	u.expect(http.StatusCreated, "PUT", "/api/permissions/$v/"+url.PathEscape(name), `{"configure":".*","write":".*","read":".*"}`)
	return logIn(u.t, u.broker, name, "pw", u.vhost)
}

func (u *user) dial() (*amqp.Connection, *amqp.Channel) {
	u.t.Helper()
	conn, err := amqp.DialConfig("amqp://"+u.broker.AMQPAddr().String(), amqp.Config{
		SASL: []amqp.Authentication{&amqp.PlainAuth{Username: u.Username, Password: u.Password}}, Vhost: u.vhost,
		Properties: amqp.Table{"connection_name": u.t.Name()},
	})
	testkit.NoError(u.t, err)
	u.t.Cleanup(func() { _ = conn.Close() })
	return conn, must(conn.Channel())
}

type reply struct {
	status int
	header http.Header
	body   string
}

// request puts the user's vhost for $v. Headers are names and values in turn.
func (u *user) request(method, path string, body io.Reader, headers ...string) *http.Request {
	request := must(http.NewRequestWithContext(u.t.Context(), method, u.Endpoint+strings.ReplaceAll(path, "$v", url.PathEscape(u.vhost)), body))
	if u.Username != "" {
		request.SetBasicAuth(u.Username, u.Password)
	}
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	request.Host = request.Header.Get("Host")
	return request
}

func (u *user) send(request *http.Request) reply {
	u.t.Helper()
	response, err := described.RoundTrip(request)
	if err != nil {
		u.t.Fatalf("%s %s: %v", request.Method, request.URL, err)
	}
	defer func() { _ = response.Body.Close() }()
	return reply{response.StatusCode, response.Header, string(must(io.ReadAll(response.Body)))}
}

func (u *user) expect(status int, method, path, body string, headers ...string) reply {
	u.t.Helper()
	got := u.send(u.request(method, path, strings.NewReader(body), headers...))
	if got.status != status {
		u.t.Fatalf("%s %.200s: got %d %.500s, want %d", method, path, got.status, got.body, status)
	}
	return got
}

// answers checks the whole JSON of a 200.
func (u *user) answers(method, path, body, want string) {
	u.t.Helper()
	got := u.expect(http.StatusOK, method, path, body).body
	same(u.t, method+" "+path, parse[any](u.t, got), parse[any](u.t, want))
}

func (u *user) refuses(status int, method, path, body, reason string) {
	u.t.Helper()
	if got := parse[rabbithole.ErrorResponse](u.t, u.expect(status, method, path, body).body); !strings.Contains(got.Reason, reason) {
		u.t.Errorf("%s %.200s: got the reason %q, want %q", method, path, got.Reason, reason)
	}
}

// created and done check the outcome of one of rabbit-hole's changes.
func (u *user) created(response *http.Response, err error) {
	u.t.Helper()
	testkit.NoError(u.t, err)
	_ = response.Body.Close()
	same(u.t, response.Request.URL.Path, response.StatusCode, http.StatusCreated)
}

func (u *user) done(response *http.Response, err error) {
	u.t.Helper()
	testkit.NoError(u.t, err)
	_ = response.Body.Close()
	same(u.t, response.Request.URL.Path, response.StatusCode, http.StatusNoContent)
}

func (u *user) declare(queue, arguments string) {
	u.t.Helper()
	u.expect(http.StatusCreated, "PUT", "/api/queues/$v/"+url.PathEscape(queue), `{"durable":true,"arguments":`+arguments+`}`)
}

func (u *user) publish(queue string, payloads ...string) {
	u.t.Helper()
	for _, payload := range payloads {
		result := must(u.PublishToExchange(u.vhost, "amq.default", rabbithole.PublishOptions{RoutingKey: queue, Payload: payload, PayloadEncoding: "string"}))
		same(u.t, "routed", result.Routed, true)
	}
}

// must is for calls whose failure leaves nothing to test.
func must[T any](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}

func parse[T any](t *testing.T, text string) (value T) {
	t.Helper()
	testkit.NoError(t, json.Unmarshal([]byte(text), &value))
	return value
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Errorf("%s (-want +got):\n%.2000s", what, diff)
	}
}

func each[T, V any](items []T, part func(T) V) (parts []V) {
	for _, item := range items {
		parts = append(parts, part(item))
	}
	return parts
}
