package wire

import (
	"encoding/binary"
	"errors"
)

const methodIDBytes = 4

var errWrongLength = errors.New("the arguments do not fill the frame exactly")

// Method is a pointer to one of this package's method structs.
type Method interface {
	id() MethodID
	fields(c *codec)
}

// SplitMethod splits the payload of a method frame.
func SplitMethod(payload []byte) (id MethodID, args []byte, err error) {
	if len(payload) < methodIDBytes {
		return 0, nil, errShortMethodFrame
	}
	return MethodID(binary.BigEndian.Uint32(payload)), payload[methodIDBytes:], nil
}

var errShortMethodFrame = Errorf(FrameError, "method frame is too short to name a method")

// ParseMethod decodes a method's arguments into a copy.
func ParseMethod(id MethodID, args []byte) (Method, error) {
	entry, known := methods[id]
	if !known {
		return nil, Errorf(CommandInvalid, "unknown %s", id)
	}
	if entry.blank == nil {
		return nil, Errorf(NotImplemented, "%s is not supported", id)
	}
	method, c := entry.blank(), codec{buf: args}
	method.fields(&c)
	if c.err == nil && len(c.buf) > 0 {
		c.err = errWrongLength
	}
	if c.err != nil {
		return nil, malformed(id, c.err)
	}
	return method, nil
}

// AppendMethod appends the frame for method.
func AppendMethod(dst []byte, channel uint16, method Method) []byte {
	start := len(dst)
	c := codec{encoding: true, buf: appendMethodPrefix(dst, channel, method.id(), 0)}
	method.fields(&c)
	binary.BigEndian.PutUint32(c.buf[start+3:], uint32(len(c.buf)-start-framePrefixBytes))
	return AppendFrameEnd(c.buf)
}

func appendMethodPrefix(dst []byte, channel uint16, id MethodID, argBytes int) []byte {
	dst = AppendFramePrefix(dst, FrameMethod, channel, methodIDBytes+argBytes)
	return binary.BigEndian.AppendUint32(dst, uint32(id))
}

func malformed(id MethodID, cause error) error {
	return Errorf(FrameError, "cannot decode %s: %v", id, cause)
}
