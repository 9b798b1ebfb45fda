package exchange

import (
	"bytes"
	"encoding/binary"
	"math"

	"github.com/cespare/xxhash/v2"

	"github.com/sluicemq/sluice/internal/wire"
)

// The field types that wire.Field has no accessor for.
const (
	voidField      = 'V'
	booleanField   = 't'
	timestampField = 'T'
	arrayField     = 'A'
	tableField     = 'F'
)

// hashValue hashes a field, ignoring the width of a number and the difference
// between a string and a byte array. Consistent hashing places messages by it,
// so it must never change.
func hashValue(field wire.Field) uint64 {
	var number uint64
	if n, ok := field.Int(); ok {
		number = uint64(n)
	} else if x, ok := field.Float(); ok {
		number = math.Float64bits(x)
	} else {
		return xxhash.Sum64(field.Data)
	}
	var encoded [8]byte
	binary.BigEndian.PutUint64(encoded[:], number)
	return xxhash.Sum64(encoded[:])
}

// valueDigest is equal for fields that sameValue accepts, and seldom for others.
type valueDigest uint64

// anyValue is the digest of void, and of the types with several encodings of
// one value. Rules filed under it are tried whenever the header is present.
const anyValue valueDigest = 0

func digestOf(field wire.Field) valueDigest {
	switch field.Type {
	case voidField, arrayField, tableField:
		return anyValue
	case booleanField:
		return valueDigest(1 + min(field.Data[0], 1))
	}
	return valueDigest(hashValue(field))
}

// sameValue reports whether a message's field has the value in want, which
// comes from wire.Table.Encode. 1, 1.0 and "1" all differ.
func sameValue(want, got wire.Field) bool {
	if text, ok := want.Text(); ok {
		other, isText := got.Text()
		return isText && bytes.Equal(text, other)
	}
	if n, ok := want.Int(); ok {
		other, isInt := got.Int()
		return isInt && n == other
	}
	if x, ok := want.Float(); ok {
		other, isFloat := got.Float()
		return isFloat && math.Float64bits(x) == math.Float64bits(other)
	}
	if n, ok := got.Int(); ok && want.Type == timestampField {
		// RabbitMQ reads a timestamp in a binding as an integer.
		return uint64(n) == binary.BigEndian.Uint64(want.Data)
	}
	if want.Type != got.Type {
		return false
	}
	switch want.Type {
	case booleanField:
		return (want.Data[0] != 0) == (got.Data[0] != 0)
	case arrayField:
		return sameArray(want, got)
	case tableField:
		return sameTable(want.Data, got.Data)
	}
	return bytes.Equal(want.Data, got.Data)
}

func sameArray(want, got wire.Field) bool {
	items := borrowHeaderList()
	defer items.release()
	for item := range want.Items() {
		items.add(nil, item)
	}
	compared := 0
	for item := range got.Items() {
		if compared == len(items.entries) || !sameValue(items.entries[compared].value, item) {
			return false
		}
		compared++
	}
	return compared == len(items.entries)
}

func sameTable(want, got wire.RawTable) bool {
	headers := borrowHeaderList()
	defer headers.release()
	for name, value := range got.All() {
		headers.add(name, value)
	}
	headers.sort()
	compared := 0
	for name, wanted := range want.All() {
		if value, present := headers.get(name); !present || !sameValue(wanted, value) {
			return false
		}
		compared++
	}
	return compared == len(headers.entries)
}
