package metrics_test

import (
	"bytes"
	"io"
	"net/http"
	"strconv"
	"strings"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus/testutil/promlint"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

type fixture struct {
	testing.TB
	*amqp.Channel
	url string
}

func start(t testing.TB) *fixture {
	f := &fixture{TB: t}
	b, err := broker.Start(config.Ephemeral())
	f.check(err)
	t.Cleanup(func() { f.check(b.Close()) })
	conn, err := amqp.Dial(b.URL())
	f.check(err)
	t.Cleanup(func() { _ = conn.Close() })
	f.Channel, err = conn.Channel()
	f.check(err)
	f.check(f.Confirm(false))
	f.url = "http://guest:guest@" + b.HTTPAddr().String() + "/metrics"
	return f
}

func (f *fixture) check(err error) {
	if f.Helper(); err != nil {
		f.Fatal(err)
	}
}

func (f *fixture) declare(name string, arguments amqp.Table) {
	_, err := f.QueueDeclare(name, true, false, false, false, arguments)
	f.check(err)
}

func (f *fixture) send(queue string, deliveryMode uint8, times int) {
	for range times {
		confirm, err := f.PublishWithDeferredConfirm("", queue, false, false, amqp.Publishing{DeliveryMode: deliveryMode, Body: []byte("12345")})
		f.check(err)
		confirm.Wait()
	}
}

func (f *fixture) scrape(encoding string, into io.Writer) {
	request, err := http.NewRequestWithContext(f.Context(), http.MethodGet, f.url, nil)
	f.check(err)
	request.Header.Set("Accept-Encoding", encoding)
	response, err := http.DefaultClient.Do(request)
	f.check(err)
	defer func() { _ = response.Body.Close() }()
	if _, err = io.Copy(into, response.Body); err != nil || response.StatusCode != http.StatusOK {
		f.Fatal(response.Status, err)
	}
}

// await returns a scrape that has a line which begins with each of these.
func (f *fixture) await(lines ...string) []byte {
	f.Helper()
	for poll, deadline := time.Tick(10*time.Millisecond), time.Now().Add(10*time.Second); ; <-poll {
		var text bytes.Buffer
		f.scrape("identity", &text)
		var missing []string
		for _, line := range lines {
			if !bytes.Contains(text.Bytes(), []byte("\n"+line)) {
				missing = append(missing, line)
			}
		}
		if len(missing) == 0 {
			return text.Bytes()
		} else if time.Now().After(deadline) {
			f.Fatalf("%s\nlacks %q", &text, missing)
		}
	}
}

func TestCountsAreExactAndPassLint(t *testing.T) {
	f := start(t)
	f.declare("q", amqp.Table{"x-max-length": 5})
	f.send("q", amqp.Persistent, 4)
	f.send("q", amqp.Transient, 2)
	f.send("nowhere", amqp.Transient, 3)
	_, _, err := f.Get("q", false)
	f.check(err)
	f.declare("s", amqp.Table{"x-queue-type": "stream"})
	f.declare("g", amqp.Table{"x-source-stream": "s"})
	f.check(f.Qos(1, 0, false))
	_, err = f.Consume("s", "audit", false, false, false, false, nil)
	f.check(err)
	f.send("s", amqp.Persistent, 7)

	text := f.await(
		`sluice_queue_messages_ready{queue="q",vhost="/"} 4`+"\n",
		`sluice_queue_messages_unacked{queue="q",vhost="/"} 1`+"\n",
		`sluice_queue_body_bytes{queue="q",vhost="/"} 25`+"\n",
		`sluice_queue_published_total{queue="q",vhost="/"} 6`+"\n",
		`sluice_queue_dead_total{queue="q",vhost="/"} 1`+"\n",
		`sluice_messages_at_risk{vhost="/"} 2`+"\n",
		`sluice_messages_published_total{vhost="/"} 16`+"\n",
		`sluice_messages_confirmed_total{vhost="/"} 16`+"\n",
		`sluice_messages_dead_total{reason="maxlen",vhost="/"} 1`+"\n",
		`sluice_messages_unroutable_total{outcome="dropped",vhost="/"} 3`+"\n",
		`sluice_exchange_published_total{exchange="amq.default",vhost="/"} 16`+"\n",
		`sluice_stream_next_offset{stream="s",vhost="/"} 7`+"\n",
		`sluice_stream_lag_messages{kind="group",reader="g",stream="s",vhost="/"} 7`+"\n",
		`sluice_stream_lag_messages{kind="position",reader="audit",stream="s",vhost="/"} 7`+"\n",
		`sluice_stream_lag_seconds{kind="group",reader="g",stream="s",vhost="/"} 0.`,
		`sluice_store_sync_messages_sum 11`+"\n",
		`sluice_store_sync_duration_seconds_bucket{le="+Inf"}`,
		`sluice_alarm{kind="disk"} 0`, "sluice_connections 1\n", "sluice_consumers 1\n", "sluice_build_info{", "go_goroutines",
	)
	problems, err := promlint.New(bytes.NewReader(text)).Lint()
	if err != nil || len(problems) > 0 {
		t.Fatal(problems, err)
	}
}

func TestSkippedMessagesAreCounted(t *testing.T) {
	f := start(t)
	f.declare("s", amqp.Table{"x-queue-type": "stream", "x-max-length": 2})
	f.declare("g", amqp.Table{"x-source-stream": "s"})
	f.send("s", amqp.Persistent, 5)
	_, _, err := f.Get("g", true)
	f.check(err)
	f.await(`sluice_messages_skipped_total{vhost="/"} 3`+"\n", `sluice_stream_first_offset{stream="s",vhost="/"} 3`+"\n")
	_, err = f.QueueDeclare("late", true, false, false, false, amqp.Table{"x-source-stream": "s", "x-stream-offset": 0})
	f.check(err)
	f.await(`sluice_stream_starts_too_early_total{stream="s",vhost="/"} 1` + "\n")
}

func TestAnyNameMakesALabelOfItsOwn(t *testing.T) {
	f := start(t)
	names := []string{"\xff", "\xfe", `"\xff"`, `\xff`, "a\"} 1\\"}
	for _, name := range names {
		f.declare(name, nil)
	}
	text := f.await(`sluice_queue_consumers{queue="\"\\xff\"",vhost="/"}`)
	if _, err := promlint.New(bytes.NewReader(text)).Lint(); err != nil {
		t.Fatal(err)
	}
	series := map[string]bool{}
	for line := range strings.Lines(string(text)) {
		if strings.HasPrefix(line, "sluice_queue_consumers{") {
			series[line] = true
		}
	}
	if len(series) != len(names) {
		t.Fatalf("%d queues have the series %v", len(names), series)
	}
}

func BenchmarkScrapeOf10000Queues(b *testing.B) {
	f := start(b)
	for i := range 10_000 {
		name := "orders.region-" + strconv.Itoa(i)
		f.declare(name, nil)
		f.send(name, amqp.Persistent, i%3)
	}
	for _, encoding := range []string{"identity", "gzip"} {
		b.Run(encoding, func(b *testing.B) {
			b.ReportAllocs()
			for b.Loop() {
				f.scrape(encoding, io.Discard)
			}
		})
	}
}
