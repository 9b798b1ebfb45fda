package main

import (
	"fmt"
	"io"
	"unicode"
	"unicode/utf8"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sluicemq/sluice/config"
)

// newLogger returns a logger that writes each entry to out at once, so it needs no Sync.
func newLogger(cfg config.Config, out io.Writer, terminal bool) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(string(cfg.LogLevel))
	if err != nil {
		return nil, err
	}

	layout := zap.NewProductionEncoderConfig()
	layout.TimeKey = "time"
	layout.EncodeTime = zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00")
	layout.EncodeDuration = zapcore.StringDurationEncoder
	newEncoder := zapcore.NewJSONEncoder
	if cfg.LogFormat == config.LogConsole || cfg.LogFormat == config.LogAuto && terminal {
		layout.EncodeLevel = zapcore.CapitalLevelEncoder
		layout.ConsoleSeparator = "  "
		newEncoder = zapcore.NewConsoleEncoder
	}

	sink := zapcore.Lock(zapcore.AddSync(escapingWriter{out}))
	return zap.New(zapcore.NewCore(newEncoder(layout), sink, level)), nil
}

// escapingWriter keeps clients' text, such as a queue name, from steering a
// terminal. zap escapes the control characters below the space; this escapes the
// rest and the marks that reorder text, in a form that is valid in JSON too.
// Each Write must be whole UTF-8, as zap's entries are.
type escapingWriter struct{ out io.Writer }

func (w escapingWriter) Write(entry []byte) (int, error) {
	escaped := make([]byte, 0, len(entry))
	for _, r := range string(entry) {
		if r > ' ' && unicode.In(r, unicode.Cc, unicode.Bidi_Control) {
			escaped = fmt.Appendf(escaped, `\u%04x`, r)
		} else {
			escaped = utf8.AppendRune(escaped, r)
		}
	}
	if _, err := w.out.Write(escaped); err != nil {
		return 0, err
	}
	return len(entry), nil
}
