package wire

import (
	"encoding/binary"
	"errors"
	"fmt"
	"math/bits"
	"slices"
	"strconv"
)

// Properties is a message's property flags and list, as the publisher encoded
// them. All methods but Validate expect properties that passed Validate.
type Properties []byte

// Property is the flag bit of one property. The list holds those that are
// present, highest bit first.
type Property uint16

// The properties of class basic.
const (
	ContentType Property = 1 << (15 - iota)
	ContentEncoding
	Headers
	DeliveryMode
	Priority
	CorrelationID
	ReplyTo
	Expiration
	MessageID
	TimestampProperty
	TypeProperty
	UserID
	AppID
	ClusterID
)

const (
	propertyFlagBytes = 2
	knownProperties   = ^(ClusterID - 1)
	persistentMode    = 2
)

var errTruncatedProperties = errors.New("the property list is shorter than its flags say")

func (p Properties) flags() Property { return Property(binary.BigEndian.Uint16(p)) }

// Has reports whether any of the given properties is present.
func (p Properties) Has(properties Property) bool { return p.flags()&properties != 0 }

// cutProperty splits the value of property at the front of list from the rest.
func cutProperty(list []byte, property Property) (value, rest []byte, ok bool) {
	var size uint64
	switch property {
	case DeliveryMode, Priority:
		size = 1
	case TimestampProperty:
		size = 8
	case Headers:
		if len(list) < 4 {
			return nil, nil, false
		}
		size, list = uint64(binary.BigEndian.Uint32(list)), list[4:]
	default:
		return cutShortString(list)
	}
	if size > uint64(len(list)) {
		return nil, nil, false
	}
	return list[:size:size], list[size:], true
}

// from returns the list from where property is, or would be.
func (p Properties) from(property Property) (list []byte, ok bool) {
	list = p[propertyFlagBytes:]
	for earlier := p.flags() &^ (property | (property - 1)); earlier != 0; {
		next := Property(1) << (bits.Len16(uint16(earlier)) - 1)
		if _, list, ok = cutProperty(list, next); !ok {
			return nil, false
		}
		earlier &^= next
	}
	return list, true
}

// Validate checks that any client can decode the properties, headers included.
func (p Properties) Validate() error {
	if len(p) < propertyFlagBytes {
		return errTruncatedProperties
	}
	if unknown := p.flags() &^ knownProperties; unknown != 0 {
		return fmt.Errorf("unknown property flags 0x%04X", uint16(unknown))
	}
	rest, ok := p.from(ClusterID >> 1)
	if !ok {
		return errTruncatedProperties
	}
	if len(rest) > 0 {
		return fmt.Errorf("%d bytes follow the last property", len(rest))
	}
	if !p.Has(Headers) {
		return nil
	}
	return p.Headers().Validate()
}

// Get returns a property's bytes without any length prefix, or nil if absent.
func (p Properties) Get(property Property) []byte {
	if !p.Has(property) {
		return nil
	}
	list, _ := p.from(property)
	value, _, _ := cutProperty(list, property)
	return value
}

// Headers returns the headers table, which is empty if absent.
func (p Properties) Headers() RawTable { return p.Get(Headers) }

// Persistent reports whether the delivery mode is 2.
func (p Properties) Persistent() bool {
	mode := p.Get(DeliveryMode)
	return len(mode) == 1 && mode[0] == persistentMode
}

// MaxExpiryMillis is RabbitMQ's bound on every time to live: ten years.
const MaxExpiryMillis = 315_360_000_000

// ExpirationMillis reports false if the property is absent or is no valid time.
func (p Properties) ExpirationMillis() (uint64, bool) {
	if !p.Has(Expiration) {
		return 0, false
	}
	millis, err := strconv.ParseInt(string(p.Get(Expiration)), 10, 64)
	return uint64(millis), err == nil && millis >= 0 && millis <= MaxExpiryMillis
}

// Replace returns a copy in which a text property that is present has another
// value or, if that is nil, is absent.
func (p Properties) Replace(property Property, value []byte) Properties {
	list, _ := p.from(property)
	_, after, _ := cutProperty(list, property)
	changed := append(make([]byte, 0, len(p)+len(value)), p[:len(p)-len(list)]...)
	if value == nil {
		binary.BigEndian.PutUint16(changed, uint16(p.flags()&^property))
	} else {
		changed = appendShortString(changed, value)
	}
	return append(changed, after...)
}

// AppendWithHeaders appends a copy of the properties without the unwanted
// headers, and with the extra ones.
func (p Properties) AppendWithHeaders(dst []byte, unwanted []string, extra RawTable) Properties {
	after, _ := p.from(Headers)
	dst = binary.BigEndian.AppendUint16(dst, uint16(p.flags()|Headers))
	dst = append(dst, p[propertyFlagBytes:len(p)-len(after)]...)
	dst = append(dst, 0, 0, 0, 0)
	tableStart := len(dst)
	if p.Has(Headers) {
		var headers RawTable
		headers, after, _ = cutProperty(after, Headers)
		dst = headers.AppendExcept(dst, unwanted)
	}
	dst = append(dst, extra...)
	binary.BigEndian.PutUint32(dst[tableStart-4:], uint32(len(dst)-tableStart))
	return append(dst, after...)
}

// AppendExcept appends the entries of t that are not among the unwanted.
func (t RawTable) AppendExcept(dst []byte, unwanted []string) RawTable {
	for len(t) > 0 {
		name, _, rest, _ := t.cut()
		if !slices.ContainsFunc(unwanted, func(other string) bool { return string(name) == other }) {
			dst = append(dst, t[:len(t)-len(rest)]...)
		}
		t = rest
	}
	return dst
}
