package durability

import (
	"bufio"
	"encoding/json"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"sync"
	"testing"
)

// buildProgram compiles the real program, the first time it is called.
var buildProgram func() (path string, err error)

func TestMain(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice-durability")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	buildProgram = sync.OnceValues(func() (string, error) {
		program := filepath.Join(dir, "sluice")
		if output, err := exec.Command("go", "build", "-o", program, "../../cmd/sluice").CombinedOutput(); err != nil {
			return "", fmt.Errorf("%w\n%s", err, output)
		}
		return program, nil
	})
	m.Run()
}

// kills runs the real program, and ends it with kill -9.
func kills(t *testing.T) starter {
	t.Helper()
	program, err := buildProgram()
	must(t, err)
	dataDir := t.TempDir()
	return func() (string, func()) { return serve(t, program, dataDir) }
}

// serve starts the real program, and returns its URL once it is ready.
func serve(t *testing.T, program, dataDir string) (url string, kill func()) {
	t.Helper()
	process := exec.CommandContext(t.Context(), program, "serve", "--data-dir", dataDir,
		"--amqp-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0", "--log-format", "json")
	log, err := process.StderrPipe()
	must(t, err)
	must(t, process.Start())
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line struct{ AMQP string }
		if json.Unmarshal(lines.Bytes(), &line) != nil || line.AMQP == "" {
			t.Log(lines.Text())
			continue
		}
		go func() { _, _ = io.Copy(io.Discard, log) }()
		return "amqp://guest:guest@" + line.AMQP + "/", func() {
			must(t, process.Process.Kill())
			if err := process.Wait(); process.ProcessState.Exited() {
				t.Errorf("the broker had already ended: %v", err)
			}
		}
	}
	t.Fatalf("the broker did not start: %v", process.Wait())
	return "", nil
}

func TestKillsKeepEveryConfirmedMessage(t *testing.T) {
	must(t, crashRepeatedly(t, newRandom(t), kills(t)))
}
