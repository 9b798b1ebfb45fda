package test

import (
	"testing"

	"github.com/sluicemq/sluice/internal/wire"
)

// These parts of the protocol are refused, as RabbitMQ refuses them.

func TestUnsupportedFeatures(t *testing.T) {
	t.Parallel()
	notImplemented := connectionError(540)
	testRefusals(t, []refusal{
		{"immediate", notImplemented, func(c *client) error { return c.Publish("", c.queue(), false, true, text("")) }},
		{"pausing the flow", notImplemented, func(c *client) error { return c.Flow(false) }},
	})
}

func TestUnsupportedMethodsThatTheLibraryAvoids(t *testing.T) {
	t.Parallel()
	for name, request := range map[string]wire.Method{
		"prefetch size":           &wire.BasicQos{PrefetchSize: 1024},
		"recover without requeue": &wire.BasicRecover{},
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			r := connectRaw(t)
			r.send(method(1, request))
			r.wantRefused(connectionError(540))
		})
	}
}
