package access

import (
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/wire"
)

// The vhost that the tests are about. Its name is in those of all that it holds, so
// a search for it finds any leak.
const (
	shop      = "shop"
	elsewhere = "elsewhere"

	queue, stream, group = "shop.queue", "shop.stream", "shop.group"
	topic, fanout        = "shop.topic", "shop.fanout"
	fresh                = "shop.new" // does not exist
)

// user is one kind of user, by their tag and their one permission.
type user struct{ name, tag, vhost, pattern string }

var (
	anonymous     = user{}
	application   = user{"application", "", shop, ".*"}
	unprivileged  = user{"unprivileged", "management", shop, ""}
	member        = user{"member", "management", shop, ".*"}
	stranger      = user{"stranger", "policymaker", elsewhere, ".*"}
	monitor       = user{"monitor", "monitoring", elsewhere, ".*"}
	policymaker   = user{"policymaker", "policymaker", shop, ""}
	administrator = user{"administrator", "administrator", shop, ".*"}
	outsideAdmin  = user{"outside-administrator", "administrator", elsewhere, ".*"}

	users = []user{anonymous, application, unprivileged, member, stranger, monitor, policymaker, administrator, outsideAdmin}

	// tailored is given just the rights that a test is about.
	tailored = user{"tailored", "management", shop, ""}
)

func (u user) login() login { return login{u.name, u.name + "-password"} }

func (u user) hasAllRights() bool { return u.vhost == shop && u.pattern == ".*" }

// needs lists rights, each like "write shop.topic".
type needs []string

func (s *server) tailor(t *testing.T, rights needs) {
	t.Helper()
	patterns := map[string]string{"configure": "^$", "write": "^$", "read": "^$"}
	for _, need := range rights {
		right, name, _ := strings.Cut(need, " ")
		patterns[right] += "|^" + regexp.QuoteMeta(name) + "$"
	}
	s.operate(t, "PUT /api/permissions/shop/tailored", toJSON(patterns))
}

// checkNeeds expects each of the rights to be necessary, and all of them to be enough.
// Without one of them the user has every other right there is.
func (s *server) checkNeeds(t *testing.T, rights needs, refused, allowed func()) {
	t.Helper()
	if len(rights) == 0 {
		return
	}
	var all needs
	for _, name := range []string{queue, stream, group, topic, fanout, fresh, "amq.default"} {
		all = append(all, "configure "+name, "write "+name, "read "+name)
	}
	for _, lacking := range rights {
		s.tailor(t, slices.DeleteFunc(slices.Clone(all), func(right string) bool { return right == lacking }))
		t.Log("without", lacking)
		refused()
	}
	s.tailor(t, rights)
	allowed()
}

var shopDefinitions = func() string {
	rule := definitions.Rule{Pattern: "^shop.none$", ApplyTo: "queues", Definition: wire.Table{"max-length": int64(9)}}
	f := definitions.File{
		VHosts:           []definitions.VHost{{Name: shop}, {Name: elsewhere}},
		TopicPermissions: []definitions.TopicPermission{{User: member.name, VHost: shop, Exchange: topic, Write: ".*", Read: ".*"}},
		GlobalParameters: []definitions.GlobalParameter{{Name: "global", Value: []byte("1")}},
		Policies:         []definitions.Policy{{VHost: shop, Name: "shop.policy", Rule: rule}},
		Parameters: []definitions.Parameter{
			{VHost: shop, Component: definitions.OperatorPolicyComponent, Name: "shop.policy", Value: []byte(toJSON(rule))},
			{VHost: shop, Component: definitions.LimitsComponent, Name: "limits", Value: []byte(`{"max-connections":900}`)},
		},
		Exchanges: []definitions.Exchange{
			{VHost: shop, Name: topic, Type: "topic", Durable: true}, {VHost: shop, Name: fanout, Type: "fanout", Durable: true},
		},
		Queues: []definitions.Queue{
			{VHost: shop, Name: queue, Durable: true},
			{VHost: shop, Name: stream, Durable: true, Arguments: wire.Table{"x-queue-type": "stream"}},
			{VHost: shop, Name: group, Durable: true, Arguments: wire.Table{"x-source-stream": stream}},
		},
		Bindings: []definitions.Binding{
			{VHost: shop, Source: topic, Destination: queue, DestinationType: definitions.ToQueue, RoutingKey: "key"},
			{VHost: shop, Source: topic, Destination: fanout, DestinationType: definitions.ToExchange, RoutingKey: "key"},
		},
	}
	for _, u := range append(slices.Clone(users[1:]), tailored) {
		f.Users = append(f.Users, definitions.User{
			Name: u.name, PasswordHash: fastHash(u.login().password), HashingAlgorithm: "rabbit_password_hashing_sha256",
			Tags: strings.Fields(u.tag), Limits: definitions.Limits{"max-connections": 900},
		})
		f.Permissions = append(f.Permissions, definitions.Permission{User: u.name, VHost: u.vhost, Configure: u.pattern, Write: u.pattern, Read: u.pattern})
	}
	return toJSON(f)
}()

// stock brings back whatever has been deleted or changed, and puts a message in the queue.
func (s *server) stock(t *testing.T) *server {
	t.Helper()
	s.request(t, s.operator, "DELETE /api/vhosts/shop/deletion/protection", "")
	s.operate(t, "POST /api/definitions", shopDefinitions)
	for _, step := range [][2]string{
		{"DELETE /api/queues/shop/" + fresh},
		{"DELETE /api/exchanges/shop/" + fresh},
		{"POST /api/exchanges/shop/" + topic + "/publish", publishBody},
	} {
		s.request(t, administrator.login(), step[0], step[1])
	}
	return s
}

const publishBody = `{"properties": {}, "routing_key": "key", "payload": "hello", "payload_encoding": "string"}`

// unchangedBy expects attempts to leave no trace in definitions or queues.
func (s *server) unchangedBy(t *testing.T, attempts func()) {
	t.Helper()
	state := func() string {
		if peerAPI != "" {
			return "" // its counts lag
		}
		return s.operate(t, "GET /api/definitions", "") + s.operate(t, "GET /api/queues/shop?columns=name,messages_ready", "")
	}
	before := state()
	attempts()
	if after := state(); after != before {
		t.Errorf("refused attempts have changed\n%s\ninto\n%s", before, after)
	}
}
