package overload

import (
	"flag"
	"sync"
	"testing"

	"github.com/dustin/go-humanize"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/program"
)

var scale = flag.Int("scale", 1, "multiplies how much the clients send")

func TestMain(m *testing.M) { program.RunTests(m) }

// server is the real program.
type server struct {
	*program.Process
	t         *testing.T
	url, http string
	kill      func() error
}

func programPath(t *testing.T) string {
	t.Helper()
	path, err := program.Shared()
	must(t, err)
	return path
}

func serve(t *testing.T, path, dataDir string, flags ...string) *server {
	t.Helper()
	process, err := program.Start(t.Context(), path, dataDir, flags...)
	must(t, err)
	s := &server{Process: process, t: t, kill: sync.OnceValue(process.Kill)}
	s.url, s.http, err = process.Ready()
	must(t, err)
	t.Cleanup(func() { must(t, s.kill()) })
	return s
}

// serveWithin returns a check that the broker has never passed its memory limit.
func serveWithin(t *testing.T, limit config.ByteSize) (s *server, check func()) {
	t.Helper()
	s = serve(t, programPath(t), t.TempDir(), "--memory-limit", limit.String())
	return s, func() {
		t.Helper()
		peak := s.usage().PeakResidentBytes
		if t.Logf("peak memory %s of %s", size(peak), limit); peak > int(limit) {
			t.Error("the broker has passed its memory limit")
		}
	}
}

func (s *server) usage() program.Usage {
	s.t.Helper()
	usage, err := s.Usage()
	must(s.t, err)
	return usage
}

func size(bytes int) string { return humanize.IBytes(uint64(max(bytes, 0))) }
