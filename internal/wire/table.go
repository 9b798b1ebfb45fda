package wire

import (
	"encoding/binary"
	"fmt"
	"maps"
	"math"
	"slices"
)

// Table is a decoded field table. Its values are nil, bool, int64, float64,
// string, Decimal, Timestamp, []any or Table. Decoding drops the width of a
// number and the difference between a string and a byte array, so tables that
// mean the same thing are equal, and encode to the same bytes.
type Table map[string]any

// Decimal is Value / 10^Scale.
type Decimal struct {
	Scale uint8
	Value int32
}

// Timestamp is seconds since the Unix epoch.
type Timestamp int64

// Decode copies the table. Of two entries with one name the first counts.
func (t RawTable) Decode() Table {
	table := Table{}
	for name, field := range t.All() {
		if _, seen := table[string(name)]; !seen {
			table[string(name)] = field.Decode()
		}
	}
	return table
}

// Decode returns the value as a Table would hold it.
func (f Field) Decode() any {
	if n, ok := f.Int(); ok {
		return n
	}
	if x, ok := f.Float(); ok {
		return x
	}
	if text, ok := f.Text(); ok {
		return string(text)
	}
	switch f.Type {
	case 't':
		return f.Data[0] != 0
	case 'D':
		return Decimal{Scale: f.Data[0], Value: int32(binary.BigEndian.Uint32(f.Data[1:]))}
	case 'T':
		return Timestamp(binary.BigEndian.Uint64(f.Data))
	case 'F':
		return RawTable(f.Data).Decode()
	case 'A':
		items := []any{}
		for item := range f.Items() {
			items = append(items, item.Decode())
		}
		return items
	}
	return nil
}

// Encode returns the entries sorted by name. It panics on a value of a type
// that Table does not list.
func (t Table) Encode() RawTable { return t.appendEntries(nil) }

func (t Table) appendEntries(dst []byte) []byte {
	for _, name := range slices.Sorted(maps.Keys(t)) {
		dst = appendValue(appendShortString(dst, name), t[name])
	}
	return dst
}

func appendValue(dst []byte, value any) []byte {
	switch v := value.(type) {
	case nil:
		return append(dst, 'V')
	case bool:
		return append(dst, 't', bit(v))
	case int64:
		return binary.BigEndian.AppendUint64(append(dst, 'l'), uint64(v))
	case float64:
		return binary.BigEndian.AppendUint64(append(dst, 'd'), math.Float64bits(v))
	case string:
		return appendLongString(append(dst, 'S'), v)
	case Decimal:
		return binary.BigEndian.AppendUint32(append(dst, 'D', v.Scale), uint32(v.Value))
	case Timestamp:
		return binary.BigEndian.AppendUint64(append(dst, 'T'), uint64(v))
	case Table:
		return appendLongString(append(dst, 'F'), v.Encode())
	case []any:
		var items []byte
		for _, item := range v {
			items = appendValue(items, item)
		}
		return appendLongString(append(dst, 'A'), items)
	}
	panic(fmt.Sprintf("wire: a field table cannot hold a %T", value))
}

// appendShortString expects at most 255 bytes.
func appendShortString[T ~string | ~[]byte](dst []byte, text T) []byte {
	return append(append(dst, byte(len(text))), text...)
}

func appendLongString[T ~string | ~[]byte](dst []byte, text T) []byte {
	return append(binary.BigEndian.AppendUint32(dst, uint32(len(text))), text...)
}

func bit(set bool) byte {
	if set {
		return 1
	}
	return 0
}
