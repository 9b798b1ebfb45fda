package durability

import (
	"os"
	"sync"
	"testing"

	"github.com/sluicemq/sluice/test/internal/program"
)

// buildProgram compiles the real program, the first time it is called.
var buildProgram func() (path string, err error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice-durability")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	buildProgram = sync.OnceValues(func() (string, error) { return program.Build(dir) })
	m.Run()
}

// kills runs the real program, and ends it with kill -9.
func kills(t *testing.T) starter {
	t.Helper()
	path, err := buildProgram()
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
