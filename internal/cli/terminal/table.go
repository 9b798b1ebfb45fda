package terminal

import (
	"bufio"
	"cmp"
	"io"
	"strings"

	"github.com/rivo/uniseg"
)

// Table prints rows in columns, under header unless that is nil. An empty cell is a dash.
func Table(output io.Writer, header []string, rows [][]string) error {
	if header != nil {
		rows = append([][]string{header}, rows...)
	}
	widths := map[int]int{}
	cells := make([][]string, len(rows))
	for i, row := range rows {
		for column, text := range row {
			text = cmp.Or(Line(text), "-")
			cells[i] = append(cells[i], text)
			widths[column] = max(widths[column], uniseg.StringWidth(text))
		}
	}
	buffered := bufio.NewWriter(output)
	for _, row := range cells {
		for column := range len(row) - 1 {
			row[column] += strings.Repeat(" ", widths[column]-uniseg.StringWidth(row[column]))
		}
		_, _ = buffered.WriteString(strings.Join(row, "  ") + "\n") // Flush reports a failure
	}
	return buffered.Flush()
}
