package wire

import "encoding/binary"

const (
	classBasic         = 60
	contentHeaderBytes = 12 // class u16 | weight u16 | body size u64
)

// ParseContentHeader splits the payload of a header frame. The properties are
// not validated.
func ParseContentHeader(payload []byte) (bodySize uint64, properties Properties, err error) {
	if len(payload) < contentHeaderBytes+propertyFlagBytes {
		return 0, nil, Errorf(FrameError, "content header of %d bytes is too short", len(payload))
	}
	if class := binary.BigEndian.Uint16(payload); class != classBasic {
		return 0, nil, Errorf(UnexpectedFrame, "expected a content header for class %d, got one for class %d", classBasic, class)
	}
	return binary.BigEndian.Uint64(payload[4:]), payload[contentHeaderBytes:], nil
}

// AppendContentHeader appends a header frame.
func AppendContentHeader(dst []byte, channel uint16, bodySize int, properties Properties) []byte {
	dst = AppendFramePrefix(dst, FrameHeader, channel, contentHeaderBytes+len(properties))
	dst = append(dst, 0, classBasic, 0, 0)
	dst = binary.BigEndian.AppendUint64(dst, uint64(bodySize))
	return AppendFrameEnd(append(dst, properties...))
}

// AppendBody appends the body frames for body: none if it is empty.
func AppendBody(dst []byte, channel uint16, body []byte, frameMax int) []byte {
	for len(body) > 0 {
		n := min(len(body), frameMax-FrameOverhead)
		dst, body = AppendFrame(dst, FrameBody, channel, body[:n]), body[n:]
	}
	return dst
}
