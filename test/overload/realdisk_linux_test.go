package overload

import (
	"errors"
	"fmt"
	"os"
	"path/filepath"
	"strconv"
	"syscall"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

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

func TestSpooledMessagesAllFinishOnASmallDisk(t *testing.T) {
	const size, publishers = 16 * mib, 24
	s := serve(t, programPath(t), filepath.Join(smallDisk(t, 256*mib), "data"), "--memory-limit", "320MiB")
	c := connect(t, s.url)
	c.declare("q", nil)
	deliveries, seen := c.consume("q", 1, nil), map[int]bool{}
	for n := range publishers {
		publisher := connect(t, s.url)
		go func() { _ = publisher.send("", "q", n, n+1, size) }()
	}
	for len(seen) < publishers {
		d := await(t, "a delivery", deliveries)
		seen[numberOf(t, d, size)] = true
		must(t, d.Ack(false))
	}
}

func TestCrowdOfPublishersCannotFillTheDisk(t *testing.T) {
	s := serve(t, programPath(t), filepath.Join(smallDisk(t, 128*mib), "data"), "--memory-limit", "128MiB")
	c := connect(t, s.url)
	for n := range 30 {
		c.declare(strconv.Itoa(n), nil)
		must(t, c.QueueBind(strconv.Itoa(n), "", "amq.fanout", false, nil))
	}
	var crowd []*client
	for range 150 {
		crowd = append(crowd, connect(t, s.url))
	}
	var blockings []<-chan amqp.Blocking
	for _, publisher := range crowd {
		blockings = append(blockings, publisher.conn.NotifyBlocked(make(chan amqp.Blocking, 1000)))
		go func() { _ = publisher.send("amq.fanout", "", 0, 1000, 60*kib) }()
	}
	for _, told := range blockings {
		await(t, "connection.blocked", told)
	}
	for n := range 30 {
		_, err := c.QueueDelete(strconv.Itoa(n), false, false, false)
		must(t, err)
	}
	wantServed(t, s.url)
}
