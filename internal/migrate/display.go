package migrate

import (
	"fmt"
	"io"
	"sync"
	"time"

	"github.com/dustin/go-humanize"

	"github.com/sluicemq/sluice/internal/cli/terminal"
)

const lineInterval = 10 * time.Second

// Display shows progress as a bar on a terminal, and otherwise as a line now and then.
type Display struct {
	onTerminal bool

	mu              sync.Mutex // guards the rest
	output          io.Writer
	bar             *terminal.Progress // nil before Expect
	moved, expected int64
	nextLine        time.Time
}

// NewDisplay returns a display, which must be closed.
func NewDisplay(output io.Writer) *Display {
	return &Display{output: output, onTerminal: terminal.Is(output)}
}

// Expect starts to draw.
func (d *Display) Expect(messages int64) {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.expected, d.nextLine = messages, time.Now().Add(lineInterval)
	d.bar = terminal.ShowProgress(d.output, "Moving", terminal.Messages)
	d.bar.SetOutOf(0, uint64(messages))
}

// Moved counts one message.
func (d *Display) Moved() {
	d.mu.Lock()
	defer d.mu.Unlock()
	d.moved++
	d.bar.Set(uint64(d.moved))
	if !d.onTerminal && time.Now().After(d.nextLine) {
		d.nextLine = time.Now().Add(lineInterval)
		_, _ = fmt.Fprintf(d.output, "moved %s of about %s messages\n", humanize.Comma(d.moved), humanize.Comma(max(d.moved, d.expected)))
	}
}

// Notice prints a line.
func (d *Display) Notice(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	overBar := ""
	if d.onTerminal {
		overBar = "\r\x1b[K"
	}
	_, _ = fmt.Fprintln(d.output, overBar+terminal.Line(text))
}

// Close takes the bar away.
func (d *Display) Close() {
	d.mu.Lock()
	defer d.mu.Unlock()
	if d.bar != nil {
		d.bar.Stop()
	}
}
