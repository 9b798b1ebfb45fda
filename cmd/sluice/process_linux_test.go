package main

import (
	"bufio"
	"bytes"
	"context"
	"fmt"
	"io"
	"os"
	"os/exec"
	"strings"
	"testing"
	"time"

	"github.com/creack/pty"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

// These tests give the program what a script cannot: terminals, broken pipes and signals.

type shell struct {
	*testing.T
	broker *broker.Broker
}

func newShell(t *testing.T) shell {
	t.Parallel()
	b, err := broker.Start(config.Ephemeral())
	sh := shell{t, b}
	sh.check(err)
	t.Cleanup(func() { sh.check(b.Close()) })
	return sh
}

func (sh shell) check(err error) {
	if sh.Helper(); err != nil {
		sh.Fatal(err)
	}
}

func (sh shell) command(args ...string) *exec.Cmd {
	ctx, cancel := context.WithTimeout(sh.Context(), time.Minute)
	sh.Cleanup(cancel)
	command := exec.CommandContext(ctx, "sluice", args...)
	command.Env = []string{"SLUICE_URL=" + sh.broker.HTTPAddr().String(), "GORACE=atexit_sleep_ms=0", "GOCOVERDIR=" + os.Getenv("GOCOVERDIR")}
	return command
}

func (sh shell) run(input string, args ...string) string {
	sh.Helper()
	command := sh.command(args...)
	command.Stdin = strings.NewReader(input)
	output, err := command.CombinedOutput()
	if err != nil {
		sh.Fatalf("sluice %q: %v: %s", args, err, output)
	}
	return string(output)
}

// onTerminal types an answer after each prompt, and returns all that the terminal showed.
func (sh shell) onTerminal(dialogue []string, args ...string) (string, error) {
	command := sh.command(args...)
	terminal, err := pty.Start(command)
	sh.check(err)
	defer func() { _ = terminal.Close() }()
	var screen bytes.Buffer
	for ; len(dialogue) > 0; dialogue = dialogue[2:] {
		for !strings.HasSuffix(screen.String(), dialogue[0]) {
			_, err := io.CopyN(&screen, terminal, 1)
			sh.check(err)
		}
		_, err := terminal.WriteString(dialogue[1])
		sh.check(err)
	}
	_, _ = io.Copy(&screen, terminal) // ends with an error when the program does
	return screen.String(), command.Wait()
}

func TestBodiesAreExactInAPipeAndHarmlessOnATerminal(t *testing.T) {
	const name, body = "q\x1b[31m", "\x1b]0;title\a\xff\x00\r\n"
	sh := newShell(t)
	sh.run("", "queue", "declare", name)
	sh.run(body, "publish", "-q", name, "-H", "h=\u009b2J\u202e")
	for _, args := range [][]string{{"queue", "list"}, {"queue", "show", name}, {"queue", "browse", name}, {"queue", "browse", name, "--json"}} {
		screen, err := sh.onTerminal(nil, args...)
		if err != nil || !strings.Contains(screen, "[31m") || strings.ContainsAny(screen, "\x1b\a\x00\u009b\u202e") {
			t.Errorf("%q: %v, and the terminal got %q", args, err, screen)
		}
	}
	for _, how := range []string{"--count=1", "--ack"} {
		if got := sh.run("", "queue", "get", name, how); got != body {
			t.Errorf("get %s gave %q", how, got)
		}
	}
}

func TestATerminalIsAsked(t *testing.T) {
	sh := newShell(t)
	sh.run("", "queue", "declare", "q")
	sh.run("", "publish", "-q", "q", "kept")
	if _, err := sh.onTerminal([]string{"[y/N] ", "\n"}, "queue", "delete", "q"); err == nil {
		t.Error("no answer counted as yes")
	}
	_, err := sh.onTerminal([]string{"[y/N] ", "y\n"}, "queue", "delete", "q")
	sh.check(err)

	screen, err := sh.onTerminal([]string{"alice: ", "one\n", "again: ", "two\n"}, "user", "add", "alice")
	if err == nil || !strings.Contains(screen, "the two differ") {
		t.Errorf("%v, and the terminal got %q", err, screen)
	}
}

func TestGetRemovesNothingThatItCannotWrite(t *testing.T) {
	sh := newShell(t)
	sh.run("", "queue", "declare", "q")
	sh.run("", "publish", "-q", "q", "a", "b")
	get := sh.command("queue", "get", "q", "--all", "--ack")
	output, err := get.StdoutPipe()
	sh.check(err)
	sh.check(get.Start())
	_, err = output.Read(make([]byte, 1))
	sh.check(err)
	if sh.check(output.Close()); get.Wait() == nil {
		t.Error("a write to a pipe that was closed unread succeeded")
	}
	full, err := os.OpenFile("/dev/full", os.O_WRONLY, 0)
	sh.check(err)
	defer func() { _ = full.Close() }()
	for _, output := range []io.Writer{full, nil} {
		get = sh.command("queue", "get", "q", "--all", "--ack")
		if get.Stdout = output; get.Run() == nil {
			t.Errorf("a write to %v succeeded", output)
		}
	}
	if left := sh.run("", "queue", "browse", "q"); left != "a\nb\n" {
		t.Errorf("the queue has %q", left)
	}
}

// follow returns once a follower has printed the stream's first line.
func (sh shell) follow() (*exec.Cmd, io.Closer) {
	follower := sh.command("stream", "read", "s", "--follow", "--from", "first")
	output, err := follower.StdoutPipe()
	sh.check(err)
	sh.check(follower.Start())
	_, err = bufio.NewReader(output).ReadString('\n')
	sh.check(err)
	return follower, output
}

func TestWaitingCommandsEnd(t *testing.T) {
	sh := newShell(t)
	sh.run("", "stream", "declare", "s")
	var complaint strings.Builder
	publisher := sh.command("publish", "-q", "s", "--lines")
	publisher.Stderr = &complaint
	input, err := publisher.StdinPipe()
	sh.check(err)
	sh.check(publisher.Start())
	_, err = io.WriteString(input, "sent while the input is still open\n")
	sh.check(err)

	follower, output := sh.follow()
	sh.check(output.Close())
	sh.check(follower.Wait())

	follower, _ = sh.follow()
	sh.check(follower.Process.Signal(os.Interrupt))
	sh.check(follower.Wait())

	sh.check(publisher.Process.Signal(os.Interrupt))
	if err := publisher.Wait(); err == nil || !strings.Contains(complaint.String(), "interrupted; stopped after sending 1: 1 published") {
		t.Errorf("%v: %s", err, &complaint)
	}
}

func TestManyLinesComeBackInOrder(t *testing.T) {
	sh := newShell(t)
	var lines strings.Builder
	for i := range 10_500 { // more than a window of confirms, and than a page
		fmt.Fprintln(&lines, i)
	}
	sh.run("", "stream", "declare", "s")
	sh.run("\ufeff"+strings.ReplaceAll(lines.String(), "\n", "\r\n"), "publish", "-q", "s", "--lines")
	if got := sh.run("", "stream", "read", "s"); got != lines.String() {
		t.Errorf("read %d bytes of %d", len(got), lines.Len())
	}
}

func TestALongGetTouchesOnlyWhatItTakes(t *testing.T) {
	sh := newShell(t)
	// An auto-delete queue would go with a consumer.
	for _, lifetime := range []string{"--auto-delete=false", "--auto-delete"} {
		queue, taken := "q"+lifetime, strings.Repeat("taken\n", 50)
		sh.run("", "queue", "declare", queue, lifetime)
		sh.run(taken+"left\n", "publish", "-q", queue, "--lines")
		if got := sh.run("", "queue", "get", queue, "--ack", "-n", "50"); got != taken {
			t.Errorf("took %q", got)
		}
		left := sh.run("", "queue", "browse", queue, "--json")
		if strings.Count(left, "\n") != 1 || !strings.Contains(left, `"redelivered":false`) {
			t.Errorf("left %s", left)
		}
	}
}
