package amqp

import (
	"net"
	"slices"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

// writeStepBytes is how much is written between two signs of progress.
const writeStepBytes = 256 << 10

// frames is bytes to write, with large bodies spliced in rather than copied.
type frames struct {
	bytes        []byte
	splices      []splice
	splicedBytes int

	headers    wire.RawTable   // scratch
	properties wire.Properties // scratch
}

type splice struct {
	at   int
	data []byte
}

var framesPool = sync.Pool{New: func() any { return new(frames) }}

func (f *frames) recycle() {
	clear(f.splices)
	f.bytes, f.splices, f.splicedBytes = f.bytes[:0], f.splices[:0], 0
	framesPool.Put(f)
}

var startedAt = time.Now()

// clock returns nanoseconds that never go back.
func clock() int64 { return int64(time.Since(startedAt)) }

const returnsHeader = "x-delivery-count"

// brokerHeaders are the broker's to set, so a publisher's own give way to them.
var brokerHeaders = []string{stream.OffsetName, stream.SkippedName, returnsHeader}

// propertiesOf returns the properties that a consumer sees, valid until the next call.
func (f *frames) propertiesOf(d *queue.Delivery) wire.Properties {
	if d.FromStream || d.Returns > 0 {
		return f.withBrokerHeaders(d)
	}
	return d.Properties
}

func (f *frames) withBrokerHeaders(d *queue.Delivery) wire.Properties {
	replaced := brokerHeaders
	if f.headers = f.headers[:0]; d.FromStream {
		f.headers = f.headers.AppendInt(stream.OffsetName, int64(d.Offset))
	} else {
		replaced = replaced[2:]
	}
	if d.Skipped > 0 {
		f.headers = f.headers.AppendInt(stream.SkippedName, int64(d.Skipped))
	}
	if d.Returns > 0 {
		f.headers = f.headers.AppendInt(returnsHeader, int64(d.Returns))
	} else {
		replaced = replaced[:2]
	}
	f.properties = d.Properties.AppendWithHeaders(f.properties[:0], replaced, f.headers)
	return f.properties
}

func (f *frames) addContent(channel uint16, properties wire.Properties, m *message.Message, frameMax int) {
	f.bytes = wire.AppendContentHeader(f.bytes, channel, len(m.Body), properties)
	if !m.HasLargeBody() {
		f.bytes = wire.AppendBody(f.bytes, channel, m.Body, frameMax)
		return
	}
	for body := m.Body; len(body) > 0; {
		n := min(len(body), frameMax-wire.FrameOverhead)
		f.bytes = wire.AppendFramePrefix(f.bytes, wire.FrameBody, channel, n)
		f.splices = append(f.splices, splice{len(f.bytes), body[:n]})
		f.bytes, body = wire.AppendFrameEnd(f.bytes), body[n:]
	}
	f.splicedBytes += len(m.Body)
}

// writeTo counts bytes before it writes them, so a client never has more than is reported.
func (f *frames) writeTo(o *output) (err error) {
	if len(f.splices) == 0 && len(f.bytes) <= writeStepBytes {
		o.traffic.add(len(f.bytes))
		_, err = o.socket.Write(f.bytes)
		return err
	}
	var parts net.Buffers
	start := 0
	for _, s := range append(f.splices, splice{at: len(f.bytes)}) {
		parts, start = append(slices.AppendSeq(parts, slices.Chunk(f.bytes[start:s.at], writeStepBytes)), s.data), s.at
	}
	for len(parts) > 0 && err == nil {
		count, bytes := 0, 0
		for ; count < len(parts) && bytes < writeStepBytes; count++ {
			bytes += len(parts[count])
		}
		o.traffic.add(bytes)
		err = writeParts(o.socket, parts[:count])
		parts = parts[count:]
		o.progress.Store(clock())
	}
	return err
}

func writeParts(socket net.Conn, parts net.Buffers) error {
	if secure, ok := socket.(*tlsSocket); ok {
		return secure.writeParts(parts)
	}
	_, err := parts.WriteTo(socket)
	return err
}
