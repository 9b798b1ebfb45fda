package access

import (
	"crypto/sha256"
	"encoding/base64"
	"encoding/json/v2"
	"fmt"
	"io"
	"net"
	"net/http"
	"os"
	"strconv"
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

const patience = 20 * time.Second

var (
	must       = testkit.NoError
	eventually = testkit.Polling(10*time.Millisecond, patience)
	peerAPI    = os.Getenv("MANAGEMENT_URL")
)

type login struct{ user, password string }

var guest = login{"guest", "guest"}

// server is the broker under test.
type server struct {
	amqpAddr, api string
	operator      login // sets things up
	client        *http.Client
	embedded      *broker.Broker
}

// subject returns the peer if there is one.
func subject(t *testing.T) *server {
	if peerAPI == "" {
		return embed(t, config.Ephemeral())
	}
	uri, err := amqp.ParseURI(os.Getenv("AMQP_URL"))
	must(t, err)
	return &server{
		amqpAddr: net.JoinHostPort(uri.Host, strconv.Itoa(uri.Port)), api: peerAPI,
		operator: login{uri.Username, uri.Password}, client: http.DefaultClient,
	}
}

func embed(t *testing.T, cfg config.Config, options ...broker.Option) *server {
	t.Helper()
	b, err := broker.Start(cfg, options...)
	must(t, err)
	client := &http.Client{Transport: &http.Transport{}, Timeout: patience}
	t.Cleanup(func() {
		client.CloseIdleConnections()
		must(t, b.Close())
	})
	return &server{b.AMQPAddr().String(), "http://" + b.HTTPAddr().String(), guest, client, b}
}

func sluiceOnly(t *testing.T, reason string) {
	if peerAPI != "" {
		t.Skip(reason)
	}
}

// request sends an operation such as "GET /api/whoami". Headers come as name, value.
func (s *server) request(t *testing.T, as login, operation, body string, headers ...string) (status int, answer string) {
	t.Helper()
	method, path, _ := strings.Cut(operation, " ")
	request, err := http.NewRequestWithContext(t.Context(), method, s.api+path, strings.NewReader(body))
	must(t, err)
	request.Header.Set("Content-Type", "application/json")
	for i := 0; i < len(headers); i += 2 {
		request.Header.Set(headers[i], headers[i+1])
	}
	if request.Host = request.Header.Get("Host"); as.user != "" {
		request.SetBasicAuth(as.user, as.password)
	}
	response, err := s.client.Do(request)
	must(t, err)
	defer func() { must(t, response.Body.Close()) }()
	text, err := io.ReadAll(response.Body)
	must(t, err)
	return response.StatusCode, string(text)
}

func succeeded(status int) bool { return status/100 == 2 }

// operate makes a request as the operator, which must succeed.
func (s *server) operate(t *testing.T, operation, body string) string {
	t.Helper()
	status, answer := s.request(t, s.operator, operation, body)
	if !succeeded(status) {
		t.Fatalf("%s: %d %s", operation, status, answer)
	}
	return answer
}

func (s *server) dial(as login, vhost string) (*amqp.Connection, error) {
	return amqp.DialConfig("amqp://"+s.amqpAddr, amqp.Config{
		SASL: []amqp.Authentication{&amqp.PlainAuth{Username: as.user, Password: as.password}}, Vhost: vhost,
	})
}

func (s *server) connect(t *testing.T, as login) (*amqp.Connection, *amqp.Channel) {
	t.Helper()
	conn, err := s.dial(as, shop)
	must(t, err)
	t.Cleanup(func() { _ = conn.Close() })
	ch, err := conn.Channel()
	must(t, err)
	return conn, ch
}

// fastHash is RabbitMQ's, which spares the tests a slow one for each user.
func fastHash(password string) string {
	sum := sha256.Sum256([]byte("salt" + password))
	return base64.StdEncoding.EncodeToString(append([]byte("salt"), sum[:]...))
}

func toJSON[T any](value T) string {
	text, err := json.Marshal(value)
	if err != nil {
		panic(fmt.Sprint("a test's own value: ", err))
	}
	return string(text)
}

func errorOf[T any](_ T, err error) error { return err }
