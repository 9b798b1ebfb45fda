//go:build unix

package main

import (
	"bufio"
	"context"
	"os/exec"
	"strings"
	"syscall"
	"testing"
	"time"
)

func TestServeOutlivesSIGHUP(t *testing.T) {
	ctx, cancel := context.WithTimeout(t.Context(), time.Minute)
	defer cancel()
	process := exec.CommandContext(ctx, "sluice", "serve", "--data-dir", t.TempDir(), "--amqp-listen", "127.0.0.1:0", "--http-listen", "off")
	log, err := process.StderrPipe()
	if err == nil {
		err = process.Start()
	}
	if err != nil {
		t.Fatal(err)
	}
	for lines := bufio.NewScanner(log); lines.Scan() && err == nil; {
		if strings.Contains(lines.Text(), `"ready"`) {
			err = process.Process.Signal(syscall.SIGHUP)
		} else if strings.Contains(lines.Text(), "certificates are read again") {
			err = process.Process.Signal(syscall.SIGTERM)
		}
	}
	if ended := process.Wait(); err != nil || ended != nil {
		t.Fatalf("signalling gives %v, and the broker ends with %v", err, ended)
	}
}

func TestMistypedFlagsShowNoPassword(t *testing.T) {
	for _, arguments := range [][]string{{"-admin-password=hunter2"}, {"--admin-user", "--admin-password", "hunter2"}} {
		root := newRootCommand()
		root.SetArgs(append([]string{"serve"}, arguments...))
		if err := root.Execute(); err == nil || strings.Contains(err.Error(), "hunter2") {
			t.Errorf("%q gives %v", arguments, err)
		}
	}
}
