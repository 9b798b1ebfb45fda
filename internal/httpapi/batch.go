package httpapi

import (
	"bufio"
	"bytes"
	"cmp"
	"encoding/base64"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"math"
	"net/http"
	"slices"
	"time"
	"unicode/utf8"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
)

const (
	maxBatchMessages = 10_000
	maxBatchBytes    = 16 << 20
	keptMessageBytes = 200 // what a message costs besides its bytes
)

// selection is what get, browse and stream all take.
type selection struct {
	Count    natural `json:"count"`
	Encoding string  `json:"encoding"`
	Truncate natural `json:"truncate"`
}

var defaultSelection = selection{Count: 1, Encoding: "auto", Truncate: math.MaxInt64}

// batch holds copies of messages, so that no queue waits for a client's socket.
type batch struct {
	*request
	selection
	messages []keptMessage
	bytes    int64
	// starved says that the last message is large, and the budget had no room for it.
	starved bool
}

type keptMessage struct {
	message.Message // its Body is truncated
	bodyBytes       int
	redelivered     bool
	left            uint64
	offset          *uint64
	arrived         time.Time
}

func (r *request) newBatch(s selection) (*batch, error) {
	if s.Encoding != "auto" && s.Encoding != "base64" {
		return nil, badRequest("Unsupported encoding. Please use auto or base64.")
	}
	r.releaseMemory()
	return &batch{request: r, selection: s}, nil
}

// keep copies a message, and reports whether there is room for another.
func (b *batch) keep(seen *queue.Seen) (kept *keptMessage, more bool) {
	m := seen.Message
	if uint64(len(m.Body)) > uint64(b.Truncate) {
		m.Body = bytes.Clone(m.Body[:b.Truncate]) // a slice would hold on to all of it
	}
	b.messages = append(b.messages, keptMessage{Message: *m.Clone(), bodyBytes: len(seen.Body), redelivered: seen.Redelivered})
	size := int64(keptMessageBytes + len(m.Exchange) + len(m.RoutingKey) + len(m.Properties) + len(m.Body))
	b.bytes += size
	room := b.tryMemory(b.bytes)
	b.starved = !room && size > freeBytes
	return &b.messages[len(b.messages)-1], room && b.bytes < maxBatchBytes && len(b.messages) < int(b.Count) && b.in.Context().Err() == nil
}

type messageInfo struct {
	BodyBytes   int         `json:"payload_bytes"`
	Redelivered bool        `json:"redelivered"`
	Exchange    string      `json:"exchange"`
	RoutingKey  string      `json:"routing_key"`
	Left        uint64      `json:"message_count"`
	Offset      *uint64     `json:"offset,omitzero"`
	Arrived     time.Time   `json:"arrived_at,omitzero"`
	Properties  *properties `json:"properties"`
	Encoding    string      `json:"payload_encoding"`
}

// send calls settle when all but the closing bracket has gone to the socket. So what
// it does is done by the time the client can parse the answer, and not done if the
// answer could not be sent.
func (b *batch) send(settle func() error) error {
	b.out.beginJSON(http.StatusOK)
	to := bufio.NewWriterSize(b.out, pieceBytes)
	_ = to.WriteByte('[') // a bufio.Writer keeps its error for Flush
	var head bytes.Buffer
	for i := range b.messages {
		if i > 0 {
			_ = to.WriteByte(',')
		}
		if err := b.write(to, &head, &b.messages[i]); err != nil {
			return err
		}
	}
	if err := to.Flush(); err != nil {
		return err
	}
	if settle != nil {
		if err := cmp.Or(b.out.flush(), b.in.Context().Err()); err != nil {
			return err
		}
		if err := settle(); err != nil {
			return err
		}
	}
	_, err := b.out.Write([]byte("]"))
	return err
}

// write sends the payload in pieces, as JSON may make it six times as long.
func (b *batch) write(to *bufio.Writer, head *bytes.Buffer, m *keptMessage) error {
	info := messageInfo{
		m.bodyBytes, m.redelivered, wire.Text(string(m.Exchange)), wire.Text(string(m.RoutingKey)),
		m.left, m.offset, m.arrived, describeProperties(m.Properties), "base64",
	}
	writePayload := writeBase64
	if b.Encoding == "auto" && utf8.Valid(m.Body) {
		info.Encoding, writePayload = "string", writeText
	}
	head.Reset()
	if err := json.MarshalWrite(head, &info, lenientText); err != nil {
		return err
	}
	_, _ = to.Write(bytes.TrimSuffix(head.Bytes(), []byte("}")))
	_, _ = to.WriteString(`,"payload":"`)
	writePayload(to, m.Body)
	_, err := to.WriteString(`"}`)
	return err
}

func writeBase64(to *bufio.Writer, body []byte) {
	for piece := range slices.Chunk(body, 3<<10) {
		_, _ = to.Write(base64.StdEncoding.AppendEncode(to.AvailableBuffer(), piece))
	}
}

func writeText(to *bufio.Writer, text []byte) {
	for len(text) > 0 {
		end := min(len(text), 4<<10)
		for end < len(text) && !utf8.RuneStart(text[end]) {
			end++
		}
		quoted, _ := jsontext.AppendQuote(to.AvailableBuffer(), text[:end]) // it is valid UTF-8
		_, _ = to.Write(quoted[1 : len(quoted)-1])
		text = text[end:]
	}
}
