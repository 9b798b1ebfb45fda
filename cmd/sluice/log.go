package main

import (
	"io"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

// newLogger returns a logger that writes each entry to out at once, so it needs no Sync.
func newLogger(cfg config.Config, out io.Writer, onTerminal bool) (*zap.Logger, error) {
	level, err := zapcore.ParseLevel(string(cfg.LogLevel))
	if err != nil {
		return nil, err
	}

	layout := zap.NewProductionEncoderConfig()
	layout.TimeKey = "time"
	layout.EncodeTime = zapcore.TimeEncoderOfLayout("2006-01-02T15:04:05.000Z07:00")
	layout.EncodeDuration = zapcore.StringDurationEncoder
	newEncoder := zapcore.NewJSONEncoder
	if cfg.LogFormat == config.LogConsole || cfg.LogFormat == config.LogAuto && onTerminal {
		layout.EncodeLevel = zapcore.CapitalLevelEncoder
		layout.ConsoleSeparator = "  "
		newEncoder = zapcore.NewConsoleEncoder
	}

	// zap escapes only the control characters below the space.
	sink := zapcore.Lock(zapcore.AddSync(terminal.JSONWriter{Output: out}))
	return zap.New(zapcore.NewCore(newEncoder(layout), sink, level)), nil
}
