package durability

import (
	"bufio"
	"encoding/json"
	"io"
	"os/exec"
	"path/filepath"
	"testing"
)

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
	program, dataDir := filepath.Join(t.TempDir(), "sluice"), t.TempDir()
	if output, err := exec.CommandContext(t.Context(), "go", "build", "-o", program, "../../cmd/sluice").CombinedOutput(); err != nil {
		t.Fatalf("%v\n%s", err, output)
	}
	must(t, crashRepeatedly(t, newRandom(t), func() (string, func()) { return serve(t, program, dataDir) }))
}
