package migrate

import (
	"cmp"
	"context"
	"crypto/rand"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/migrate"
	"github.com/sluicemq/sluice/test/internal/program"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

const (
	patience = 30 * time.Second
	window   = 20
)

var (
	source, target apiclient.Options
	fromRabbitMQ   = os.Getenv("RABBITMQ_API_URL")

	noError    = testkit.NoError
	eventually = testkit.Polling(10*time.Millisecond, patience)
)

func TestMain(m *testing.M) {
	for _, options := range []*apiclient.Options{&source, &target} {
		b, err := broker.Start(config.Ephemeral())
		if err != nil {
			panic(err)
		}
		defer func() { _ = b.Close() }()
		*options = optionsFor("http://guest:guest@" + b.HTTPAddr().String())
	}
	if fromRabbitMQ != "" {
		source = optionsFor(fromRabbitMQ)
	}
	program.RunTests(m)
}

func optionsFor(text string) apiclient.Options {
	address, err := url.Parse(text)
	if err != nil {
		panic(err)
	}
	options := apiclient.Options{URL: address, User: address.User.Username()}
	options.Password, _ = address.User.Password()
	address.User = nil
	return options
}

// world is one test's vhost, at both brokers.
type world struct {
	t        *testing.T
	vhost    string
	from, to *side
	options  migrate.Options
}

func newWorld(t *testing.T) *world {
	t.Parallel()
	vhost := "migrate/" + rand.Text()
	w := &world{t: t, vhost: vhost, from: newSide(t, source, vhost), to: newSide(t, target, vhost)}
	w.options = migrate.Options{Source: w.from.api, Target: w.to.api, VHosts: []string{vhost}, Window: window, Progress: &watcher{}}
	w.from.put(object{}, "vhosts", vhost)
	w.from.permit(source.User, ".*")
	return w
}

// watcher calls reached once that many messages have moved. It suits one queue at a time.
type watcher struct {
	after   int
	reached func()
}

func (*watcher) Expect(int64)  {}
func (*watcher) Notice(string) {}
func (w *watcher) Moved() {
	if w.reached != nil {
		if w.after--; w.after == 0 {
			w.reached()
		}
	}
}

func (w *world) run() (*migrate.Report, error) { return migrate.Run(w.t.Context(), w.options) }

// finish runs a migration that must leave nothing.
func (w *world) finish() *migrate.Report {
	w.t.Helper()
	report, err := w.run()
	if err != nil || !report.Complete || report.Left != 0 {
		w.t.Fatalf("the migration did not finish: %v\n%s", err, printed(report))
	}
	return report
}

// leaves runs a migration that must fail, with those words as that queue's problem.
func (w *world) leaves(queue, words string) *migrate.Outcome {
	w.t.Helper()
	report, err := w.run()
	outcome := outcomeOf(w.t, report, queue)
	if err == nil || report.Complete || !strings.Contains(outcome.Problem, words) {
		w.t.Fatalf("want %q left because of %q, got %v\n%s", queue, words, err, printed(report))
	}
	return outcome
}

// runUntil runs a migration, and does something once that many messages have moved.
func (w *world) runUntil(moved int, do func(interrupt func())) (*migrate.Report, error) {
	ctx, cancel := context.WithCancel(w.t.Context())
	defer cancel()
	options := w.options
	options.Progress = &watcher{moved, func() { do(cancel) }}
	return migrate.Run(ctx, options)
}

func (w *world) copyDefinitions() {
	w.t.Helper()
	w.options.SkipMessages = true
	w.finish()
	w.options.SkipMessages = false
}

// limitTarget gives every queue at the target an operator policy.
func (w *world) limitTarget(definition object) {
	w.copyDefinitions()
	w.to.put(object{"pattern": "", "apply-to": "queues", "definition": definition}, "operator-policies", w.vhost, "limit")
}

func (w *world) liftLimit() {
	noError(w.t, w.to.api.Delete(w.t.Context(), apiclient.API("operator-policies", w.vhost, "limit")))
}

func outcomeOf(t *testing.T, report *migrate.Report, queue string) *migrate.Outcome {
	t.Helper()
	for _, outcome := range report.Queues {
		if outcome.Name == queue {
			return outcome
		}
	}
	t.Fatalf("the report has no queue %q: %s\n%s", queue, report.Error, printed(report))
	return nil
}

func printed(report *migrate.Report) string {
	var text strings.Builder
	err := report.Print(&text)
	return cmp.Or(text.String(), fmt.Sprint(err))
}

func wantError(t *testing.T, err error, words string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), words) {
		t.Fatalf("got error %v, want one with %q", err, words)
	}
}

func (s *side) put(body object, path ...string) {
	s.t.Helper()
	_, err := apiclient.Send(s.t.Context(), s.api, http.MethodPut, apiclient.API(path...), body)
	noError(s.t, err)
}
