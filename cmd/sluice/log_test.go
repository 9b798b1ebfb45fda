package main

import (
	"encoding/json"
	"strings"
	"testing"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/config"
)

func logQueueName(t *testing.T, format config.LogFormat, terminal bool, name string) string {
	t.Helper()
	cfg := config.Default()
	cfg.LogFormat = format
	var out strings.Builder
	log, err := newLogger(cfg, &out, terminal)
	if err != nil {
		t.Fatal(err)
	}
	log.Debug("below the default level")
	log.Info("declared", zap.String("queue", name))
	return out.String()
}

func TestLogFormat(t *testing.T) {
	for _, tc := range []struct {
		format         config.LogFormat
		terminal, json bool
	}{
		{format: config.LogAuto, terminal: true},
		{format: config.LogAuto, json: true},
		{format: config.LogConsole},
		{format: config.LogJSON, terminal: true, json: true},
	} {
		line := logQueueName(t, tc.format, tc.terminal, "orders")
		if json.Valid([]byte(line)) != tc.json || strings.Count(line, "\n") != 1 {
			t.Errorf("%+v: logged %q", tc, line)
		}
	}
}

func TestClientTextStaysTextInTheLog(t *testing.T) {
	const name = "bücher\n\x1b[2J\x7f\u009b2J\u202e"
	const want = `"bücher\n\u001b[2J\u007f\u009b2J\u202e"`
	for _, format := range []config.LogFormat{config.LogConsole, config.LogJSON} {
		if line := logQueueName(t, format, true, name); !strings.Contains(line, want) {
			t.Errorf("%s: logged %q, want it to hold %s", format, line, want)
		}
	}
}
