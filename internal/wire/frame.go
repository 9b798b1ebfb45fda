// Package wire is the AMQP 0-9-1 codec: frames, methods, field tables and
// content properties. It does no I/O. Parsers return views of their input and
// never allocate for a length that the input does not back with bytes.
package wire

import "encoding/binary"

// ProtocolHeader opens every AMQP 0-9-1 connection.
const ProtocolHeader = "AMQP\x00\x00\x09\x01"

// FrameType is the first octet of a frame.
type FrameType byte

// The frame types of AMQP 0-9-1.
const (
	FrameMethod    FrameType = 1
	FrameHeader    FrameType = 2
	FrameBody      FrameType = 3
	FrameHeartbeat FrameType = 8
)

const (
	// FrameOverhead is what a frame adds to its payload.
	FrameOverhead = framePrefixBytes + 1
	// MinFrameMax is the smallest frame-max that peers may agree on.
	MinFrameMax = 4096

	framePrefixBytes = 7
	frameEnd         = 0xCE
)

// Frame is one frame, laid out as
//
//	type u8 | channel u16 | size u32 | payload | 0xCE
type Frame struct {
	Type    FrameType
	Channel uint16
	Payload []byte
}

// Parse reads the frame at the front of buf and returns how many bytes it
// took, or 0 if the frame is not all there yet. A bad type or size is reported
// as soon as the prefix has arrived.
//
// Some clients count only the payload against frame-max. RabbitMQ lets them, so
// the limit here is on the payload too.
func (f *Frame) Parse(buf []byte, frameMax int) (int, error) {
	if len(buf) < framePrefixBytes {
		return 0, nil
	}
	kind, size := FrameType(buf[0]), binary.BigEndian.Uint32(buf[3:])
	if (kind < FrameMethod || kind > FrameBody) && kind != FrameHeartbeat {
		return 0, Errorf(FrameError, "unknown frame type %d", kind)
	}
	if uint64(size) > uint64(frameMax) {
		return 0, Errorf(FrameError, "payload of %d bytes does not fit frame-max %d", size, frameMax)
	}
	end := framePrefixBytes + int(size)
	if len(buf) <= end {
		return 0, nil
	}
	if buf[end] != frameEnd {
		return 0, Errorf(FrameError, "frame ends with 0x%02X instead of 0xCE", buf[end])
	}
	f.Type, f.Channel, f.Payload = kind, binary.BigEndian.Uint16(buf[1:]), buf[framePrefixBytes:end:end]
	return end + 1, nil
}

// AppendFramePrefix starts a frame whose payload will be size bytes long.
func AppendFramePrefix(dst []byte, kind FrameType, channel uint16, size int) []byte {
	return append(dst, byte(kind), byte(channel>>8), byte(channel),
		byte(size>>24), byte(size>>16), byte(size>>8), byte(size))
}

// AppendFrameEnd ends the frame that AppendFramePrefix started.
func AppendFrameEnd(dst []byte) []byte { return append(dst, frameEnd) }

// AppendFrame appends one whole frame.
func AppendFrame(dst []byte, kind FrameType, channel uint16, payload []byte) []byte {
	dst = AppendFramePrefix(dst, kind, channel, len(payload))
	return AppendFrameEnd(append(dst, payload...))
}

// AppendHeartbeat appends a heartbeat frame.
func AppendHeartbeat(dst []byte) []byte { return AppendFrame(dst, FrameHeartbeat, 0, nil) }
