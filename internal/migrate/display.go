package migrate

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"github.com/dustin/go-humanize"
	"github.com/schollz/progressbar/v3"

	"github.com/sluicemq/sluice/internal/cli/terminal"
)

const (
	barInterval  = 200 * time.Millisecond
	lineInterval = 10 * time.Second
)

// Display shows progress as a bar on a terminal, and otherwise as a line now and then.
type Display struct {
	moved   atomic.Int64
	done    chan struct{}
	drawing sync.WaitGroup

	mu     sync.Mutex // guards output
	output io.Writer
}

// NewDisplay returns a display, which must be closed.
func NewDisplay(output io.Writer) *Display {
	return &Display{output: output, done: make(chan struct{})}
}

// Expect starts to draw.
func (d *Display) Expect(expected int64) {
	interval, bar := lineInterval, (*progressbar.ProgressBar)(nil)
	if terminal.Is(d.output) {
		interval, bar = barInterval, terminal.NewBar(d.output, expected+1, progressbar.OptionSetDescription("moving"),
			progressbar.OptionShowIts(), progressbar.OptionSetItsString("messages"))
	}
	d.drawing.Go(func() {
		for ticks := time.Tick(interval); ; {
			select {
			case <-ticks:
				d.draw(bar, expected)
			case <-d.done:
				if bar != nil {
					_ = bar.Clear()
				}
				return
			}
		}
	})
}

func (d *Display) draw(bar *progressbar.ProgressBar, expected int64) {
	moved := d.moved.Load()
	if bar == nil {
		d.Notice(fmt.Sprintf("moved %s of about %s messages", humanize.Comma(moved), humanize.Comma(max(moved, expected))))
		return
	}
	d.mu.Lock()
	defer d.mu.Unlock()
	// The estimate may be low, and a bar that was once full is not drawn again.
	bar.ChangeMax64(max(moved, expected) + 1)
	_ = bar.Set64(moved)
}

// Moved counts messages.
func (d *Display) Moved(messages int) { d.moved.Add(int64(messages)) }

// Notice prints a line.
func (d *Display) Notice(text string) {
	d.mu.Lock()
	defer d.mu.Unlock()
	if terminal.Is(d.output) {
		_, _ = io.WriteString(d.output, "\r\x1b[K") // over the bar
	}
	_, _ = fmt.Fprintln(d.output, terminal.Line(text))
}

// Close takes the bar away.
func (d *Display) Close() {
	close(d.done)
	d.drawing.Wait()
}

// Print writes the report for people. Of the queues it lists those that had anything to move or to say.
func (r *Report) Print(output io.Writer) error {
	var text strings.Builder
	line := func(format string, args ...any) { text.WriteString(terminal.Line(fmt.Sprintf(format, args...)) + "\n") }
	if r.Definitions != nil {
		line("Imported: %s", r.imported())
		for _, what := range r.Unsupported {
			line("Unsupported: %s", what)
		}
		for _, note := range r.Notes {
			line("Note: %s", note)
		}
	}
	var rows [][]string
	for _, o := range r.Queues {
		if remarks := o.remarks(); o.Moved > 0 || o.Left > 0 || remarks != "" {
			rows = append(rows, []string{o.VHost, o.Name, o.Type, humanize.Comma(o.Moved), humanize.Comma(o.Left), remarks})
		}
	}
	if len(rows) > 0 {
		if err := terminal.Table(&text, []string{"VHOST", "QUEUE", "TYPE", "MOVED", "LEFT", "REMARKS"}, rows); err != nil {
			return err
		}
	}
	if len(r.Queues) > 0 {
		line("Messages: %s moved, %s left. Queues with nothing to move: %d of %d.",
			humanize.Comma(r.Moved), humanize.Comma(r.Left), len(r.Queues)-len(rows), len(r.Queues))
	}
	_, err := io.WriteString(output, text.String())
	return err
}

func (r *Report) imported() string {
	var counts []string
	for _, key := range slices.Sorted(maps.Keys(r.Definitions)) {
		if n := r.Definitions[key]; n > 0 {
			counts = append(counts, fmt.Sprintf("%s %d", strings.ReplaceAll(key, "_", " "), n))
		}
	}
	return strings.Join(counts, ", ")
}

func (o *Outcome) remarks() string {
	var remarks []string
	if o.Problem != "" {
		remarks = append(remarks, "NOT DONE: "+o.Problem)
	}
	if o.Redelivered > 0 {
		remarks = append(remarks, humanize.Comma(o.Redelivered)+" had been delivered before, and may be duplicates")
	}
	if o.Transient > 0 {
		remarks = append(remarks, humanize.Comma(o.Transient)+" would not survive a restart")
	}
	return strings.Join(append(remarks, o.Notes...), "; ")
}
