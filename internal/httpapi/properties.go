package httpapi

import (
	"encoding/binary"
	"encoding/json/jsontext"
	"math"

	"github.com/sluicemq/sluice/internal/wire"
)

// properties are a message's, in JSON. A nil one is absent.
type properties struct {
	ContentType     *string    `json:"content_type,omitzero"`
	ContentEncoding *string    `json:"content_encoding,omitzero"`
	Headers         wire.Table `json:"headers,omitzero"`
	DeliveryMode    *integer   `json:"delivery_mode,omitzero"`
	Priority        *integer   `json:"priority,omitzero"`
	CorrelationID   *string    `json:"correlation_id,omitzero"`
	ReplyTo         *string    `json:"reply_to,omitzero"`
	Expiration      *string    `json:"expiration,omitzero"`
	MessageID       *string    `json:"message_id,omitzero"`
	Timestamp       *integer   `json:"timestamp,omitzero"`
	Type            *string    `json:"type,omitzero"`
	UserID          *string    `json:"user_id,omitzero"`
	AppID           *string    `json:"app_id,omitzero"`
	ClusterID       *string    `json:"cluster_id,omitzero"`
}

// slot is where one property is kept. With neither field it is the headers.
type slot struct {
	flag   wire.Property
	text   **string
	number **integer
}

// slots is in the order of the wire.
func (p *properties) slots() [14]slot {
	return [...]slot{
		{wire.ContentType, &p.ContentType, nil}, {wire.ContentEncoding, &p.ContentEncoding, nil}, {wire.Headers, nil, nil},
		{wire.DeliveryMode, nil, &p.DeliveryMode}, {wire.Priority, nil, &p.Priority},
		{wire.CorrelationID, &p.CorrelationID, nil}, {wire.ReplyTo, &p.ReplyTo, nil}, {wire.Expiration, &p.Expiration, nil},
		{wire.MessageID, &p.MessageID, nil}, {wire.TimestampProperty, nil, &p.Timestamp}, {wire.TypeProperty, &p.Type, nil},
		{wire.UserID, &p.UserID, nil}, {wire.AppID, &p.AppID, nil}, {wire.ClusterID, &p.ClusterID, nil},
	}
}

func describeProperties(encoded wire.Properties) *properties {
	p := new(properties)
	for _, s := range p.slots() {
		switch value := encoded.Get(s.flag); {
		case !encoded.Has(s.flag):
		case s.text != nil:
			*s.text = new(wire.Text(string(value)))
		case s.flag == wire.TimestampProperty:
			*s.number = new(integer(binary.BigEndian.Uint64(value)))
		case s.number != nil:
			*s.number = new(integer(value[0]))
		default:
			p.Headers = encoded.Headers().Decode()
		}
	}
	return p
}

// maxPropertiesBytes leaves room in a frame for its own fields and the content header's.
const maxPropertiesBytes = maxTableBytes - 20

var errLongProperties = badRequest("the properties do not fit in a frame of 128 KiB")

// parseProperties is given text, whose size is checked before it grows into tables.
func parseProperties(text jsontext.Value) (wire.Properties, error) {
	var p properties
	if len(text) > 2*maxTableBytes {
		return nil, errLongProperties
	}
	if string(text) != "[]" { // as RabbitMQ writes none
		if err := unmarshal(text, &p); err != nil {
			return nil, badRequest("properties: %v", err)
		}
	}
	return p.encode()
}

func (p *properties) encode() (wire.Properties, error) {
	var flags wire.Property
	encoded := make([]byte, 2)
	for _, s := range p.slots() {
		switch {
		case s.text != nil && *s.text != nil:
			text := **s.text
			if err := checkName("value of a property", text); err != nil {
				return nil, err
			}
			encoded = append(append(encoded, byte(len(text))), text...)
		case s.flag == wire.TimestampProperty && p.Timestamp != nil:
			encoded = binary.BigEndian.AppendUint64(encoded, uint64(*p.Timestamp))
		case s.number != nil && *s.number != nil:
			if n := **s.number; n < 0 || n > math.MaxUint8 {
				return nil, badRequest("delivery_mode and priority must be from 0 to 255")
			}
			encoded = append(encoded, byte(**s.number))
		case s.flag == wire.Headers && p.Headers != nil:
			table := p.Headers.Encode()
			encoded = append(binary.BigEndian.AppendUint32(encoded, uint32(len(table))), table...)
		default:
			continue
		}
		flags |= s.flag
	}
	if binary.BigEndian.PutUint16(encoded, uint16(flags)); len(encoded) > maxPropertiesBytes {
		return nil, errLongProperties
	}
	if err := wire.Properties(encoded).Validate(); err != nil {
		return nil, badRequest("properties: %v", err)
	}
	return encoded, nil
}
