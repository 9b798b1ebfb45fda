package migrate

import (
	"context"
	"encoding/json/v2"
	"os/exec"
	"strconv"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/migrate"
	"github.com/sluicemq/sluice/test/internal/program"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

const backlog = 600

var kinds = map[string]object{
	"classic": classic, "quorum": quorum, "stream": stream,
	"single active": {"x-queue-type": "quorum", "x-single-active-consumer": true},
}

func TestInterruptLeavesNoDuplicates(t *testing.T) {
	for name, kind := range map[string]object{
		"classic": classic, "quorum": quorum, "stream": stream,
		"one delivery only": {"x-queue-type": "quorum", "x-delivery-limit": 0},
		"single active":     {"x-queue-type": "quorum", "x-single-active-consumer": true},
		"auto-delete":       nil,
	} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			_, err := w.from.channel().QueueDeclare("q", true, kind == nil, false, false, kind)
			noError(t, err)
			w.from.fill("q", 0, backlog)
			for range 3 {
				report, err := w.runUntil(100, func(interrupt func()) { interrupt() })
				wantError(t, err, "run the same command again")
				same(t, "redelivered", outcomeOf(t, report, "q").Redelivered, 0)
			}
			w.finish()
			same(t, "moved by one run more", w.finish().Moved, 0)
			same(t, "bodies", w.to.bodies("q", kind), numbers(0, backlog))
		})
	}
}

func TestInterruptNamesOnlyQueuesWithMessagesLeft(t *testing.T) {
	w := newWorld(t)
	w.from.declare("idle", classic)
	w.from.declare("q", classic)
	w.from.fill("q", 0, backlog)
	report, err := w.runUntil(backlog/2, func(interrupt func()) { interrupt() })
	wantError(t, err, "run the same command again")
	same(t, "problems", []string{outcomeOf(t, report, "idle").Problem, outcomeOf(t, report, "q").Problem}, []string{"", context.Canceled.Error()})
}

// resume finishes after an abrupt end, and checks what the target has then.
func (w *world) resume(kind object) {
	w.t.Helper()
	eventually(w.t, "the brokers have noticed", func() bool { _, err := w.run(); return err == nil })
	bodies := w.to.bodies("q", kind)
	same(w.t, "bodies", withoutRepeats(bodies), numbers(0, backlog))
	if repeats := len(bodies) - backlog; repeats > window || repeats > 0 && kind["x-queue-type"] == "stream" {
		w.t.Fatalf("%d messages are there twice", repeats)
	}
}

func TestLostConnectionLosesNothing(t *testing.T) {
	for name, kind := range kinds {
		for _, lost := range []string{"source", "target"} {
			t.Run(name+" "+lost, func(t *testing.T) {
				w := newWorld(t)
				w.from.declare("q", kind)
				w.from.fill("q", 0, backlog)
				w.copyDefinitions()
				options := w.options
				var r *relay
				if lost == "source" {
					r = w.from.newRelay(backlog * 20)
					options.Source = r.client(source)
				} else {
					r = w.to.newRelay(backlog * 20)
					options.Target = r.client(target)
				}
				ended := make(chan *migrate.Report, 1)
				go func() { report, _ := migrate.Run(t.Context(), options); ended <- report }()
				testkit.Next(t, patience, "the relay to stall", r.stalled)
				r.cut()
				report := testkit.Next(t, patience, "the run to end", ended)
				same(t, "problem", outcomeOf(t, report, "q").Problem, "the connection to the "+lost+" was lost")
				w.resume(kind)
			})
		}
	}
}

func (w *world) command(ctx context.Context, flags ...string) *exec.Cmd {
	path, err := program.Shared()
	noError(w.t, err)
	cmd := exec.CommandContext(ctx, path, append([]string{"migrate", "--from-url", source.URL.String(), "--from-user", source.User,
		"--url", target.URL.String(), "--vhost", w.vhost, "--window", strconv.Itoa(window)}, flags...)...)
	cmd.Env = []string{"SLUICE_FROM_PASSWORD=" + source.Password}
	return cmd
}

func TestKilledProgramLosesNothing(t *testing.T) {
	for name, kind := range kinds {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.from.declare("q", kind)
			w.from.fill("q", 0, backlog)
			w.copyDefinitions()
			cmd := w.command(t.Context()) // first, as the relay's connection would not outlast a slow build
			r := w.to.newRelay(backlog * 20)
			cmd.Args = append(cmd.Args, "--amqp-url", r.url.String())
			noError(t, cmd.Start())
			testkit.Next(t, patience, "the relay to stall", r.stalled)

			w.leaves("q", "another migration")
			noError(t, cmd.Process.Kill())
			wantError(t, cmd.Wait(), "killed")
			r.cut()
			w.resume(kind)
		})
	}
}

func TestProgramSaysWhatIsLeft(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 10)
	w.limitTarget(object{"max-length": 4})
	output, err := w.command(t.Context(), "--json").Output()
	wantError(t, err, "exit status 1")
	var report migrate.Report
	noError(t, json.Unmarshal(output, &report))
	same(t, "moved and left", []int64{report.Moved, report.Left}, []int64{4, 6})

	w.liftLimit()
	output, err = w.command(t.Context()).Output()
	noError(t, err)
	if !strings.Contains(string(output), "6 moved, 0 left") {
		t.Fatalf("got:\n%s", output)
	}
}
