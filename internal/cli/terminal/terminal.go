// Package terminal prints for people and asks them questions. Whatever it is
// given stays text: no name or body can steer the terminal.
package terminal

import (
	"io"
	"os"
	"strconv"
	"strings"
	"unicode"
	"unicode/utf8"

	"golang.org/x/term"
)

// Is reports whether output goes to a terminal.
func Is(output io.Writer) bool {
	file, ok := output.(*os.File)
	return ok && term.IsTerminal(int(file.Fd()))
}

// IsInput reports whether input comes from a terminal.
func IsInput(input io.Reader) bool {
	file, ok := input.(*os.File)
	return ok && Is(file)
}

// Line escapes all that a terminal would act on, line breaks included, and bytes that are not UTF-8.
func Line(text string) string { return escape(text, "") }

// Lines is [Line], but keeps line breaks and tabs.
func Lines(text string) string { return escape(text, "\n\t") }

func escape(text, kept string) string {
	var safe strings.Builder
	safe.Grow(len(text))
	for text != "" {
		r, size := utf8.DecodeRuneInString(text)
		invalid := r == utf8.RuneError && size == 1
		if !invalid && (unicode.IsGraphic(r) || strings.ContainsRune(kept, r)) {
			safe.WriteString(text[:size])
		} else {
			safe.WriteString(strings.Trim(strconv.Quote(text[:size]), `"`))
		}
		text = text[size:]
	}
	return safe.String()
}
