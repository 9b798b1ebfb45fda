package overload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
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

func TestDeadLettersWaitForANearlyFullDisk(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c := connect(t, url)
	c.declare("dead", nil)
	c.declare("q", amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"})
	c.fill("q", 0, 1, 100)
	setFree(0)
	p := produce(connect(t, url), "nowhere", 0, 100)
	p.awaitBlocked(true)
	must(t, await(t, "a delivery", c.consume("q", 0, nil)).Reject(false))
	if c.inspect("q"); c.inspect("dead").Messages != 0 {
		t.Fatal("it was written to a full disk")
	}
	setFree(100 * mib) // too little for publishers
	c.want(c.consume("dead", 0, nil), 0, 1, 100)
}

// smallDisk mounts a filesystem, which needs the right to.
func smallDisk(t *testing.T, bytes int) string {
	dir := t.TempDir()
	if err := syscall.Mount("tmpfs", dir, "tmpfs", 0, fmt.Sprint("size=", bytes)); err != nil {
		t.Skip("cannot mount a small filesystem: ", err)
	}
	t.Cleanup(func() { must(t, syscall.Unmount(dir, syscall.MNT_DETACH)) })
	return dir
}

// fillUp takes every byte that is left, as another program might.
func fillUp(t *testing.T, dir string) {
	t.Helper()
	file, err := os.CreateTemp(dir, "filler")
	for err == nil {
		_, err = file.Write(noise()[:64*kib])
	}
	if !errors.Is(err, syscall.ENOSPC) {
		t.Fatal(err)
	}
	must(t, file.Close())
}

func TestRealFullDisk(t *testing.T) {
	const size = 32 * kib
	for _, diskBytes := range []int{32 * mib, 128 * mib * *scale} {
		for _, restarts := range []bool{false, true} {
			t.Run(fmt.Sprintf("%d MiB, restarts %v", diskBytes/mib, restarts), func(t *testing.T) {
				disk := smallDisk(t, diskBytes)
				s := serve(t, programPath(t), filepath.Join(disk, "data"))
				c := connect(t, s.url)
				c.declare("q", nil)
				p := produce(connect(t, s.url), "q", 0, size)
				p.awaitBlocked(true)
				fillUp(t, disk)
				if restarts {
					must(t, s.kill())
					if await(t, "the end of the publisher", p.done) == nil {
						t.Fatal("the publisher has outlived the broker")
					}
					fillUp(t, disk)
					s = serve(t, programPath(t), filepath.Join(disk, "data"))
					c = connect(t, s.url)
					stored := c.inspect("q").Messages
					if confirmed := int(p.confirmed.Load()); stored < confirmed {
						t.Fatalf("%d were confirmed, and %d are left", confirmed, stored)
					}
					p = produce(connect(t, s.url), "q", stored, size)
					p.awaitBlocked(true)
				}
				stored, deliveries := c.inspect("q").Messages, c.consume("q", 100, nil)
				t.Logf("%d MiB of messages fit", stored*size/mib)
				c.want(deliveries, 0, stored, size)
				p.awaitBlocked(false)
				c.want(deliveries, stored, p.stop(), size)
			})
		}
	}
}
