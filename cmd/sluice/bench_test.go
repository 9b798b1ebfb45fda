package main

import (
	"net"
	"strings"
	"testing"
)

func TestBenchRefusesBadInputWithoutShowingPasswords(t *testing.T) {
	silent, err := net.Listen("tcp", "127.0.0.1:0")
	if err != nil {
		t.Fatal(err)
	}
	defer func() { _ = silent.Close() }()
	host := silent.Addr().String()
	url := "amqp://me:secret@" + host

	for _, c := range []struct {
		want string
		args []string
	}{
		{`unknown workload "fast"`, []string{"fast"}},
		{"in place of a workload", []string{url}},
		{"--url: expected amqp", []string{"--url", "amqp://me:secret%zz@" + host}},
		{"--peer: expected amqp", []string{"--peer", "http://me:secret@" + host}},
		{`unknown client "pika"`, []string{"--client", "pika"}},
		{"runs must be positive", []string{"--runs", "0"}},
		{"duration must be positive", []string{"--duration", "0s"}},
		{"declare on amqp://" + host + ": stalled", []string{"declare", "--stall-timeout", "20ms"}},
		{"single on amqp://" + host + ": stalled", []string{"single", "--stall-timeout", "20ms", "--client", "amqp091"}},
	} {
		var output strings.Builder
		command := newBenchCommand()
		command.SetArgs(append([]string{"--url", url}, c.args...))
		command.SetOut(&output)
		command.SetErr(&output)
		if err := command.ExecuteContext(t.Context()); err == nil || !strings.Contains(err.Error(), c.want) {
			t.Errorf("%v: got error %v, want one with %q", c.args, err, c.want)
		}
		if strings.Contains(output.String(), "secret") {
			t.Errorf("%v printed the password:\n%s", c.args, &output)
		}
	}
}
