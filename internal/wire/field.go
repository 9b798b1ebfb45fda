package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"iter"
	"math"
	"strconv"
)

// MaxTableDepth is how deeply tables and arrays may nest.
const MaxTableDepth = 128

var errTruncatedField = errors.New("a field runs past the end of its table")

// RawTable is the encoded entries of a field table, without the length prefix.
// Reading one allocates nothing.
type RawTable []byte

// Field is one encoded value. Data is a view of the table it came from, and
// excludes the length prefix of strings, arrays and tables.
type Field struct {
	Type byte
	Data []byte
}

// cutField splits the type octet and value at the front of buf from the rest.
// The type octets are RabbitMQ's, which every client follows where they differ
// from the specification's.
func cutField(buf []byte) (field Field, rest []byte, err error) {
	if len(buf) == 0 {
		return Field{}, nil, errTruncatedField
	}
	kind, buf := buf[0], buf[1:]
	var size uint64
	switch kind {
	case 'V':
	case 't', 'b', 'B':
		size = 1
	case 's', 'u':
		size = 2
	case 'I', 'i', 'f':
		size = 4
	case 'D':
		size = 5
	case 'l', 'L', 'd', 'T':
		size = 8
	case 'S', 'x', 'A', 'F':
		if len(buf) < 4 {
			return Field{}, nil, errTruncatedField
		}
		size, buf = uint64(binary.BigEndian.Uint32(buf)), buf[4:]
	default:
		return Field{}, nil, fmt.Errorf("unknown field type %q", kind)
	}
	if size > uint64(len(buf)) {
		return Field{}, nil, errTruncatedField
	}
	return Field{Type: kind, Data: buf[:size:size]}, buf[size:], nil
}

func (t RawTable) cut() (name []byte, field Field, rest RawTable, err error) {
	name, after, ok := cutShortString(t)
	if !ok {
		return nil, Field{}, nil, errTruncatedField
	}
	field, rest, err = cutField(after)
	return name, field, rest, err
}

func cutShortString(buf []byte) (text, rest []byte, ok bool) {
	if len(buf) == 0 || int(buf[0]) >= len(buf) {
		return nil, nil, false
	}
	end := 1 + int(buf[0])
	return buf[1:end:end], buf[end:], true
}

// Validate checks the table and everything nested in it. The other methods of
// RawTable and Field expect a table that passed.
func (t RawTable) Validate() error { return Field{Type: 'F', Data: t}.validate(1) }

func (f Field) validate(depth int) error {
	if f.Type != 'F' && f.Type != 'A' {
		return nil
	}
	if err := checkDepth(depth); err != nil {
		return err
	}
	for rest := f.Data; len(rest) > 0; {
		var item Field
		var err error
		if f.Type == 'F' {
			_, item, rest, err = RawTable(rest).cut()
		} else {
			item, rest, err = cutField(rest)
		}
		if err == nil {
			err = item.validate(depth + 1)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// All yields each name and value, in the order sent.
func (t RawTable) All() iter.Seq2[[]byte, Field] {
	return func(yield func([]byte, Field) bool) {
		for t := t; len(t) > 0; {
			name, field, rest, err := t.cut()
			if err != nil || !yield(name, field) {
				return
			}
			t = rest
		}
	}
}

// Get returns the first value with that name.
func (t RawTable) Get(name string) (Field, bool) {
	for candidate, field := range t.All() {
		if string(candidate) == name {
			return field, true
		}
	}
	return Field{}, false
}

// AppendInt adds a 64-bit integer.
func (t RawTable) AppendInt(name string, value int64) RawTable {
	return binary.BigEndian.AppendUint64(append(appendShortString(t, name), 'l'), uint64(value))
}

// AppendText adds a string.
func (t RawTable) AppendText(name string, text []byte) RawTable {
	return t.AppendField(name, Field{Type: 'S', Data: text})
}

// AppendField adds any value.
func (t RawTable) AppendField(name string, f Field) RawTable {
	return f.Append(appendShortString(t, name))
}

// Append appends the value as an array holds it.
func (f Field) Append(dst []byte) []byte {
	if dst = append(dst, f.Type); f.Type == 'S' || f.Type == 'x' || f.Type == 'A' || f.Type == 'F' {
		return appendLongString(dst, f.Data)
	}
	return append(dst, f.Data...)
}

// Items yields the values of an array, and nothing for any other field.
func (f Field) Items() iter.Seq[Field] {
	return func(yield func(Field) bool) {
		for items := f.Data; f.Type == 'A' && len(items) > 0; {
			item, rest, err := cutField(items)
			if err != nil || !yield(item) {
				return
			}
			items = rest
		}
	}
}

// Int returns the value of an integer of any width.
func (f Field) Int() (int64, bool) {
	switch f.Type {
	case 'b':
		return int64(int8(f.Data[0])), true
	case 'B':
		return int64(f.Data[0]), true
	case 's':
		return int64(int16(binary.BigEndian.Uint16(f.Data))), true
	case 'u':
		return int64(binary.BigEndian.Uint16(f.Data)), true
	case 'I':
		return int64(int32(binary.BigEndian.Uint32(f.Data))), true
	case 'i':
		return int64(binary.BigEndian.Uint32(f.Data)), true
	case 'l', 'L':
		return int64(binary.BigEndian.Uint64(f.Data)), true
	}
	return 0, false
}

// Float returns the value of a floating-point number of either width.
func (f Field) Float() (float64, bool) {
	switch f.Type {
	case 'f':
		return float64(math.Float32frombits(binary.BigEndian.Uint32(f.Data))), true
	case 'd':
		return math.Float64frombits(binary.BigEndian.Uint64(f.Data)), true
	}
	return 0, false
}

// Text returns the bytes of a string or a byte array.
func (f Field) Text() ([]byte, bool) {
	if f.Type == 'S' || f.Type == 'x' {
		return f.Data, true
	}
	return nil, false
}

// Text returns the named value as text, unless it is missing or void.
func (t RawTable) Text(name string) ([]byte, bool) {
	field, found := t.Get(name)
	return field.AsText(), found && field.Type != 'V'
}

// AsText returns a string as it is, and a number or a boolean written out. A
// header that identifies something is compared in this form, so that it does not
// matter which type a publisher's client chose. Any other field gives its bytes.
func (f Field) AsText() []byte {
	if f.Type == 'S' {
		return f.Data
	}
	if n, ok := f.Int(); ok {
		return strconv.AppendInt(nil, n, 10)
	}
	if x, ok := f.Float(); ok {
		return strconv.AppendFloat(nil, x, 'f', -1, 8*len(f.Data))
	}
	if f.Type == 't' {
		return strconv.AppendBool(nil, f.Data[0] != 0)
	}
	return f.Data
}
