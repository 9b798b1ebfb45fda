package test

import (
	"testing"

	"github.com/sluicemq/sluice/internal/wire"
)

// The broker stops reading from a client that does not read its replies, and so
// hears no heartbeats. It must still notice that the client has gone silent.
func TestClientThatReadsNoRepliesIsDropped(t *testing.T) {
	t.Parallel()
	c := connect(t)
	queue := c.queue()
	large := string(make([]byte, 8<<20))
	c.fill(queue, large, large, large, large)

	frozen := connectTuned(t, wire.ConnectionTuneOk{ChannelMax: 1, FrameMax: defaultFrameMax, HeartbeatSeconds: 1})
	get := method(1, &wire.BasicGet{Queue: queue})
	frozen.send(get)
	expect[*wire.BasicGetOk](frozen, 1)
	frozen.send(get, get, get)
	c.awaitReady(queue, 4)
}
