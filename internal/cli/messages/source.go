package messages

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"io"
	"maps"
	"math"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/config"
)

const (
	// maxBodyBytes is the most that any broker's max-message-size allows.
	maxBodyBytes = 128 * config.MiB
	// A line of JSON has its body in base64 or with escapes, and properties.
	maxJSONLineBytes = 2 * maxBodyBytes
	inputBufferBytes = 256 << 10
)

// Template is what the messages of one run share.
type Template struct {
	// Where JSON lines are published, these are nil to go by each line.
	Exchange, RoutingKey *string
	Properties           Properties
	// OneQueue drops the headers of a JSON line that would send it to other queues too.
	OneQueue bool
}

// outgoing is a message to publish. It is valid until the next is made.
type outgoing struct {
	exchange, routingKey string
	amqp.Publishing
}

// Source gives its messages to send, until that returns false.
type Source func(send func(*outgoing) bool) error

func (t *Template) outgoing(exchange, routingKey string, properties *Properties) *outgoing {
	return &outgoing{*cmp.Or(t.Exchange, &exchange), *cmp.Or(t.RoutingKey, &routingKey), properties.publishing()}
}

// Bodies returns a message for each body.
func (t *Template) Bodies(bodies []string) Source {
	return func(send func(*outgoing) bool) error {
		m := t.outgoing("", "", &t.Properties)
		for _, body := range bodies {
			if m.Body = []byte(body); !send(m) {
				break
			}
		}
		return nil
	}
}

// Whole returns all of input as one message.
func (t *Template) Whole(input io.Reader) Source {
	return func(send func(*outgoing) bool) (err error) {
		m := t.outgoing("", "", &t.Properties)
		switch m.Body, err = io.ReadAll(io.LimitReader(input, int64(maxBodyBytes)+1)); {
		case err != nil:
			return err
		case len(m.Body) == 0: // more likely a command that failed upstream than a wish
			return errors.New("standard input is empty: for a message without a body, give '' as an argument")
		case len(m.Body) > int(maxBodyBytes):
			return fmt.Errorf("standard input is larger than a message may be (%s): for a message per line, give --lines", maxBodyBytes)
		}
		send(m)
		return nil
	}
}

// Lines returns a message for each line of input, without its LF or CRLF.
func (t *Template) Lines(input io.Reader) Source {
	return func(send func(*outgoing) bool) error {
		m := t.outgoing("", "", &t.Properties)
		return scanLines(input, maxBodyBytes, func(line []byte) (bool, error) {
			m.Body = line
			return send(m), nil
		})
	}
}

// JSONLines returns the message that each line describes, in the format [JSON].
func (t *Template) JSONLines(input io.Reader) Source {
	return func(send func(*outgoing) bool) error {
		return scanLines(input, maxJSONLineBytes, func(line []byte) (bool, error) {
			if len(bytes.TrimSpace(line)) == 0 {
				return true, nil
			}
			m, err := t.parse(line)
			return err == nil && send(m), err
		})
	}
}

func scanLines(input io.Reader, longest config.ByteSize, visit func(line []byte) (more bool, err error)) error {
	scanner := bufio.NewScanner(input)
	scanner.Buffer(make([]byte, inputBufferBytes), int(longest)+len("\r\n"))
	number := 1
	for ; scanner.Scan(); number++ {
		line := scanner.Bytes()
		if number == 1 {
			line = bytes.TrimPrefix(line, []byte("\ufeff"))
		}
		if more, err := visit(line); err != nil {
			return fmt.Errorf("line %d: %w", number, err)
		} else if !more {
			return nil
		}
	}
	if errors.Is(scanner.Err(), bufio.ErrTooLong) {
		return fmt.Errorf("line %d is longer than %s", number, longest)
	}
	return scanner.Err()
}

func (t *Template) parse(line []byte) (*outgoing, error) {
	var given struct {
		Exchange   string     `json:"exchange"`
		RoutingKey string     `json:"routing_key"`
		Properties Properties `json:"properties"`
		Payload    *string    `json:"payload"`
		Encoding   string     `json:"payload_encoding"`
	}
	given.Properties = t.Properties
	given.Properties.Headers = nil
	err := json.Unmarshal(line, &given)
	switch {
	case err != nil:
		return nil, fmt.Errorf("not a message as --json prints it: %w", err)
	case given.Payload == nil:
		return nil, errors.New(`there is no "payload": to publish each line as it is, give --lines`)
	case given.Encoding != "" && given.Encoding != asText && given.Encoding != asBase64:
		return nil, errors.New(`"payload_encoding" must be "string" or "base64"`)
	}
	body, err := (&Message{Encoding: given.Encoding, Payload: *given.Payload}).body()
	if err != nil {
		return nil, fmt.Errorf(`"payload": %w`, err)
	}
	if t.OneQueue {
		delete(given.Properties.Headers, "CC")
		delete(given.Properties.Headers, "BCC")
	}
	if own := given.Properties.Headers; len(t.Properties.Headers) > 0 {
		given.Properties.Headers = maps.Clone(t.Properties.Headers)
		maps.Copy(given.Properties.Headers, own)
	}
	m := t.outgoing(given.Exchange, given.RoutingKey, &given.Properties)
	m.Body = []byte(body)
	return m, m.checkLengths()
}

// checkLengths refuses what the client library would cut short.
func (m *outgoing) checkLengths() error {
	for _, text := range []string{
		m.exchange, m.routingKey, m.ContentType, m.ContentEncoding, m.CorrelationId, m.ReplyTo, m.Expiration, m.MessageId, m.Type, m.UserId, m.AppId,
	} {
		if len(text) > math.MaxUint8 {
			return fmt.Errorf("%.20q... is longer than 255 bytes", text)
		}
	}
	return nil
}
