package test

import (
	"crypto/rand"
	"errors"
	"fmt"
	"os"
	"strconv"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

// patience is how long a test waits for something that is due. Only a failing
// test uses it up.
const patience = 10 * time.Second

// server is the broker under test. It is set before any test runs.
var server struct {
	url     string
	uri     amqp.URI
	janitor *amqp.Connection // deletes what the tests declared
}

func TestMain(m *testing.M) {
	if err := errors.Join(runWithBroker(m), goleak.Find()); err != nil {
		fmt.Fprintln(os.Stderr, err)
		os.Exit(1)
	}
}

func runWithBroker(m *testing.M) error {
	if url := os.Getenv("AMQP_URL"); url != "" {
		return runAgainst(m, url)
	}
	embedded, err := broker.Start(config.Ephemeral())
	if err != nil {
		return fmt.Errorf("start the broker: %w", err)
	}
	return errors.Join(runAgainst(m, embedded.URL()), embedded.Close())
}

func runAgainst(m *testing.M, url string) (err error) {
	server.url = url
	if server.uri, err = amqp.ParseURI(url); err != nil {
		return fmt.Errorf("parse the broker's URL: %w", err)
	}
	if server.janitor, err = amqp.Dial(url); err != nil {
		return fmt.Errorf("connect to the broker: %w", err)
	}
	if m.Run() != 0 {
		err = errors.New("some tests failed")
	}
	return errors.Join(err, server.janitor.Close())
}

// sluiceOnly skips the test on any other broker, unless the reason is empty, as
// it is in the rows of a table that hold for both.
func sluiceOnly(t *testing.T, reason string) {
	t.Helper()
	if reason != "" && server.janitor.Properties["product"] != "Sluice" {
		t.Skip("Sluice only: " + reason)
	}
}

// run runs a parallel subtest with a connection of its own.
func run(t *testing.T, name string, test func(t *testing.T, c *client)) {
	t.Helper()
	t.Run(name, func(t *testing.T) {
		t.Parallel()
		test(t, connect(t))
	})
}

func uniqueName() string { return "test." + rand.Text()[:12] }

// queueName returns a new name, and deletes that queue when the test ends.
func queueName(t *testing.T) string {
	t.Helper()
	name := uniqueName()
	deleteQueueLater(t, name)
	return name
}

func deleteQueueLater(t *testing.T, name string) {
	t.Helper()
	cleanUp(t, func(ch *amqp.Channel) error {
		_, err := ch.QueueDelete(name, false, false, false)
		return err
	})
}

// exchangeName returns a new name, and deletes that exchange when the test ends.
func exchangeName(t *testing.T) string {
	t.Helper()
	name := uniqueName()
	cleanUp(t, func(ch *amqp.Channel) error { return ch.ExchangeDelete(name, false, false) })
	return name
}

func cleanUp(t *testing.T, remove func(*amqp.Channel) error) {
	t.Helper()
	t.Cleanup(func() {
		ch, err := server.janitor.Channel()
		must(t, err)
		must(t, remove(ch))
		must(t, ch.Close())
	})
}

var must = testkit.NoError

// errorOf keeps the error of a call whose result does not matter.
func errorOf[T any](_ T, err error) error { return err }

func wantEqual[T any](t *testing.T, what string, got, want T) {
	t.Helper()
	if diff := cmp.Diff(want, got, cmpopts.EquateEmpty()); diff != "" {
		t.Fatalf("%s (-want +got):\n%s", what, diff)
	}
}

func await[T any](t *testing.T, what string, from <-chan T) T {
	t.Helper()
	return testkit.Next(t, patience, what, from)
}

var eventually = testkit.Polling(2*time.Millisecond, patience)

// numbers returns the integers in [from, to) as message bodies.
func numbers(from, to int) []string {
	var bodies []string
	for n := from; n < to; n++ {
		bodies = append(bodies, strconv.Itoa(n))
	}
	return bodies
}

func noise(size int) []byte {
	data := make([]byte, size)
	rand.Read(data)
	return data
}
