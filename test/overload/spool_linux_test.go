package overload

import (
	"slices"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/wire"
)

// startWithRoomForOneSpool has little memory, and a disk with room to finish one message of 8 MiB.
func startWithRoomForOneSpool(t *testing.T) (url string) {
	disk, cfg := vfs.NewMem(), config.Ephemeral()
	disk.TestingSetDiskUsage(vfs.DiskUsage{TotalBytes: 1 << 40, AvailBytes: 39 * mib})
	cfg.MemoryLimit = 64 * config.MiB
	b, err := broker.Start(cfg, broker.WithFS(disk))
	must(t, err)
	t.Cleanup(func() { must(t, b.Close()) })
	return b.URL()
}

func TestClientThatPausesGivesUpTheLastRoom(t *testing.T) {
	url := startWithRoomForOneSpool(t)
	c, idler := connect(t, url), connect(t, url)
	c.declare("q", nil)
	must(t, idler.Tx())
	idler.fill("q", 0, 165, 56*kib)
	sent := inBackground(func() error { return c.send("", "q", 0, 1, 7*mib) })
	reader := connect(t, url)
	reader.want(reader.consume("q", 0, nil), 0, 1, 7*mib)
	must(t, await(t, "the publisher", sent))
}

func TestInterleavedMessagesDoNotWaitForEachOther(t *testing.T) {
	const size, step = 8 * mib, 64 * kib
	c := connect(t, startWithRoomForOneSpool(t))
	c.declare("q", nil)
	deliveries := c.consume("q", 0, nil)
	for channel := uint16(2); channel <= 3; channel++ {
		_, err := c.conn.Channel()
		must(t, err)
		c.beginPublish(channel, "q", size, noProperties)
	}
	// One write, so that the client answers the refusal of one channel only after it.
	var frames []byte
	for part := range slices.Chunk(body(0, size), step) {
		frames = wire.AppendBody(wire.AppendBody(frames, 2, part, frameMax), 3, part, frameMax)
	}
	c.write(frames)
	c.want(deliveries, 0, 1, size)
}
