package overload

import (
	"slices"
	"strconv"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/wire"
)

const frameMax = 128 * kib

func (c *client) write(frames []byte) {
	c.t.Helper()
	_, err := c.sock.Write(frames)
	must(c.t, err)
}

// beginPublish sends all of a transient message but its body.
func (c *client) beginPublish(channel uint16, queue string, bodySize int, properties wire.Properties) {
	c.t.Helper()
	method := wire.BasicPublish{RoutingKey: []byte(queue)}
	c.write(wire.AppendContentHeader(method.Append(nil, channel), channel, bodySize, properties))
}

var noProperties = wire.Properties{0, 0}

func TestHalfSentMessagesStayWithinTheBudget(t *testing.T) {
	const size, heldBack = 16 * mib, 100
	s, checkMemory := serveWithin(t, 256*config.MiB)
	reader := connect(t, s.url)
	reader.declare("q", nil)
	senders := make([]*client, 32**scale)
	for n := range senders {
		senders[n] = connect(t, s.url)
		senders[n].beginPublish(1, "q", size, noProperties)
		senders[n].write(wire.AppendBody(nil, 1, body(n, size)[:size-heldBack], frameMax))
	}
	wantServed(t, s.url)

	// A quarter give up, and the rest finish at once.
	finishing := len(senders) * 3 / 4
	for n, c := range senders {
		if n < finishing {
			c.write(wire.AppendBody(nil, 1, filling(n, size)[size-8-heldBack:], frameMax))
		} else {
			must(t, c.sock.Close())
		}
	}
	deliveries, seen := reader.consume("q", 1, nil), map[int]bool{}
	for range finishing {
		d := await(t, "a delivery", deliveries)
		seen[numberOf(t, d, size)] = true
		must(t, d.Ack(false))
	}
	if left := reader.inspect("q").Messages; len(seen) != finishing || left != 0 {
		t.Errorf("got %d different messages and %d are left, want %d and none", len(seen), left, finishing)
	}
	checkMemory()
}

func TestPropertiesWithoutBodiesStayWithinTheBudget(t *testing.T) {
	const channels = 2000
	s, checkMemory := serveWithin(t, 128*config.MiB)
	c := connect(t, s.url)
	c.declare("q", nil)
	padding := strings.Repeat("p", 100*kib)
	properties := noProperties.AppendWithHeaders(nil, nil, wire.RawTable{}.AppendText("padding", []byte(padding)))
	for channel := uint16(2); channel < 2+channels; channel++ {
		_, err := c.conn.Channel()
		must(t, err)
		c.beginPublish(channel, "q", 8, properties)
	}
	wantServed(t, s.url)
	deliveries := c.consume("q", 10, nil)
	for n := range channels {
		c.write(wire.AppendBody(nil, uint16(n+2), body(n, 8), frameMax))
		d := await(t, "a delivery", deliveries)
		if numberOf(t, d, 8) != n || d.Headers["padding"] != padding {
			t.Fatalf("message %d has changed", n)
		}
		must(t, d.Ack(false))
	}
	checkMemory()
}

func TestOpenTransactionsStayWithinTheBudget(t *testing.T) {
	const size, messages = 16 * kib, 512
	s, checkMemory := serveWithin(t, 256*config.MiB)
	clients := make([]*client, 48**scale)
	var returns []chan amqp.Return
	for n := range clients {
		c, queue := connect(t, s.url), strconv.Itoa(n)
		c.declare(queue, nil)
		must(t, c.Tx())
		c.fill(queue, 0, messages, size)
		must(t, c.Publish("", "nowhere", true, false, persistent(n, 8)))
		clients[n], returns = c, append(returns, c.NotifyReturn(make(chan amqp.Return, 2)))
	}
	wantServed(t, s.url)

	var ends []<-chan error
	for n, c := range clients {
		ends = append(ends, inBackground([]func() error{c.TxCommit, c.TxRollback}[n%2]))
	}
	for n, end := range slices.Backward(ends) {
		must(t, await(t, "the end of a transaction", end))
		c, queue, committed := connect(t, s.url), strconv.Itoa(n), 1-n%2
		if got := c.inspect(queue).Messages; got != committed*messages || len(returns[n]) != committed {
			t.Fatalf("transaction %d left %d messages and %d returns", n, got, len(returns[n]))
		}
		c.want(c.consume(queue, 100, nil), 0, committed*messages, size)
	}
	checkMemory()
}

func TestManyFastPublishersStayWithinTheBudget(t *testing.T) {
	const size, messages, queues = 16 * kib, 16, 10
	s, checkMemory := serveWithin(t, 128*config.MiB)
	c := connect(t, s.url)
	for n := range queues {
		c.declare(strconv.Itoa(n), nil)
		must(t, c.QueueBind(strconv.Itoa(n), "", "amq.fanout", false, nil))
	}
	publishers := make([]*client, 200**scale)
	for n := range publishers {
		publishers[n] = connect(t, s.url)
	}
	for _, publisher := range publishers {
		go func() { _ = publisher.send("amq.fanout", "", 0, messages, size) }()
	}
	eventually(t, "all has arrived", func() bool { return c.inspect("0").Messages == len(publishers)*messages })
	checkMemory()
}
