package broker_test

import (
	"net/http"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

func must(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

func TestEmbeddedBrokerServesAndLetsGoOfItsDirectory(t *testing.T) {
	cfg := config.Ephemeral()
	cfg.InMemory, cfg.DataDir = false, t.TempDir()
	b, err := broker.Start(cfg)
	must(t, err)

	conn, err := amqp.Dial(b.URL())
	must(t, err)
	must(t, conn.Close())
	health, err := http.Get("http://" + b.HTTPAddr().String() + "/healthz")
	must(t, err)
	if must(t, health.Body.Close()); health.StatusCode != http.StatusOK {
		t.Errorf("the health check says %s", health.Status)
	}

	// A start that fails half-way gives back what it had taken.
	clash := cfg
	clash.DataDir, clash.HTTPListen = t.TempDir(), b.HTTPAddr().String()
	if _, err := broker.Start(clash); err == nil || !strings.Contains(err.Error(), "http-listen") {
		t.Errorf("starting on a port in use: %v", err)
	}
	must(t, b.Close())
	for _, again := range []config.Config{cfg, clash} {
		b, err := broker.Start(again)
		must(t, err)
		must(t, b.Close())
	}
}
