package wire

import "encoding/binary"

// The methods sent once per message bypass Method, so that they cost no
// allocation. Their Parse takes the arguments that SplitMethod returns, and
// leaves views of them.

// BasicPublish is basic.publish.
type BasicPublish struct {
	Exchange, RoutingKey []byte
	Mandatory, Immediate bool
}

// Parse decodes the method's arguments.
func (m *BasicPublish) Parse(args []byte) error {
	if len(args) > 2 {
		exchange, rest, _ := cutShortString(args[2:])
		key, rest, _ := cutShortString(rest)
		if len(rest) == 1 {
			m.Exchange, m.RoutingKey = exchange, key
			m.Mandatory, m.Immediate = rest[0]&1 != 0, rest[0]&2 != 0
			return nil
		}
	}
	return malformed(BasicPublishID, errWrongLength)
}

// Append appends the method's frame.
func (m *BasicPublish) Append(dst []byte, channel uint16) []byte {
	dst = appendMethodPrefix(dst, channel, BasicPublishID, 5+len(m.Exchange)+len(m.RoutingKey))
	dst = appendShortString(append(dst, 0, 0), m.Exchange)
	dst = appendShortString(dst, m.RoutingKey)
	return append(dst, bit(m.Mandatory)|bit(m.Immediate)<<1, frameEnd)
}

// BasicDeliver is basic.deliver.
type BasicDeliver struct {
	ConsumerTag          []byte
	DeliveryTag          uint64
	Redelivered          bool
	Exchange, RoutingKey []byte
}

// Parse decodes the method's arguments.
func (m *BasicDeliver) Parse(args []byte) error {
	if tag, rest, _ := cutShortString(args); len(rest) > 9 {
		m.ConsumerTag, m.DeliveryTag, m.Redelivered = tag, binary.BigEndian.Uint64(rest), rest[8]&1 != 0
		var ok bool
		m.Exchange, rest, _ = cutShortString(rest[9:])
		if m.RoutingKey, rest, ok = cutShortString(rest); ok && len(rest) == 0 {
			return nil
		}
	}
	return malformed(BasicDeliverID, errWrongLength)
}

// Append appends the method's frame.
func (m *BasicDeliver) Append(dst []byte, channel uint16) []byte {
	dst = appendMethodPrefix(dst, channel, BasicDeliverID, 12+len(m.ConsumerTag)+len(m.Exchange)+len(m.RoutingKey))
	dst = binary.BigEndian.AppendUint64(appendShortString(dst, m.ConsumerTag), m.DeliveryTag)
	dst = appendShortString(append(dst, bit(m.Redelivered)), m.Exchange)
	return AppendFrameEnd(appendShortString(dst, m.RoutingKey))
}

// Settlement is basic.ack, basic.nack or basic.reject, which share one layout.
type Settlement struct {
	Method            MethodID
	DeliveryTag       uint64
	Multiple, Requeue bool
}

const settlementBytes = 9

// Parse decodes the arguments of method.
func (m *Settlement) Parse(method MethodID, args []byte) error {
	if len(args) != settlementBytes {
		return malformed(method, errWrongLength)
	}
	flags := args[8]
	if method == BasicRejectID {
		flags <<= 1 // basic.reject has no multiple bit
	}
	m.Method, m.DeliveryTag = method, binary.BigEndian.Uint64(args)
	m.Multiple, m.Requeue = flags&1 != 0, flags&2 != 0 && method != BasicAckID
	return nil
}

// Append appends the method's frame.
func (m *Settlement) Append(dst []byte, channel uint16) []byte {
	flags := bit(m.Multiple) | bit(m.Requeue)<<1
	if m.Method == BasicRejectID {
		flags >>= 1
	}
	dst = appendMethodPrefix(dst, channel, m.Method, settlementBytes)
	return append(binary.BigEndian.AppendUint64(dst, m.DeliveryTag), flags, frameEnd)
}
