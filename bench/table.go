package bench

import (
	"fmt"
	"io"
	"math"
	"slices"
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
	r.baselineRates().writeTo(&text)
	r.latencies().writeTo(&text)
	if len(r.Skipped) > 0 {
		fmt.Fprintf(&text, "\nSkipped, as they need %s: %s\n", sluiceFeatures, strings.Join(r.Skipped, ", "))
	}
	_, err := io.WriteString(w, text.String())
	return err
}

func (r Report) rates() table {
	t := table{labels: 1, rows: [][]string{{"Workload", "Broker/s"}}}
	if r.Peer != "" {
		t.rows[0] = slices.Concat(t.rows[0], []string{"Peer/s"}, r.ratioHeadings())
	}
	for _, result := range r.Results {
		if result.Baseline != "" {
			continue
		}
		row := []string{result.Workload, formatRate(result.Broker.Rate)}
		if result.Peer != nil {
			row = slices.Concat(row, []string{formatRate(result.Peer.Rate)}, r.ratioCells(result))
		}
		t.rows = append(t.rows, row)
	}
	return t
}

func (r Report) baselineRates() table {
	t := table{labels: 2, rows: [][]string{append([]string{"Workload", "Baseline", "Broker/s"}, r.ratioHeadings()...)}}
	for _, result := range r.Results {
		if result.Baseline != "" {
			row := []string{result.Workload, result.Baseline, formatRate(result.Broker.Rate)}
			t.rows = append(t.rows, append(row, r.ratioCells(result)...))
		}
	}
	return t
}

func (r Report) ratioHeadings() []string {
	if !r.hasGoals() {
		return []string{"Ratio"}
	}
	return []string{"Ratio", "Goal", "Met"}
}

func (r Report) ratioCells(result Result) []string {
	ratio := fmt.Sprintf("%.2f×", result.Ratio)
	if result.Goal == 0 {
		return []string{ratio}
	}
	met := "no"
	if result.Ratio >= result.Goal {
		met = "yes"
	}
	return []string{ratio, fmt.Sprintf("%g×", result.Goal), met}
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
