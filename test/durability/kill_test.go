package durability

import (
	"testing"

	"github.com/sluicemq/sluice/test/internal/program"
)

func TestMain(m *testing.M) { program.RunTests(m) }

// kills runs the real program, and ends it with kill -9.
func kills(t *testing.T) starter {
	t.Helper()
	path, err := program.Shared()
	must(t, err)
	dataDir := t.TempDir()
	return func() (string, func()) {
		process, err := program.Start(t.Context(), path, dataDir)
		must(t, err)
		url, _, err := process.Ready()
		must(t, err)
		return url, func() { must(t, process.Kill()) }
	}
}
