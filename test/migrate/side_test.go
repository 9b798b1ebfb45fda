package migrate

import (
	"context"
	"slices"
	"strconv"
	"testing"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

// object is the body of a request, or a table of arguments.
type object = amqp.Table

var (
	classic = object{"x-queue-type": "classic"}
	quorum  = object{"x-queue-type": "quorum"}
	stream  = object{"x-queue-type": "stream"}
)

// side is a vhost of one broker.
type side struct {
	t     *testing.T
	vhost string
	api   *apiclient.Client
	conn  *amqp.Connection // once it is needed
}

func newSide(t *testing.T, options apiclient.Options, vhost string) *side {
	s := &side{t: t, vhost: vhost, api: apiclient.New(options)}
	t.Cleanup(func() {
		if s.conn != nil {
			_ = s.conn.Close()
		}
		_ = s.api.Delete(context.Background(), apiclient.API("vhosts", vhost)) // the target may not have it
		s.api.Close()
	})
	return s
}

func (s *side) permit(user, pattern string) {
	s.put(object{"configure": pattern, "write": pattern, "read": pattern}, "permissions", s.vhost, user)
}

// addUser returns how to log in as a new user.
func (s *side) addUser(broker apiclient.Options, name, password, tags string) apiclient.Options {
	s.put(object{"password": password, "tags": tags}, "users", name)
	s.t.Cleanup(func() { _ = s.api.Delete(context.Background(), apiclient.API("users", name)) })
	broker.User, broker.Password = name, password
	return broker
}

func (s *side) channel() *amqp.Channel {
	s.t.Helper()
	if s.conn == nil {
		conn, err := s.api.DialAMQP(s.t.Context(), s.vhost, "test")
		noError(s.t, err)
		s.conn = conn
	}
	channel, err := s.conn.Channel()
	noError(s.t, err)
	return channel
}

func (s *side) declare(name string, arguments object) {
	s.t.Helper()
	_, err := s.channel().QueueDeclare(name, true, false, false, false, arguments)
	noError(s.t, err)
}

func (s *side) publish(exchange, key string, messages ...amqp.Publishing) {
	s.t.Helper()
	channel := s.channel()
	noError(s.t, channel.Confirm(false))
	confirms := channel.NotifyPublish(make(chan amqp.Confirmation, len(messages)))
	for _, m := range messages {
		noError(s.t, channel.Publish(exchange, key, false, false, m))
	}
	for range messages {
		if !testkit.Next(s.t, patience, "a confirm", confirms).Ack {
			s.t.Fatal("a publish was refused")
		}
	}
}

// fill publishes the numbers from first up to end.
func (s *side) fill(queue string, first, end int) {
	s.t.Helper()
	var messages []amqp.Publishing
	for _, body := range numbers(first, end) {
		messages = append(messages, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: []byte(body)})
	}
	s.publish("", queue, messages...)
}

func numbers(first, end int) (bodies []string) {
	for n := first; n < end; n++ {
		bodies = append(bodies, strconv.Itoa(n))
	}
	return bodies
}

func (s *side) inspect(queue string) amqp.Queue {
	s.t.Helper()
	channel := s.channel()
	state, err := channel.QueueDeclarePassive(queue, false, false, false, false, nil)
	noError(s.t, err)
	noError(s.t, channel.Close())
	return state
}

// read returns all that a queue or, given its arguments, a stream holds.
func (s *side) read(queue string, arguments object) []amqp.Delivery {
	s.t.Helper()
	all := make([]amqp.Delivery, s.inspect(queue).Messages)
	channel := s.channel()
	noError(s.t, channel.Qos(len(all)+1, 0, false))
	deliveries, err := channel.Consume(queue, "", false, false, false, false, arguments)
	noError(s.t, err)
	for i := range all {
		all[i] = testkit.Next(s.t, patience, "a message", deliveries)
	}
	return all
}

func (s *side) bodies(queue string, kind object) (bodies []string) {
	s.t.Helper()
	var arguments object
	if kind["x-queue-type"] == "stream" {
		arguments = object{"x-stream-offset": "first"}
	}
	for _, d := range s.read(queue, arguments) {
		bodies = append(bodies, string(d.Body))
	}
	return bodies
}

func same[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func withoutRepeats(bodies []string) []string {
	seen := map[string]bool{}
	return slices.DeleteFunc(slices.Clone(bodies), func(body string) (repeat bool) {
		repeat, seen[body] = seen[body], true
		return repeat
	})
}

func (s *side) readOne(stream string, offset int64) string {
	s.t.Helper()
	channel := s.channel()
	noError(s.t, channel.Qos(1, 0, false))
	deliveries, err := channel.Consume(stream, "", false, false, false, false, object{"x-stream-offset": offset})
	noError(s.t, err)
	return string(testkit.Next(s.t, patience, "a message", deliveries).Body)
}
