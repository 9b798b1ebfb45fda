package overload

import (
	"strconv"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
)

func TestConsumerThatNeverReadsHoldsUpNobody(t *testing.T) {
	for _, kind := range []string{"stream", "fanout", "transient fanout"} {
		for _, bodySize := range []int{16 * kib, 4 * mib} {
			t.Run(kind+" of "+size(bodySize), func(t *testing.T) {
				s := serve(t, programPath(t), t.TempDir())
				healthy, frozen, publisher := connect(t, s.url), connect(t, s.url), connect(t, s.url)
				queues, arguments := []string{"healthy", "frozen"}, amqp.Table(nil)
				if kind == "stream" {
					queues, arguments = []string{"stream", "stream"}, streamType
				}
				for _, queue := range queues {
					_, err := publisher.QueueDeclare(queue, kind != "transient fanout", false, false, false, arguments)
					must(t, err)
					must(t, publisher.QueueBind(queue, "", "amq.fanout", false, nil))
				}
				frozen.consumeWithoutReading(queues[1], nil)
				eventually(t, "it consumes", func() bool { return publisher.inspect(queues[1]).Consumers == 1 })
				deliveries, before := healthy.consume(queues[0], 100, nil), s.usage().ResidentBytes

				messages := 64 * mib * *scale / bodySize
				sent := inBackground(func() error { return publisher.send("amq.fanout", "", 0, messages, bodySize) })
				healthy.want(deliveries, 0, messages, bodySize)
				must(t, await(t, "the publisher", sent))
				growth := s.usage().PeakResidentBytes - before
				if t.Logf("memory grew by %s for %s", size(growth), size(messages*bodySize)); growth > 256e6 {
					t.Error("that is more than 256 MB")
				}
			})
		}
	}
}

func TestManyConsumersThatNeverReadStayWithinTheBudget(t *testing.T) {
	s, checkMemory := serveWithin(t, 192*config.MiB)
	c := connect(t, s.url)
	c.declare("stream", streamType)
	c.fill("stream", 0, 500, 16*kib)
	const consumers = 400
	for range consumers {
		connect(t, s.url).consumeWithoutReading("stream", amqp.Table{"x-stream-offset": "first"})
	}
	eventually(t, "all consume", func() bool { return c.inspect("stream").Consumers == consumers })
	c.want(c.consume("stream", 100, amqp.Table{"x-stream-offset": "first"}), 0, 500, 16*kib)
	wantServed(t, s.url)
	checkMemory()
}

func TestUnreadLargeMessagesGiveWayToOthers(t *testing.T) {
	t.Parallel()
	const size = 16 * mib
	s, checkMemory := serveWithin(t, 256*config.MiB)
	c := connect(t, s.url)
	for n := range 3 {
		c.declare(strconv.Itoa(n), nil)
		c.fill(strconv.Itoa(n), 0, 8, size)
	}
	// Two bodies fill the share for those being sent.
	for _, queue := range []string{"0", "1"} {
		connect(t, s.url).consumeWithoutReading(queue, nil)
		eventually(t, "it has a message", func() bool { return c.inspect(queue).Messages < 8 })
	}
	c.declare("small", nil)
	c.fill("small", 0, 100, 100)
	c.want(c.consume("small", 0, nil), 0, 100, 100)
	if c.inspect("0").Consumers+c.inspect("1").Consumers != 2 {
		t.Fatal("a client was closed while nobody was waiting for its memory")
	}

	getter := connect(t, s.url)
	got := inBackground(func() error {
		_, _, err := getter.Get("2", true)
		return err
	})
	must(t, await(t, "basic.get", got))
	c.want(c.consume("2", 0, nil), 1, 8, size)
	eventually(t, "a closed client's messages are back", func() bool { return c.inspect("0").Messages == 8 })
	checkMemory()
}

func TestConsumerThatNeverAcksIsHeldBackAndGoesOn(t *testing.T) {
	const messages = 100_000
	s, checkMemory := serveWithin(t, 64*config.MiB)
	c, hoarder := connect(t, s.url), connect(t, s.url)
	c.declare("q", nil)
	c.fill("q", 0, messages, 8)
	deliveries := hoarder.consume("q", 0, nil)
	// Whatever was sent before the answer has arrived with it.
	var last amqp.Delivery
	received := 0
	for taken := -1; received != taken || taken == 0; {
		for taken = messages - hoarder.inspect("q").Messages; received < taken; received++ {
			last = await(t, "a delivery", deliveries)
		}
		taken = messages - hoarder.inspect("q").Messages
	}
	if received == messages {
		t.Fatal("it was given every message")
	}
	wantServed(t, s.url)
	must(t, last.Ack(true))
	hoarder.want(deliveries, received, messages, 8)
	checkMemory()
}

func TestHeldBackConsumerGoesOnOnceMemoryIsFree(t *testing.T) {
	s, _ := serveWithin(t, 64*config.MiB)
	c, hoarder, batcher := connect(t, s.url), connect(t, s.url), connect(t, s.url)
	c.declare("hoard", nil)
	c.declare("q", nil)
	c.fill("hoard", 0, 40_000, 8)
	c.fill("q", 0, 1000, 8)
	// A fifteenth of the limit covers 35 steps of 1,024, on top of the 256 that are free.
	hoarder.consume("hoard", 0, nil)
	eventually(t, "the share is full", func() bool { return c.inspect("hoard").Messages == 40_000-35*1024-256 })
	batcher.consume("q", 1000, nil)
	eventually(t, "it has the free ones", func() bool { return c.inspect("q").Messages == 1000-256 })
	must(t, hoarder.sock.Close())
	eventually(t, "it has the rest", func() bool { return c.inspect("q").Messages == 0 })
}

func TestOneUnreadHugeMessageHoldsUpNobody(t *testing.T) {
	s := serve(t, programPath(t), t.TempDir(), "--memory-limit", "256MiB")
	c := connect(t, s.url)
	c.declare("huge", nil)
	c.fill("huge", 0, 1, 48*mib)
	connect(t, s.url).consumeWithoutReading("huge", nil)
	eventually(t, "it has the message", func() bool { return c.inspect("huge").Messages == 0 })
	wantServed(t, s.url)
	if c.inspect("huge").Consumers != 1 {
		t.Error("the others had to wait until it was closed")
	}
}
