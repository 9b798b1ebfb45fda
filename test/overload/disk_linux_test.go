package overload

import (
	"errors"
	"fmt"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/wire"
)

// startOnPretendDisk returns a function that says how much space is free.
func startOnPretendDisk(t *testing.T) (url string, setFree func(bytes uint64)) {
	disk := vfs.NewMem()
	setFree = func(bytes uint64) { disk.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: bytes}) }
	setFree(1 << 30)
	b, err := broker.Start(config.Ephemeral(), broker.WithFS(disk))
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b.URL(), setFree
}

// producer publishes numbered messages, one confirm at a time, until it is stopped.
type producer struct {
	*client
	blockings <-chan amqp.Blocking
	confirmed atomic.Int64
	stopping  atomic.Bool
	done      <-chan error
}

func produce(c *client, queue string, first, size int) *producer {
	p := &producer{client: c, blockings: c.conn.NotifyBlocked(make(chan amqp.Blocking, 1000))}
	must(c.t, c.Confirm(false))
	p.confirmed.Store(int64(first))
	p.done = inBackground(func() error {
		for n := first; !p.stopping.Load(); n++ {
			confirmation, err := c.PublishWithDeferredConfirm("", queue, false, false, persistent(n, size))
			if err != nil || !confirmation.Wait() {
				return errors.Join(err, fmt.Errorf("message %d was not confirmed", n))
			}
			p.confirmed.Add(1)
		}
		return nil
	})
	return p
}

func (p *producer) awaitBlocked(blocked bool) {
	p.t.Helper()
	got := await(p.t, "connection.blocked or unblocked", p.blockings)
	if got.Active != blocked || (blocked && got.Reason != "low on disk") {
		p.t.Fatalf("got %+v, want blocked to be %v", got, blocked)
	}
}

// stop returns how many messages there are now.
func (p *producer) stop() int {
	p.t.Helper()
	p.stopping.Store(true)
	must(p.t, await(p.t, "the last confirm", p.done))
	return int(p.confirmed.Load())
}

func TestLowDiskBlocksOnlyPublishers(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c := connect(t, url)
	for _, queue := range []string{"q", "purged", "deleted"} {
		c.declare(queue, nil)
		c.fill(queue, 0, 10, 100)
	}
	p := produce(connect(t, url), "q", 10, 100)
	setFree(100 * mib)
	p.awaitBlocked(true)

	must(t, c.Tx())
	stored, deliveries := c.inspect("q").Messages, c.consume("q", 0, nil)
	c.want(deliveries, 0, stored, 100)
	must(t, c.TxCommit())
	purged, purgeErr := c.QueuePurge("purged", false)
	deleted, deleteErr := c.QueueDelete("deleted", false, false, false)
	if must(t, errors.Join(purgeErr, deleteErr)); purged != 10 || deleted != 10 || c.inspect("q").Messages != 0 || len(deliveries) > 0 {
		t.Fatalf("purged %d and deleted %d, want 10 each and nothing new", purged, deleted)
	}
	if confirmed := int(p.confirmed.Load()); confirmed > stored {
		t.Fatalf("%d are confirmed, but only %d were stored", confirmed, stored)
	}

	setFree(1 << 30)
	p.awaitBlocked(false)
	c.want(deliveries, stored, p.stop(), 100)
}

func TestMessageThatWouldFillTheDiskWaitsAlone(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	setFree(150 * mib)
	c := connect(t, url)
	c.declare("q", nil)
	p := produce(connect(t, url), "q", 0, 16*mib)
	p.awaitBlocked(true)
	wantServed(t, url)
	p.stopping.Store(true)
	setFree(1 << 30)
	p.awaitBlocked(false)
	c.want(c.consume("q", 0, nil), 0, p.stop(), 16*mib)
}

func TestBlockedClientThatHasGoneLetsGo(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c, leaver := connect(t, url), connect(t, url)
	c.declare("held", nil)
	c.fill("held", 0, 1, 100)
	await(t, "a delivery", leaver.consume("held", 0, nil))
	setFree(0)
	produce(leaver, "nowhere", 0, 100).awaitBlocked(true)
	must(t, leaver.sock.Close())
	eventually(t, "its message is back", func() bool { return c.inspect("held").Messages == 1 })
}

func TestBlockedBatchOfAClientThatHasGoneTakesItsAnswersWithIt(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c, worker := connect(t, url), connect(t, url)
	c.declare("in", amqp.Table{"x-delivery-limit": 0})
	c.fill("in", 0, 2, 100)
	for n := range 100 {
		c.declare(fmt.Sprint("out", n), nil)
		must(t, c.QueueBind(fmt.Sprint("out", n), "", "amq.fanout", false, nil))
	}
	inputs := worker.consume("in", 0, nil)
	await(t, "a delivery", inputs)
	await(t, "a delivery", inputs)
	// A large message that does not fit shows that the broker has measured.
	setFree(128*mib + 100*kib)
	produce(connect(t, url), "nowhere", 0, mib).awaitBlocked(true)

	blockings := worker.conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	frames := (&wire.BasicPublish{Exchange: []byte("amq.fanout")}).Append(nil, 1)
	frames = wire.AppendBody(wire.AppendContentHeader(frames, 1, kib, noProperties), 1, body(0, kib), frameMax)
	frames = (&wire.Settlement{Method: wire.BasicRejectID, DeliveryTag: 2}).Append(frames, 1)
	worker.write((&wire.Settlement{Method: wire.BasicAckID, DeliveryTag: 1}).Append(frames, 1))
	await(t, "connection.blocked", blockings)
	must(t, worker.sock.Close())
	eventually(t, "its inputs are back", func() bool { return c.inspect("in").Messages == 2 })
	if c.inspect("out0").Messages != 0 {
		t.Error("its output is there too")
	}
}
