package messages

import (
	"bufio"
	"bytes"
	"cmp"
	"context"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"fmt"
	"io"
	"strings"
	"time"

	"github.com/sluicemq/sluice/internal/cli/terminal"
	"github.com/sluicemq/sluice/internal/wire"
)

const outputBufferBytes = 64 << 10

// Format is a way to print messages.
type Format int

// The formats.
const (
	Details Format = iota // for people: where each came from, its properties, and its body made harmless
	JSON                  // an object on each line
	Bodies                // the exact bytes, each followed by a terminator
)

// Printer prints messages.
type Printer struct {
	output     io.Writer
	buffered   *bufio.Writer
	format     Format
	terminator string
	line       bytes.Buffer
	printed    uint64
}

// NewPrinter returns a printer. The terminator is for the format [Bodies].
func NewPrinter(output io.Writer, format Format, terminator string) *Printer {
	return &Printer{output: output, buffered: bufio.NewWriterSize(output, outputBufferBytes), format: format, terminator: terminator}
}

// Printed returns how many messages the printer has been given.
func (p *Printer) Printed() uint64 { return p.printed }

func (p *Printer) print(m *Message) error {
	p.printed++
	if p.format == JSON {
		p.line.Reset()
		if err := json.MarshalWrite(&p.line, m, jsontext.AllowInvalidUTF8(true)); err != nil {
			return err
		}
		p.line.WriteByte('\n')
		_, err := terminal.JSONWriter{Output: p.buffered}.Write(p.line.Bytes())
		return err
	}
	body, err := m.body()
	if err != nil {
		return err
	}
	if p.format == Details {
		_, err = p.buffered.WriteString(describe(m, body))
		return err
	}
	_, _ = p.buffered.WriteString(body) // the next write fails too
	_, err = p.buffered.WriteString(p.terminator)
	return err
}

// describe indents all that a publisher wrote, so that no body can pass for another message.
func describe(m *Message, body string) string {
	var heading []string
	if m.Offset != nil {
		heading = append(heading, fmt.Sprintf("#%d", *m.Offset))
	}
	if arrival, err := time.Parse(time.RFC3339, m.ArrivedAt); err == nil {
		heading = append(heading, arrival.Local().Format("2006-01-02 15:04:05.000"))
	}
	heading = append(heading, "exchange="+cmp.Or(m.Exchange, wire.DefaultExchangeAlias), "key="+m.RoutingKey, fmt.Sprintf("bytes=%d", m.Size))
	if m.Redelivered {
		heading = append(heading, "redelivered")
	}
	text := terminal.Line(strings.Join(heading, "  ")) + "\n"
	if properties := m.Properties.Clone(); properties.Compact() == nil && len(properties) > len("{}") {
		text += "  " + terminal.Line(string(properties)) + "\n"
	}
	return text + "    " + strings.ReplaceAll(terminal.Lines(body), "\n", "\n    ") + "\n"
}

// printAll prints a page of messages, and flushes it.
func (p *Printer) printAll(page []Message) error {
	for i := range page {
		if err := p.print(&page[i]); err != nil {
			return err
		}
	}
	return p.buffered.Flush()
}

func (p *Printer) secure(ctx context.Context) error {
	if err := p.buffered.Flush(); err != nil {
		return err
	}
	return terminal.Secure(ctx, p.output)
}
