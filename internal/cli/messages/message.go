// Package messages moves messages between a broker and a terminal, a pipe or a file.
package messages

import (
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"time"
	"unicode/utf8"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/wire"
)

// The values of Message.Encoding.
const (
	asText   = "string"
	asBase64 = "base64"
)

// Message is a message as the API gives it, and as --json prints it.
type Message struct {
	Offset      *uint64        `json:"offset,omitzero"`
	ArrivedAt   string         `json:"arrived_at,omitzero"`
	Exchange    string         `json:"exchange"`
	RoutingKey  string         `json:"routing_key"`
	Redelivered bool           `json:"redelivered"`
	Properties  jsontext.Value `json:"properties"` // decoded only for those who look
	Size        int            `json:"payload_bytes"`
	Encoding    string         `json:"payload_encoding"`
	Payload     string         `json:"payload"`
}

func (m *Message) body() (string, error) {
	if m.Encoding != asBase64 {
		return m.Payload, nil
	}
	body, err := base64.StdEncoding.DecodeString(m.Payload)
	return string(body), err
}

// Properties are a message's, under the API's names.
type Properties struct {
	ContentType     string     `json:"content_type,omitzero"`
	ContentEncoding string     `json:"content_encoding,omitzero"`
	DeliveryMode    uint8      `json:"delivery_mode,omitzero"`
	Priority        uint8      `json:"priority,omitzero"`
	CorrelationID   string     `json:"correlation_id,omitzero"`
	ReplyTo         string     `json:"reply_to,omitzero"`
	Expiration      string     `json:"expiration,omitzero"`
	MessageID       string     `json:"message_id,omitzero"`
	Timestamp       int64      `json:"timestamp,omitzero"`
	Type            string     `json:"type,omitzero"`
	UserID          string     `json:"user_id,omitzero"`
	AppID           string     `json:"app_id,omitzero"`
	Headers         wire.Table `json:"headers,omitzero"`
}

func (p *Properties) publishing() amqp.Publishing {
	publishing := amqp.Publishing{
		ContentType: p.ContentType, ContentEncoding: p.ContentEncoding, DeliveryMode: p.DeliveryMode, Priority: p.Priority,
		CorrelationId: p.CorrelationID, ReplyTo: p.ReplyTo, Expiration: p.Expiration, MessageId: p.MessageID,
		Type: p.Type, UserId: p.UserID, AppId: p.AppID, Headers: convertTable[amqp.Table](p.Headers, toLibrary),
	}
	if p.Timestamp != 0 {
		publishing.Timestamp = time.Unix(p.Timestamp, 0)
	}
	return publishing
}

func fromDelivery(d *amqp.Delivery) (m Message, err error) {
	properties := Properties{
		ContentType: d.ContentType, ContentEncoding: d.ContentEncoding, DeliveryMode: d.DeliveryMode, Priority: d.Priority,
		CorrelationID: d.CorrelationId, ReplyTo: d.ReplyTo, Expiration: d.Expiration, MessageID: d.MessageId,
		Type: d.Type, UserID: d.UserId, AppID: d.AppId, Headers: convertTable[wire.Table](d.Headers, fromLibrary),
	}
	if !d.Timestamp.IsZero() {
		properties.Timestamp = d.Timestamp.Unix()
	}
	m = Message{Exchange: d.Exchange, RoutingKey: d.RoutingKey, Redelivered: d.Redelivered, Size: len(d.Body)}
	if utf8.Valid(d.Body) {
		m.Encoding, m.Payload = asText, string(d.Body)
	} else {
		m.Encoding, m.Payload = asBase64, base64.StdEncoding.EncodeToString(d.Body)
	}
	if offset, ok := d.Headers["x-stream-offset"].(int64); ok {
		m.Offset = new(uint64(offset))
	}
	m.Properties, err = json.Marshal(properties, jsontext.AllowInvalidUTF8(true))
	return m, err
}

func convertTable[To, From ~map[string]any](table From, convert func(any) any) To {
	if len(table) == 0 {
		return nil
	}
	converted := make(To, len(table))
	for name, value := range table {
		converted[name] = convert(value)
	}
	return converted
}

func convertArray(array []any, convert func(any) any) []any {
	converted := make([]any, len(array))
	for i, value := range array {
		converted[i] = convert(value)
	}
	return converted
}

// toLibrary takes a field that came from JSON.
func toLibrary(field any) any {
	switch value := field.(type) {
	case wire.Table:
		return convertTable[amqp.Table](value, toLibrary)
	case []any:
		return convertArray(value, toLibrary)
	}
	return field
}

func fromLibrary(field any) any {
	switch value := field.(type) {
	case amqp.Table:
		return convertTable[wire.Table](value, fromLibrary)
	case []any:
		return convertArray(value, fromLibrary)
	case []byte:
		return string(value)
	case float32:
		return float64(value)
	case time.Time:
		return value.Unix()
	case amqp.Decimal:
		return wire.Decimal{Scale: value.Scale, Value: value.Value}
	}
	return field
}
