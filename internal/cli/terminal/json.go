package terminal

import (
	"encoding/json"
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"
)

// JSON prints a value as indented JSON.
func JSON[T any](output io.Writer, value T) error {
	encoder := json.NewEncoder(JSONWriter{output})
	encoder.SetEscapeHTML(false)
	encoder.SetIndent("", "  ")
	return encoder.Encode(value)
}

// JSONWriter escapes what JSON allows in a string but a terminal acts on: the
// control characters above the space, and the marks that reorder text. The JSON
// means the same afterwards. No Write may end within a character.
type JSONWriter struct{ Output io.Writer }

func (w JSONWriter) Write(text []byte) (int, error) {
	var escaped []byte
	copied := 0
	for i := 0; i < len(text); {
		if text[i] < unicode.MaxASCII {
			i++
			continue
		}
		r, size := utf8.DecodeRune(text[i:])
		if r == utf8.RuneError || unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			escaped = fmt.Appendf(append(escaped, text[copied:i]...), `\u%04x`, r)
			copied = i + size
		}
		i += size
	}
	safe := text
	if escaped != nil {
		escaped = append(escaped, text[copied:]...)
		safe = escaped
	}
	if _, err := w.Output.Write(safe); err != nil {
		return 0, err
	}
	return len(text), nil
}
