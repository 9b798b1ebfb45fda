package wire

import (
	"encoding/binary"
	"errors"
	"math"
	"strings"
)

var errTruncatedMethod = errors.New("the frame ends before the last argument")

// codec encodes or decodes a method's arguments, so that each method lists its
// fields once. Decoding remembers the first failure, to be checked at the end.
type codec struct {
	encoding bool
	buf      []byte // the output so far, or the input that is left
	err      error
}

// take returns the next n bytes of input, or nil if they are missing.
func (c *codec) take(n uint64) []byte {
	if c.err == nil && n > uint64(len(c.buf)) {
		c.err = errTruncatedMethod
	}
	if c.err != nil {
		return nil
	}
	taken := c.buf[:n]
	c.buf = c.buf[n:]
	return taken
}

func (c *codec) octet(v *uint8) {
	if c.encoding {
		c.buf = append(c.buf, *v)
	} else if b := c.take(1); b != nil {
		*v = b[0]
	}
}

func (c *codec) short(v *uint16) {
	if c.encoding {
		c.buf = binary.BigEndian.AppendUint16(c.buf, *v)
	} else if b := c.take(2); b != nil {
		*v = binary.BigEndian.Uint16(b)
	}
}

func (c *codec) long(v *uint32) {
	if c.encoding {
		c.buf = binary.BigEndian.AppendUint32(c.buf, *v)
	} else if b := c.take(4); b != nil {
		*v = binary.BigEndian.Uint32(b)
	}
}

func (c *codec) longLong(v *uint64) {
	if c.encoding {
		c.buf = binary.BigEndian.AppendUint64(c.buf, *v)
	} else if b := c.take(8); b != nil {
		*v = binary.BigEndian.Uint64(b)
	}
}

// bits packs up to eight flags into one octet, lowest bit first.
func (c *codec) bits(flags ...*bool) {
	var packed uint8
	for i, flag := range flags {
		packed |= bit(*flag) << i
	}
	c.octet(&packed)
	for i, flag := range flags {
		*flag = packed>>i&1 == 1
	}
}

// shortString cuts a text that is too long, as a reply text may be.
func (c *codec) shortString(v *string) {
	if c.encoding {
		text := *v
		if len(text) > math.MaxUint8 {
			text = strings.ToValidUTF8(text[:math.MaxUint8], "")
		}
		c.buf = appendShortString(c.buf, text)
		return
	}
	var size uint8
	c.octet(&size)
	*v = string(c.take(uint64(size)))
}

func (c *codec) takeLong() []byte {
	var size uint32
	c.long(&size)
	return c.take(uint64(size))
}

func (c *codec) longString(v *string) {
	if c.encoding {
		c.buf = appendLongString(c.buf, *v)
	} else {
		*v = string(c.takeLong())
	}
}

func (c *codec) table(v *Table) {
	if c.encoding {
		c.buf = appendLongString(c.buf, v.Encode())
	} else if raw := RawTable(c.takeLong()); len(raw) > 0 {
		if c.err = raw.Validate(); c.err == nil {
			*v = raw.Decode()
		}
	}
}

// ticket skips the access ticket that AMQP 0-9-1 keeps as a reserved field.
func (c *codec) ticket() {
	var reserved uint16
	c.short(&reserved)
}
