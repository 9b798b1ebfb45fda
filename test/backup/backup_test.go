package backup_test

import (
	"bytes"
	"crypto/rand"
	"errors"
	"io"
	"net/http"
	"os/exec"
	"strconv"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"go.uber.org/goleak"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

func TestMain(m *testing.M) { goleak.VerifyTestMain(m) }

const patience = 30 * time.Second

var (
	must       = testkit.NoError
	eventually = testkit.Polling(time.Millisecond, patience)

	// Each message goes to both.
	destinations = map[string]amqp.Table{"queue": nil, "stream": {"x-queue-type": "stream"}}
)

func settings(dir string) config.Config {
	cfg := config.Ephemeral()
	// Little memory makes for small memtables, and so for flushes during a backup.
	cfg.InMemory, cfg.DataDir, cfg.MemoryLimit = false, dir, 64*config.MiB
	return cfg
}

func start(t *testing.T, dir string) (*broker.Broker, *amqp.Channel) {
	t.Helper()
	b, err := broker.Start(settings(dir))
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	conn, err := amqp.Dial(b.URL())
	must(t, err)
	ch, err := conn.Channel()
	must(t, err)
	return b, ch
}

func download(t *testing.T, b *broker.Broker) []byte {
	t.Helper()
	request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, "http://guest:guest@"+b.HTTPAddr().String()+"/api/backup", nil)
	must(t, err)
	request.Close = true
	response, err := http.DefaultClient.Do(request)
	must(t, err)
	archive, err := io.ReadAll(response.Body)
	if must(t, errors.Join(err, response.Body.Close())); response.StatusCode != http.StatusOK {
		t.Fatalf("%s: %s", response.Status, archive)
	}
	return archive
}

func untar(archive io.Reader, dir string) error {
	tar := exec.Command("tar", "xf", "-", "-C", dir)
	tar.Stdin = archive
	return tar.Run()
}

// load publishes numbered messages until it is stopped, and counts those confirmed.
func load(t *testing.T, ch *amqp.Channel) (confirmed *atomic.Int64, stop func()) {
	t.Helper()
	for name, arguments := range destinations {
		_, err := ch.QueueDeclare(name, true, false, false, false, arguments)
		must(t, errors.Join(err, ch.QueueBind(name, "", "amq.fanout", false, nil)))
	}
	must(t, ch.Confirm(false))
	var stopped atomic.Bool
	var publishing sync.WaitGroup
	confirmed, body := new(atomic.Int64), make([]byte, 100_000)
	rand.Read(body)
	publishing.Go(func() {
		for n := 0; !stopped.Load(); n++ {
			m := amqp.Publishing{DeliveryMode: amqp.Persistent, MessageId: strconv.Itoa(n), Body: body[:1000]}
			if n%100 == 0 {
				m.Body = body
			}
			confirm, err := ch.PublishWithDeferredConfirm("amq.fanout", "", false, false, m)
			if err != nil {
				t.Error(err)
				return
			}
			if n%10 == 0 && confirm.Wait() {
				confirmed.Store(int64(n + 1))
			}
		}
	})
	stop = func() {
		stopped.Store(true)
		publishing.Wait()
	}
	t.Cleanup(stop)
	return confirmed, stop
}

func wantMessages(t *testing.T, dir string, atLeast int) {
	t.Helper()
	if summary, err := broker.Check(store.ExamineOptions{Dir: dir, Found: func(finding string) { t.Error(finding) }}); err != nil {
		t.Fatal(summary, err)
	}
	_, ch := start(t, dir)
	queue, err := ch.QueueDeclarePassive("queue", true, false, false, false, nil)
	must(t, err)
	stream, err := ch.QueueDeclarePassive("stream", true, false, false, false, nil)
	if must(t, err); queue.Messages < atLeast || stream.Messages != queue.Messages {
		t.Fatalf("the queue has %d messages and the stream %d, and %d were confirmed before the backup", queue.Messages, stream.Messages, atLeast)
	}
	must(t, ch.Qos(1000, 0, false))
	for name, arguments := range map[string]amqp.Table{"queue": nil, "stream": {"x-stream-offset": "first"}} {
		deliveries, err := ch.Consume(name, "", false, false, false, false, arguments)
		must(t, err)
		for n := range queue.Messages {
			d := testkit.Next(t, patience, "a delivery", deliveries)
			if must(t, d.Ack(false)); d.MessageId != strconv.Itoa(n) {
				t.Fatalf("message %d of the %s is %s", n, name, d.MessageId)
			}
		}
	}
}

func TestABrokerStartsFromABackupTakenUnderLoad(t *testing.T) {
	b, ch := start(t, t.TempDir())
	confirmed, stop := load(t, ch)
	eventually(t, "there are tables and blobs", func() bool { return confirmed.Load() > 2000 })
	before := int(confirmed.Load())
	archive := download(t, b)
	stop()

	for name, unpack := range map[string]func(io.Reader, string) error{"restore": broker.Restore, "tar": untar} {
		t.Run(name, func(t *testing.T) {
			dir := t.TempDir()
			must(t, unpack(bytes.NewReader(archive), dir))
			wantMessages(t, dir, before)
		})
	}
	t.Run("part of it", func(t *testing.T) {
		const block = 512
		// The second is all but FORMAT, which tar may take for a whole archive.
		for _, size := range []int{2 * block, len(archive) - 6*block, len(archive) / 2} {
			dir := t.TempDir()
			_ = untar(bytes.NewReader(archive[:size]), dir)
			if b, err := broker.Start(settings(dir)); err == nil {
				t.Errorf("a broker starts on %d bytes of %d", size, len(archive))
				must(t, b.Close())
			}
		}
	})
}
