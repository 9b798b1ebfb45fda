package test

import (
	"encoding/binary"
	"errors"
	"io"
	"net"
	"slices"
	"syscall"
	"testing"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

const defaultFrameMax = 128 << 10

// raw is a client that sends exactly the bytes a test gives it.
type raw struct {
	t        *testing.T
	sock     net.Conn
	unread   []byte
	frameMax int
}

// dialRaw opens a socket and sends nothing.
func dialRaw(t *testing.T) *raw {
	t.Helper()
	return &raw{t: t, sock: dial(t), frameMax: defaultFrameMax}
}

// connectRaw completes the handshake and opens channel 1.
func connectRaw(t *testing.T) *raw {
	t.Helper()
	return connectTuned(t, wire.ConnectionTuneOk{ChannelMax: 100, FrameMax: defaultFrameMax})
}

func connectTuned(t *testing.T, tuning wire.ConnectionTuneOk) *raw {
	t.Helper()
	r := dialRaw(t)
	r.logIn()
	r.open(tuning)
	return r
}

func (r *raw) greet() *wire.ConnectionStart {
	r.t.Helper()
	r.send([]byte(wire.ProtocolHeader))
	return expect[*wire.ConnectionStart](r, 0)
}

func startOk(mechanism, response string) *wire.ConnectionStartOk {
	capabilities := wire.Table{"authentication_failure_close": true, "consumer_cancel_notify": true}
	return &wire.ConnectionStartOk{
		ClientProperties: wire.Table{"capabilities": capabilities},
		Mechanism:        mechanism, Response: response, Locale: "en_US",
	}
}

func plain(user, password string) *wire.ConnectionStartOk {
	return startOk("PLAIN", "\x00"+user+"\x00"+password)
}

func (r *raw) logIn() *wire.ConnectionTune {
	r.t.Helper()
	r.greet()
	return call[*wire.ConnectionTune](r, 0, plain(server.uri.Username, server.uri.Password))
}

// open takes a connection that has logged in as far as an open channel 1.
func (r *raw) open(tuning wire.ConnectionTuneOk) {
	r.t.Helper()
	r.frameMax = int(tuning.FrameMax)
	r.send(method(0, &tuning))
	call[*wire.ConnectionOpenOk](r, 0, &wire.ConnectionOpen{VirtualHost: server.uri.Vhost})
	call[*wire.ChannelOpenOk](r, 1, &wire.ChannelOpen{})
}

// send writes all the pieces at once.
func (r *raw) send(pieces ...[]byte) {
	r.t.Helper()
	must(r.t, errorOf(r.sock.Write(slices.Concat(pieces...))))
}

// readFrame returns the next frame, and fails the test if it is malformed or
// longer than the agreed frame-max.
func (r *raw) readFrame() (wire.Frame, error) {
	r.t.Helper()
	must(r.t, r.sock.SetReadDeadline(time.Now().Add(patience)))
	for {
		var frame wire.Frame
		size, err := frame.Parse(r.unread, r.frameMax-wire.FrameOverhead)
		must(r.t, err)
		if size > 0 {
			r.unread = r.unread[size:]
			return frame, nil
		}
		r.unread = slices.Grow(r.unread, 4096)
		n, err := r.sock.Read(r.unread[len(r.unread):cap(r.unread)])
		if err != nil {
			return wire.Frame{}, err
		}
		r.unread = r.unread[:len(r.unread)+n]
	}
}

// frame returns the next frame that is not a heartbeat.
func (r *raw) frame() wire.Frame {
	r.t.Helper()
	for {
		frame, err := r.readFrame()
		must(r.t, err)
		if frame.Type != wire.FrameHeartbeat {
			return frame
		}
	}
}

func (r *raw) payload(kind wire.FrameType, channel uint16) []byte {
	r.t.Helper()
	frame := r.frame()
	if frame.Type != kind || frame.Channel != channel {
		r.t.Fatalf("got a frame of type %d on channel %d, want type %d on channel %d: %.200q",
			frame.Type, frame.Channel, kind, channel, frame.Payload)
	}
	return frame.Payload
}

func (r *raw) split(payload []byte) (wire.MethodID, []byte) {
	r.t.Helper()
	id, args, err := wire.SplitMethod(payload)
	must(r.t, err)
	return id, args
}

func (r *raw) decode(payload []byte) wire.Method {
	r.t.Helper()
	decoded, err := wire.ParseMethod(r.split(payload))
	must(r.t, err)
	return decoded
}

// expect reads the next frame, which must be an M on that channel.
func expect[M wire.Method](r *raw, channel uint16) M {
	r.t.Helper()
	got := r.decode(r.payload(wire.FrameMethod, channel))
	want, ok := got.(M)
	if !ok {
		r.t.Fatalf("got %T %+v, want %T", got, got, want)
	}
	return want
}

func call[Reply wire.Method](r *raw, channel uint16, request wire.Method) Reply {
	r.t.Helper()
	r.send(method(channel, request))
	return expect[Reply](r, channel)
}

// content reads the header and body frames that follow a method.
func (r *raw) content(channel uint16) (wire.Properties, []byte) {
	r.t.Helper()
	size, properties, err := wire.ParseContentHeader(r.payload(wire.FrameHeader, channel))
	must(r.t, err)
	var body []byte
	for uint64(len(body)) < size {
		body = append(body, r.payload(wire.FrameBody, channel)...)
	}
	return properties, body
}

func (r *raw) delivery(channel uint16) (wire.BasicDeliver, wire.Properties, []byte) {
	r.t.Helper()
	id, args := r.split(r.payload(wire.FrameMethod, channel))
	if id != wire.BasicDeliverID {
		r.t.Fatalf("got %s %q, want basic.deliver", id, args)
	}
	var deliver wire.BasicDeliver
	must(r.t, deliver.Parse(args))
	properties, body := r.content(channel)
	return deliver, properties, body
}

func (r *raw) get(channel uint16, queue string) (wire.Properties, []byte) {
	r.t.Helper()
	call[*wire.BasicGetOk](r, channel, &wire.BasicGet{Queue: queue, NoAck: true})
	return r.content(channel)
}

// queue declares an exclusive queue, which goes with the connection.
func (r *raw) queue() string {
	r.t.Helper()
	return call[*wire.QueueDeclareOk](r, 1, &wire.QueueDeclare{Exclusive: true}).Queue
}

// roundTrip shows that the channel is open and that nothing else was on its way.
func (r *raw) roundTrip(channel uint16) {
	r.t.Helper()
	call[*wire.ExchangeDeclareOk](r, channel, &wire.ExchangeDeclare{Exchange: "amq.direct", Passive: true})
}

// wantRefused expects the next frame to close a channel or the connection.
func (r *raw) wantRefused(want closing) {
	r.t.Helper()
	frame := r.frame()
	switch got := r.decode(frame.Payload).(type) {
	case *wire.ConnectionClose:
		want.check(r.t, int(got.Code), true, got.Text)
	case *wire.ChannelClose:
		want.check(r.t, int(got.Code), false, got.Text)
		r.send(method(frame.Channel, &wire.ChannelCloseOk{}))
		call[*wire.ChannelOpenOk](r, frame.Channel, &wire.ChannelOpen{})
	default:
		r.t.Fatalf("got %T %+v, want error %d", got, got, want.code)
	}
}

// wantHangUp reads until the broker closes the socket, and returns what it sent.
func (r *raw) wantHangUp() []byte {
	r.t.Helper()
	must(r.t, r.sock.SetReadDeadline(time.Now().Add(patience)))
	rest, err := io.ReadAll(r.sock)
	if !errors.Is(err, syscall.ECONNRESET) {
		must(r.t, err)
	}
	return append(r.unread, rest...)
}

// The functions below build frames and their parts.

func method(channel uint16, m wire.Method) []byte { return wire.AppendMethod(nil, channel, m) }

// rawMethod is a method frame whose arguments need not fit the method.
func rawMethod(channel uint16, id wire.MethodID, args string) []byte {
	return wire.AppendFrame(nil, wire.FrameMethod, channel, append(binary.BigEndian.AppendUint32(nil, uint32(id)), args...))
}

func publishMethod(channel uint16, exchange, key string) []byte {
	return (&wire.BasicPublish{Exchange: []byte(exchange), RoutingKey: []byte(key)}).Append(nil, channel)
}

const noProperties = "\x00\x00"

func headerFrame(channel uint16, bodySize int, properties string) []byte {
	return wire.AppendContentHeader(nil, channel, bodySize, wire.Properties(properties))
}

func bodyFrame(channel uint16, body string) []byte {
	return wire.AppendFrame(nil, wire.FrameBody, channel, []byte(body))
}

// message is a whole publish to a queue on channel 1.
func (r *raw) message(queue, properties string, body []byte) []byte {
	return slices.Concat(publishMethod(1, "", queue), headerFrame(1, len(body), properties), wire.AppendBody(nil, 1, body, r.frameMax))
}

// sized puts a 32-bit length in front of a long string, an array or a table.
func sized(data string) string {
	return string(binary.BigEndian.AppendUint32(nil, uint32(len(data)))) + data
}

// entry is one name and value of a table; the value starts with its type.
func entry(name, value string) string { return string([]byte{byte(len(name))}) + name + value }

// onlyHeaders is a property list that holds a headers table and nothing else.
func onlyHeaders(entries string) string { return "\x20\x00" + sized(entries) }
