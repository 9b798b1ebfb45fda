package bench

import (
	"fmt"
	"io"
	"math"
	"strings"
	"unicode/utf8"

	"github.com/dustin/go-humanize"
)

// WriteTable writes the report for a person to read: rates, then latencies.
func (r Report) WriteTable(w io.Writer) error {
	var text strings.Builder
	fmt.Fprintf(&text, "Broker  %s\n", r.Broker)
	if r.Peer != "" {
		fmt.Fprintf(&text, "Peer    %s\n", r.Peer)
	}
	fmt.Fprintf(&text, "Method  %s client, median of %d × %g s\n", r.Client, r.Runs, r.DurationSeconds)
	r.rates().writeTo(&text)
	r.latencies().writeTo(&text)
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Report) rates() table {
	t := table{labels: 1, rows: [][]string{{"Workload", "Broker/s"}}}
	if r.Peer != "" {
		t.rows[0] = append(t.rows[0], "Peer/s", "Ratio", "Goal", "Met")
	}
	for _, result := range r.Results {
		row := []string{result.Workload, formatRate(result.Broker.Rate)}
		if result.Peer != nil {
			met := "no"
			if result.Ratio >= result.Goal {
				met = "yes"
			}
			row = append(row, formatRate(result.Peer.Rate), fmt.Sprintf("%.2f×", result.Ratio), fmt.Sprintf("%g×", result.Goal), met)
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func (r Report) latencies() table {
	t := table{labels: 2, rows: [][]string{{"Latency in ms", "Until", "p50", "p99", "p99.9"}}}
	if r.Peer != "" {
		t.rows[0] = append(t.rows[0], "Peer p50", "p99", "p99.9")
	}
	for _, result := range r.Results {
		var peer Measurement
		if result.Peer != nil {
			peer = *result.Peer
		}
		add := func(until string, ours, theirs *Latency) {
			if ours != nil {
				row := append([]string{result.Workload, until}, ours.cells()...)
				t.rows = append(t.rows, append(row, theirs.cells()...))
			}
		}
		add("confirm", result.Broker.Confirm, peer.Confirm)
		add("delivery", result.Broker.Delivery, peer.Delivery)
		add("bind-ok", result.Broker.Declare, peer.Declare)
	}
	return t
}

func formatRate(rate float64) string { return humanize.Comma(int64(math.Round(rate))) }

func (l *Latency) cells() []string {
	if l == nil {
		return nil
	}
	millis := func(micros int64) string { return fmt.Sprintf("%.2f", float64(micros)/1000) }
	return []string{millis(l.P50Micros), millis(l.P99Micros), millis(l.P999Micros)}
}

// table aligns its leading columns of labels left and its figures right, a mix
// that text/tabwriter cannot do.
type table struct {
	labels int
	rows   [][]string // the first is the heading
}

func (t table) writeTo(text *strings.Builder) {
	if len(t.rows) == 1 {
		return
	}
	widths := make([]int, len(t.rows[0]))
	for _, row := range t.rows {
		for i, cell := range row {
			widths[i] = max(widths[i], utf8.RuneCountInString(cell))
		}
	}
	text.WriteByte('\n')
	for _, row := range t.rows {
		cells := make([]string, len(row))
		for i, cell := range row {
			format := "%*s"
			if i < t.labels {
				format = "%-*s"
			}
			cells[i] = fmt.Sprintf(format, widths[i], cell)
		}
		text.WriteString(strings.Join(cells, "  ") + "\n")
	}
}
