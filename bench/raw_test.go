package bench

import (
	"bytes"
	"io"
	"net"
	"testing"
	"testing/iotest"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/internal/wire"
)

// scriptedSocket reads from a script and discards what is written.
type scriptedSocket struct {
	net.Conn
	script io.Reader
}

func (s scriptedSocket) Read(p []byte) (int, error) { return s.script.Read(p) }
func (scriptedSocket) Write(p []byte) (int, error)  { return len(p), nil }

func appendDelivery(dst []byte, tag uint64, body []byte) []byte {
	method := wire.BasicDeliver{ConsumerTag: []byte(consumerTag), DeliveryTag: tag, RoutingKey: []byte("bench-abcdefgh-0")}
	dst = wire.AppendContentHeader(method.Append(dst, rawChannel), rawChannel, len(body), wire.Properties{0, 0})
	return wire.AppendBody(dst, rawChannel, body, wire.MinFrameMax)
}

func TestDeliveriesSurviveAnySplit(t *testing.T) {
	want := []string{"small", "", string(bytes.Repeat([]byte("large"), wire.MinFrameMax)), "after"}
	var script []byte
	for i, body := range want {
		script = wire.AppendHeartbeat(appendDelivery(script, uint64(i+1), []byte(body)))
	}
	script = wire.AppendMethod(script, rawChannel, &wire.BasicCancelOk{})
	for _, source := range []io.Reader{bytes.NewReader(script), iotest.OneByteReader(bytes.NewReader(script))} {
		var got []string
		err := newRawConnection(scriptedSocket{script: source}).stopConsuming(func(_ uint64, body []byte) error {
			got = append(got, string(body))
			return nil
		})
		if diff := cmp.Diff(want, got); err != nil || diff != "" {
			t.Error(err, diff)
		}
	}
}

func TestBadNewsFromTheBrokerIsNamed(t *testing.T) {
	nack := wire.Settlement{Method: wire.BasicNackID, DeliveryTag: 1}
	for want, script := range map[string][]byte{
		"nacked":                 nack.Append(nil, rawChannel),
		"404: no such exchange":  wire.AppendMethod(nil, rawChannel, &wire.ChannelClose{Code: wire.NotFound, Text: "no such exchange"}),
		"320: shutting down":     wire.AppendMethod(nil, 0, &wire.ConnectionClose{Code: wire.ConnectionForced, Text: "shutting down"}),
		"cancelled the consumer": wire.AppendMethod(nil, rawChannel, &wire.BasicCancel{}),
		"frames out of order":    wire.AppendBody(nil, rawChannel, []byte("stray"), rawFrameMax),
		"does not speak AMQP":    []byte("HTTP/1.1 400 Bad Request\r\n"),
		"connection lost":        nil,
	} {
		conn := newRawConnection(scriptedSocket{script: bytes.NewReader(script)})
		requireError(t, conn.awaitConfirms(func(uint64, bool) error { return nil }), want)
	}
}

const loopBatch = 400

// publishLoop returns a function that publishes a batch and takes its confirm.
func publishLoop(tb testing.TB) func() {
	conn := newRawConnection(scriptedSocket{})
	if err := conn.startPublishing(publishOptions{persistent: true}); err != nil {
		tb.Fatal(err)
	}
	p := &publisher{
		run: &run{began: time.Now()}, conn: conn, bodies: newBodyPools(1, usualBodyBytes, usualPoolBytes)[0],
		envelopes: constantKey("bench-abcdefgh-0")(), sampling: sparseSampling, window: newConfirmWindow(usualWindow, sparseSampling),
	}
	return func() {
		if err := p.send(loopBatch, false); err != nil {
			tb.Fatal(err)
		}
		if err := p.window.confirm(p.sent, true, p.run.now()); err != nil {
			tb.Fatal(err)
		}
	}
}

// consumeLoop returns a function that receives, checks and acks a batch.
func consumeLoop(tb testing.TB) func() {
	bodies := newBodyPools(1, usualBodyBytes, usualPoolBytes)[0]
	var script []byte
	for sequence := range uint64(loopBatch) {
		body := bodies.next()
		stampIn(body).write(stamp{sequence: sequence})
		script = appendDelivery(script, sequence+1, body)
	}
	source := bytes.NewReader(nil)
	order := &publisherOrder{due: []uint64{0}}
	c := &consumer{
		run: &run{began: time.Now()}, conn: newRawConnection(scriptedSocket{script: source}), options: consumeOptions{ackEvery: 1},
		checker: newChecker(1, usualBodyBytes, order), sampling: sparseSampling, pacer: newPacer(1, usualBodyBytes),
	}
	deliver := c.deliver
	return func() {
		source.Reset(script)
		order.due[0] = 0
		if err := c.conn.receive(deliver); err != nil {
			tb.Fatal(err)
		}
		if err := c.conn.flush(); err != nil {
			tb.Fatal(err)
		}
	}
}

var loops = map[string]func(testing.TB) func(){"publish": publishLoop, "consume": consumeLoop}

func TestTheRawClientAllocatesNothingPerMessage(t *testing.T) {
	for name, newLoop := range loops {
		if allocations := testing.AllocsPerRun(20, newLoop(t)); allocations > 0 {
			t.Errorf("%s: %g allocations for a batch", name, allocations)
		}
	}
}

// BenchmarkRawClient leaves out the kernel's share.
func BenchmarkRawClient(b *testing.B) {
	for name, newLoop := range loops {
		b.Run(name, func(b *testing.B) {
			loop := newLoop(b)
			for b.Loop() {
				loop()
			}
			b.ReportMetric(float64(b.Elapsed())/float64(b.N*loopBatch), "ns/message")
		})
	}
}

func TestPropertiesCarryTheEnvelope(t *testing.T) {
	conn := newRawConnection(nil)
	if err := conn.startPublishing(publishOptions{persistent: true}); err != nil {
		t.Fatal(err)
	}
	headers := wire.Table{"x-delay": holdMillis}.Encode()
	for _, e := range []envelope{
		{headers: headers, priority: 3, expiration: "500"}, {headers: headers}, {priority: 3}, {expiration: "500"}, {},
	} {
		p := conn.propertiesFor(&e)
		if err := p.Validate(); err != nil {
			t.Fatalf("%+v: %v", e, err)
		}
		var priority uint8
		if p.Has(wire.Priority) {
			priority = p.Get(wire.Priority)[0]
		}
		if !p.Persistent() || string(p.Headers()) != string(e.headers) || priority != e.priority || string(p.Get(wire.Expiration)) != e.expiration {
			t.Errorf("%+v was encoded as %x", e, p)
		}
	}
}
