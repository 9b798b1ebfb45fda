package overload

import (
	"flag"
	"fmt"
	"slices"
	"testing"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

var (
	backlog = flag.Int("backlog", 200_000, "messages in the backlog whose footprint is measured")
	idlers  = flag.Int("idlers", 900, "connections whose footprint is measured")
)

func (s *server) wantResident(when string, mostBytes int) {
	s.t.Helper()
	usage := s.usage()
	s.t.Logf("%s: %.0f MB resident, %.0f MB at the peak", when, float64(usage.ResidentBytes)/1e6, float64(usage.PeakResidentBytes)/1e6)
	if usage.ResidentBytes > mostBytes {
		s.t.Errorf("that is more than %d MB", mostBytes/1e6)
	}
}

func TestFootprintOfABacklog(t *testing.T) {
	const perWrite = 10_000
	dataDir := t.TempDir()
	s := serve(t, programPath(t), dataDir)
	s.wantResident("just started", 40e6)

	// Half of each 256-byte body compresses, as JSON would.
	var frames []byte
	for n := range perWrite {
		frames = (&wire.BasicPublish{RoutingKey: []byte("q")}).Append(frames, 1)
		frames = wire.AppendContentHeader(frames, 1, 256, wire.Properties{0x10, 0, 2})
		frames = wire.AppendBody(frames, 1, slices.Concat(body(n, 128), make([]byte, 128)), frameMax)
	}
	c := connect(t, s.url)
	c.declare("q", nil)
	for writes := 1; writes <= *backlog/perWrite; writes++ {
		if c.write(frames); writes%1000 == 0 || writes == *backlog/perWrite {
			s.wantResident(fmt.Sprint(c.inspect("q").Messages, " messages"), 128e6)
		}
	}
	must(t, s.kill())

	launched := time.Now()
	s = serve(t, programPath(t), dataDir)
	c = connect(t, s.url)
	await(t, "the first delivery", c.consume("q", 1, nil))
	t.Logf("first delivery %s after a launch that follows kill -9", time.Since(launched))
	if got, want := c.inspect("q").Messages+1, *backlog/perWrite*perWrite; got != want {
		t.Errorf("%d messages are left, want %d", got, want)
	}
	s.wantResident("restarted", 128e6)
}

func TestFootprintOfIdleConnections(t *testing.T) {
	s := serve(t, programPath(t), t.TempDir())
	before := s.usage().ResidentBytes
	for range *idlers {
		c := connect(t, s.url)
		own, err := c.QueueDeclare("", false, true, true, false, nil)
		must(t, err)
		c.consume(own.Name, 10, nil)
	}
	each := (s.usage().ResidentBytes - before) / *idlers
	if t.Logf("each connection with a channel, a queue and a consumer takes %s", size(each)); each > 35*kib {
		t.Error("that is more than 35 KiB")
	}
}
