package access

import (
	"bufio"
	"encoding/binary"
	"errors"
	"io"
	"net"
	"os"
	"slices"
	"testing"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

// raw is an AMQP client that can send any method at any time.
type raw struct {
	t      *testing.T
	sock   net.Conn
	reader *bufio.Reader
}

// hungUp stands for a socket that was closed without a reply code.
const hungUp wire.ReplyCode = 0

func method(m wire.Method) []byte {
	frame := wire.AppendMethod(nil, 1, m)
	if methodOf(frame).OnConnection() {
		return wire.AppendMethod(nil, 0, m)
	}
	return frame
}

func methodOf(frame []byte) wire.MethodID { return wire.MethodID(binary.BigEndian.Uint32(frame[7:])) }

func (s *server) dialRaw(t *testing.T) *raw {
	sock, err := net.Dial("tcp", s.amqpAddr)
	must(t, err)
	must(t, sock.SetDeadline(time.Now().Add(patience)))
	r := &raw{t, sock, bufio.NewReader(sock)}
	r.call([]byte(wire.ProtocolHeader), wire.ConnectionStartID)
	return r
}

func (r *raw) close() { _ = r.sock.Close() }

// call sends frames and reads up to a reply. It returns ReplySuccess, or the code
// that the broker closes the channel or the connection with instead.
func (r *raw) call(frames []byte, reply wire.MethodID) wire.ReplyCode {
	_, _ = r.sock.Write(frames) // the read tells if it is closed
	for {
		prefix := make([]byte, 7)
		_, err := io.ReadFull(r.reader, prefix)
		rest := make([]byte, binary.BigEndian.Uint32(prefix[3:])+1)
		if err == nil {
			_, err = io.ReadFull(r.reader, rest)
		}
		if errors.Is(err, os.ErrDeadlineExceeded) {
			r.t.Fatalf("no %s came", reply)
		}
		switch {
		case err != nil:
			return hungUp
		case wire.FrameType(prefix[0]) != wire.FrameMethod:
			continue
		}
		switch methodOf(slices.Concat(prefix, rest)) {
		case reply:
			return wire.ReplySuccess
		case wire.ChannelCloseID, wire.ConnectionCloseID:
			return wire.ReplyCode(binary.BigEndian.Uint16(rest[4:]))
		}
	}
}

// enter goes as far as an open channel 1 in the shop, or returns the refusal.
func (r *raw) enter(as login) wire.ReplyCode {
	code := r.call(method(&wire.ConnectionStartOk{
		ClientProperties: wire.Table{"capabilities": wire.Table{"authentication_failure_close": true}},
		Mechanism:        "PLAIN", Response: "\x00" + as.user + "\x00" + as.password, Locale: "en_US",
	}), wire.ConnectionTuneID)
	if code == wire.ReplySuccess {
		code = r.call(slices.Concat(method(&wire.ConnectionTuneOk{ChannelMax: 10, FrameMax: 1 << 16}),
			method(&wire.ConnectionOpen{VirtualHost: shop})), wire.ConnectionOpenOkID)
	}
	if code == wire.ReplySuccess {
		code = r.call(method(&wire.ChannelOpen{}), wire.ChannelOpenOkID)
	}
	return code
}
