// Package program builds and runs the real sluice program, for tests that kill it.
package program

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"sync"
	"syscall"
	"testing"
)

// Build compiles the program into dir, and returns its path.
func Build(dir string) (string, error) {
	path := filepath.Join(dir, "sluice")
	if output, err := exec.Command("go", "build", "-o", path, "github.com/sluicemq/sluice/cmd/sluice").CombinedOutput(); err != nil {
		return "", fmt.Errorf("%w\n%s", err, output)
	}
	return path, nil
}

// Shared is Build for all the tests of a package, whose TestMain calls RunTests. It
// compiles the first time it is called.
var Shared func() (path string, err error)

// RunTests removes what Shared has built once the tests have run.
func RunTests(m *testing.M) {
	dir, err := os.MkdirTemp("", "sluice-program")
	if err != nil {
		panic(err)
	}
	defer func() { _ = os.RemoveAll(dir) }()
	Shared = sync.OnceValues(func() (string, error) { return Build(dir) })
	m.Run()
}

// Process is one run of `sluice serve`.
type Process struct {
	command    *exec.Cmd
	terminated bool
	ready      chan logLine // closed when the log ends
	// complaints is what was logged at error level or is no log entry, such as a
	// panic. Read it once ready is closed.
	complaints []string
}

type logLine struct{ Level, AMQP, HTTP string }

// Start serves dataDir on free loopback ports, and does not wait until it is ready.
func Start(ctx context.Context, path, dataDir string, flags ...string) (*Process, error) {
	p := &Process{ready: make(chan logLine, 1)}
	p.command = exec.CommandContext(ctx, path, append([]string{"serve", "--data-dir", dataDir,
		"--amqp-listen", "127.0.0.1:0", "--http-listen", "127.0.0.1:0", "--log-format", "json"}, flags...)...)
	log, err := p.command.StderrPipe()
	if err == nil {
		err = p.command.Start()
	}
	if err != nil {
		return nil, err
	}
	go p.follow(log)
	return p, nil
}

func (p *Process) follow(log io.Reader) {
	defer close(p.ready)
	for lines := bufio.NewScanner(log); lines.Scan(); {
		var line logLine
		if json.Unmarshal(lines.Bytes(), &line) != nil || line.Level == "error" {
			p.complaints = append(p.complaints, lines.Text())
		} else if line.AMQP != "" {
			p.ready <- line
		}
	}
}

// Ready waits until the broker accepts connections.
func (p *Process) Ready() (amqpURL, httpAddress string, err error) {
	line, started := <-p.ready
	if !started {
		return "", "", fmt.Errorf("the broker did not start: %w", p.Kill())
	}
	return "amqp://guest:guest@" + line.AMQP + "/", line.HTTP, nil
}

// Terminate begins a clean shutdown.
func (p *Process) Terminate() error {
	p.terminated = true
	return p.command.Process.Signal(syscall.SIGTERM)
}

// Kill is kill -9. It fails if the broker had complained, or had ended unasked.
func (p *Process) Kill() error {
	if err := p.command.Process.Kill(); err != nil && !errors.Is(err, os.ErrProcessDone) {
		return err
	}
	for open := true; open; {
		_, open = <-p.ready
	}
	err := p.command.Wait()
	if !p.command.ProcessState.Exited() {
		err = nil
	} else if err == nil && !p.terminated {
		err = errors.New("the broker had already ended")
	}
	if len(p.complaints) > 0 {
		err = errors.Join(err, fmt.Errorf("the broker logged:\n%s", strings.Join(p.complaints, "\n")))
	}
	return err
}
