package api

import (
	"archive/tar"
	"net"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

func TestOverviewAndNode(t *testing.T) {
	u := onOwnBroker(t, config.Ephemeral())
	u.declare("q", "{}")
	u.publish("q", "a", "b")
	u.expect(201, "PUT", "/api/vhosts/empty", "")
	outsider := logIn(t, u.broker, "guest", "guest", "empty").colleague("management")
	for who, n := range map[*user]int{u: 2, outsider: 0} {
		o := must(who.Overview())
		same(t, "totals of "+who.Username, []int{o.QueueTotals.Messages, int(o.MessageStats.Publish), 2 * o.ObjectTotals.Queues}, []int{n, n, n})
	}
	same(t, "port", int(must(u.ProtocolPorts())["amqp"]), u.broker.AMQPAddr().(*net.TCPAddr).Port)
	name := must(u.ListNodes())[0].Name
	same(t, "running", must(u.GetNode(name)).IsRunning, true)
	u.expect(404, "GET", "/api/nodes/another", "")
	u.answers("GET", "/api/healthchecks/node/"+name, "", `{"status":"ok"}`)
	u.answers("GET", "/api/version", "", `"`+must(u.Overview()).RabbitMQVersion+`"`)
	for _, path := range []string{"extensions", "feature-flags", "deprecated-features", "deprecated-features/used"} {
		u.answers("GET", "/api/"+path, "", "[]")
	}
	same(t, "metrics", strings.Contains(u.expect(200, "GET", "/metrics", "").body, "sluice_"), true)
	same(t, "description", strings.HasPrefix(u.expect(200, "GET", "/api/openapi.yaml", "").body, "openapi:"), true)
	must(tar.NewReader(strings.NewReader(u.expect(200, "GET", "/api/backup", "").body)).Next())
}

func TestHealthChecks(t *testing.T) {
	u := inOwnVHost(t)
	port := uint(shared.AMQPAddr().(*net.TCPAddr).Port)
	same(t, "statuses", []string{
		must(u.HealthCheckAlarms()).Status, must(u.HealthCheckLocalAlarms()).Status, must(u.HealthCheckVirtualHosts()).Status,
		must(u.HealthCheckNodeIsQuorumCritical()).Status, must(u.HealthCheckCertificateExpiration(1, rabbithole.YEARS)).Status,
		must(u.HealthCheckPortListener(port)).Status, must(u.HealthCheckProtocolListener(rabbithole.AMQP091)).Status,
		must(u.HealthCheckPortListener(1)).Status,
	}, strings.Fields("ok ok ok ok ok ok ok failed"))
	same(t, "protocols", u.expect(503, "GET", "/api/health/checks/protocol-listener/http,mqtt", "").body,
		`{"status":"failed","reason":"No active listener","protocols":["amqp","http"],"missing":["mqtt"]}`)
	u.refuses(400, "GET", "/api/health/checks/certificate-expiration/1/hours", "", "Time unit")

	const checks, leaders = "/api/health/checks/", "/api/health/checks/quorum-queues-without-elected-leaders/"
	for _, path := range []string{
		"/api/aliveness-test/$v", "/api/healthchecks/node", checks + "metadata-store/initialized", checks + "metadata-store/initialized/with-data",
		leaders + "all-vhosts/", leaders + "all-vhosts/pattern/q", leaders + "vhost/$v/", leaders + "vhost/$v/pattern/q",
	} {
		u.expect(200, "GET", path, "")
	}
	for _, path := range []string{
		"/healthz", "/livez", "/readyz", checks + "is-in-service", checks + "ready-to-serve-clients",
		checks + "reached-target-cluster-size", checks + "below-node-connection-limit",
	} {
		logIn(t, shared, "", "", "").expect(200, "GET", path, "")
	}
}

func TestABrokerAtItsLimits(t *testing.T) {
	cfg := config.Ephemeral()
	cfg.InMemory, cfg.DataDir, cfg.DiskFreeLimit, cfg.MaxConnections = false, t.TempDir(), 1<<60, 1
	u := onOwnBroker(t, cfg)
	for _, path := range []string{"/healthz", "/readyz"} {
		u.answers("GET", path, "", `{"status":"blocked","reason":"low on disk"}`)
	}
	u.answers("GET", "/livez", "", `{"status":"ok"}`)
	same(t, "alarm", must(u.HealthCheckAlarms()).Alarms[0].Resource, "disk")
	u.declare("q", "{}")
	u.refuses(503, "POST", "/api/exchanges/$v/amq.default/publish",
		`{"routing_key":"q","payload":"m","payload_encoding":"string","properties":{"delivery_mode":2}}`, "low on disk")
	u.dial()
	u.expect(503, "GET", "/api/health/checks/below-node-connection-limit", "")
}

func TestAFailedDisk(t *testing.T) {
	t.Parallel()
	var failing atomic.Bool
	b := must(broker.Start(config.Ephemeral(), broker.WithFS(errorfs.Wrap(vfs.NewMem(), errorfs.InjectorFunc(func(op errorfs.Op) error {
		if failing.Load() && op.Kind.ReadOrWrite() == errorfs.OpIsWrite {
			return errorfs.ErrInjected
		}
		return nil
	})))))
	defer func() { _ = b.Close() }() // it returns the failure
	u := logIn(t, b, "guest", "guest", "/")
	member := u.colleague("management")
	failing.Store(true)
	u.expect(500, "PUT", "/api/queues/$v/q", `{"durable":true}`)
	u.expect(503, "GET", "/livez", "")
	u.expect(503, "GET", "/readyz", "")
	same(t, "who is told the cause", each([]reply{
		u.expect(503, "GET", "/healthz", ""), u.expect(503, "GET", "/healthz", "", "Host", "broker.example"),
		u.expect(503, "GET", "/api/health/checks/virtual-hosts", ""), member.expect(503, "GET", "/api/health/checks/virtual-hosts", ""),
	}, func(r reply) bool { return strings.Contains(r.body, errorfs.ErrInjected.Error()) }), []bool{true, false, true, false})
}
