package migrate

import (
	"context"
	"crypto/rand"
	"slices"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/apiclient"
)

func TestDefinitionsArrive(t *testing.T) {
	w := newWorld(t)
	app := w.from.addUser(target, "migrate-"+rand.Text(), "secret", "management")
	w.from.permit(app.User, "^q$")
	w.from.put(object{"pattern": "^q$", "apply-to": "queues", "definition": object{"max-length": 7}}, "policies", w.vhost, "short")
	w.from.declare("q", classic)
	noError(t, w.from.channel().QueueBind("q", "a.#", "amq.topic", false, nil))
	w.from.fill("q", 0, 1)
	w.copyDefinitions()

	same(t, "messages at the source", w.from.inspect("q").Messages, 1)
	conn, err := apiclient.New(app).DialAMQP(t.Context(), w.vhost, "test")
	noError(t, err)
	noError(t, conn.Close())
	q, err := apiclient.Get[apiclient.Queue](t.Context(), w.to.api, apiclient.API("queues", w.vhost, "q"))
	noError(t, err)
	same(t, "policy", q.Policy, "short")
	bindings, err := apiclient.Get[[]struct{ Source string }](t.Context(), w.to.api, apiclient.API("queues", w.vhost, "q", "bindings"))
	noError(t, err)
	same(t, "bindings, with the default one", len(bindings), 2)
}

func TestUnsupportedIsNamed(t *testing.T) {
	w := newWorld(t)
	if fromRabbitMQ == "" {
		t.Skip("Sluice cannot be given what it does not support but by an import")
	}
	w.from.put(object{"pattern": "", "apply-to": "queues", "definition": object{"queue-leader-locator": "balanced"}}, "policies", w.vhost, "p")
	if report := w.finish(); !slices.ContainsFunc(report.Unsupported, func(s string) bool { return strings.Contains(s, "queue-leader-locator") }) {
		t.Fatalf("got:\n%s", printed(report))
	}
}

func TestLoginAtTheTargetIsNotReplaced(t *testing.T) {
	w := newWorld(t)
	name := "migrate-" + rand.Text()
	w.from.addUser(source, name, "old", "")
	w.from.permit(name, "^$")
	w.options.Target = apiclient.New(w.to.addUser(target, name, "new", "administrator"))
	w.from.declare("q", classic)
	w.from.fill("q", 0, 3)
	report := w.finish()
	same(t, "moved", report.Moved, 3)
	if text := printed(report); !strings.Contains(text, "was not imported") {
		t.Fatalf("got:\n%s", text)
	}
}

func TestClosedVHostDoesNotHoldUpTheOthers(t *testing.T) {
	w := newWorld(t)
	closed := newSide(t, source, "closed-"+w.vhost)
	newSide(t, target, closed.vhost)
	closed.put(object{}, "vhosts", closed.vhost)
	closed.permit(source.User, ".*")
	closed.declare("hidden", classic)
	noError(t, closed.api.Delete(context.Background(), apiclient.API("permissions", closed.vhost, source.User)))
	w.options.VHosts = append(w.options.VHosts, closed.vhost)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 3)
	w.leaves("hidden", "refused")
	same(t, "bodies", w.to.bodies("q", classic), numbers(0, 3))
}

func TestWrongBrokersAreRefused(t *testing.T) {
	w := newWorld(t)
	w.from.declare("q", classic)
	w.from.fill("q", 0, 3)
	w.finish()

	w.options.Source = w.to.api
	_, err := w.run()
	wantError(t, err, "the same broker")
	same(t, "bodies", w.to.bodies("q", classic), numbers(0, 3))

	w.options.Source = apiclient.New(w.from.addUser(source, "migrate-"+rand.Text(), "secret", "monitoring"))
	_, err = w.run()
	wantError(t, err, "not an administrator")

	w.options.Source, w.options.VHosts = w.from.api, []string{"missing-" + w.vhost}
	_, err = w.run()
	wantError(t, err, "has no vhost")

	if fromRabbitMQ != "" {
		w.options.Source, w.options.Target = w.to.api, w.from.api
		_, err = w.run()
		wantError(t, err, "wrong way round")
	}
}
