package main

import (
	"bufio"
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"syscall"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
	"github.com/rogpeppe/go-internal/testscript"
)

func TestMain(m *testing.M) {
	testscript.Main(m, map[string]func(){"sluice": main})
}

// TestScripts runs testdata/script. Scripts drive a broker in the background
// with the commands below, because testscript can neither wait for a line of
// output nor send SIGTERM.
func TestScripts(t *testing.T) {
	testscript.Run(t, testscript.Params{
		Dir:                 "testdata/script",
		RequireExplicitExec: true,
		Setup: func(env *testscript.Env) error {
			env.Setenv("SLUICE_AMQP_LISTEN", "127.0.0.1:0")
			env.Setenv("SLUICE_HTTP_LISTEN", "127.0.0.1:0")
			env.Setenv("SLUICE_URL", "no broker is started") // or a script would reach the developer's own
			env.Setenv("GORACE", "atexit_sleep_ms=0")
			env.Values[serverKey{}] = new(server)
			return nil
		},
		Cmds: map[string]func(*testscript.TestScript, bool, []string){
			"serve":    serverCommand((*server).serve),
			"health":   serverCommand((*server).health),
			"connect":  serverCommand((*server).connect),
			"signal":   serverCommand((*server).signal),
			"position": serverCommand((*server).position),
			"private":  checkPrivate,
			"closedby": serverCommand((*server).closedBy),
		},
	})
}

type serverKey struct{}

// server is a script's `sluice serve` process.
type server struct {
	process      *exec.Cmd
	log          *bufio.Reader
	clientClosed chan *amqp.Error
}

func serverCommand(run func(*server, *testscript.TestScript, []string)) func(*testscript.TestScript, bool, []string) {
	return func(ts *testscript.TestScript, negated bool, args []string) {
		if negated {
			ts.Fatalf("this command cannot be negated")
		}
		run(ts.Value(serverKey{}).(*server), ts, args)
	}
}

// serve [FLAG...] starts the broker, waits until it is ready, sets $AMQP and $HTTP to its
// addresses, and points the client commands at it.
func (s *server) serve(ts *testscript.TestScript, flags []string) {
	ctx, kill := context.WithTimeout(context.Background(), time.Minute)
	process := exec.CommandContext(ctx, "sluice", append([]string{"serve"}, flags...)...)
	process.Dir = ts.MkAbs(".")
	process.Env = []string{
		"SLUICE_AMQP_LISTEN=" + ts.Getenv("SLUICE_AMQP_LISTEN"),
		"SLUICE_HTTP_LISTEN=" + ts.Getenv("SLUICE_HTTP_LISTEN"),
		"GOCOVERDIR=" + ts.Getenv("GOCOVERDIR"),
		"GORACE=" + ts.Getenv("GORACE"),
	}
	ts.Defer(func() {
		kill()
		_ = process.Wait() // reaps the process if the script left it running
	})
	stderr, err := process.StderrPipe()
	ts.Check(err)
	ts.Check(process.Start())
	s.process, s.log = process, bufio.NewReader(stderr)

	var entry struct{ Msg, AMQP, HTTP string }
	for entry.Msg != "ready" {
		line, err := s.log.ReadBytes('\n')
		ts.Logf("%s", line)
		ts.Check(err)
		ts.Check(json.Unmarshal(line, &entry))
	}
	ts.Setenv("AMQP", entry.AMQP)
	ts.Setenv("HTTP", entry.HTTP)
	ts.Setenv("SLUICE_URL", entry.HTTP)
}

// health prints the answer to the health check.
func (*server) health(ts *testscript.TestScript, _ []string) {
	reply, err := http.Get("http://" + ts.Getenv("HTTP") + "/healthz")
	ts.Check(err)
	_, err = io.Copy(ts.Stdout(), reply.Body)
	ts.Check(err)
	ts.Check(reply.Body.Close())
}

// connect opens a client connection and leaves it open.
func (s *server) connect(ts *testscript.TestScript, _ []string) {
	conn, err := amqp.Dial("amqp://guest:guest@" + ts.Getenv("AMQP"))
	ts.Check(err)
	s.clientClosed = conn.NotifyClose(make(chan *amqp.Error, 1))
}

// position STREAM TAG leaves a stored position at the end of a stream.
func (*server) position(ts *testscript.TestScript, args []string) {
	conn, err := amqp.Dial("amqp://guest:guest@" + ts.Getenv("AMQP"))
	ts.Check(err)
	channel, err := conn.Channel()
	ts.Check(err)
	ts.Check(channel.Qos(1, 0, false))
	_, err = channel.Consume(args[0], args[1], false, false, false, false, nil)
	ts.Check(err)
	ts.Check(conn.Close())
}

// signal TERM|INT expects the broker to exit with status 0, and leaves the rest of its log in stderr.
func (s *server) signal(ts *testscript.TestScript, args []string) {
	ts.Check(s.process.Process.Signal(map[string]os.Signal{"TERM": syscall.SIGTERM, "INT": os.Interrupt}[args[0]]))
	_, err := io.Copy(ts.Stderr(), s.log)
	ts.Check(err)
	ts.Check(s.process.Wait())
}

// closedby prints why the client's connection ended.
func (s *server) closedBy(ts *testscript.TestScript, _ []string) {
	_, err := io.WriteString(ts.Stdout(), (<-s.clientClosed).Error())
	ts.Check(err)
}

// private FILE expects that only its owner can read the file.
func checkPrivate(ts *testscript.TestScript, _ bool, args []string) {
	info, err := os.Stat(ts.MkAbs(args[0]))
	ts.Check(err)
	if info.Mode().Perm() != 0o600 {
		ts.Fatalf("%s has mode %v", args[0], info.Mode())
	}
}
