package migrate

import (
	"fmt"
	"io"
	"maps"
	"slices"
	"strings"

	"github.com/dustin/go-humanize"

	"github.com/sluicemq/sluice/internal/cli/terminal"
)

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
