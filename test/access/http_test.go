package access

import (
	"encoding/json/v2"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	amqp "github.com/rabbitmq/amqp091-go"
	"go.yaml.in/yaml/v3"

	"github.com/sluicemq/sluice/internal/wire"
)

func TestEveryRouteHasARow(t *testing.T) {
	text, err := os.ReadFile("../../internal/httpapi/openapi.yaml")
	must(t, err)
	var description struct {
		Paths map[string]map[string]yaml.Node
	}
	must(t, yaml.Unmarshal(text, &description))
	var described, tested []string
	for path, item := range description.Paths {
		for method := range item {
			if method != "parameters" {
				described = append(described, strings.ToUpper(method)+" "+path)
			}
		}
	}
	for _, r := range routes {
		tested = append(tested, r.operation)
	}
	slices.Sort(described)
	if diff := cmp.Diff(described, slices.Compact(slices.Sorted(slices.Values(tested)))); diff != "" {
		t.Errorf("-described +tested:\n%s", diff)
	}
}

// stage is a stocked broker, to which member has a connection with a consumer.
type stage struct {
	*server
	owner *testing.T
	conn  *amqp.Connection
	names struct{ Name, Node string } // of that connection
}

func (s *stage) reset(t *testing.T) {
	s.stock(t)
	s.storePosition(t)
	if s.conn != nil {
		if _, err := s.conn.Channel(); err == nil {
			return
		}
	}
	var ch *amqp.Channel
	s.conn, ch = s.connect(s.owner, member.login())
	must(t, errorOf(ch.Consume(group, "shop.consumer", false, false, false, false, nil)))
	eventually(t, "the connection to be listed", func() bool {
		var all []struct{ Name, Node string }
		must(t, json.Unmarshal([]byte(s.operate(t, "GET /api/connections", "")), &all, json.MatchCaseInsensitiveNames(true)))
		for _, s.names = range all {
			if strings.HasPrefix(s.names.Name, s.conn.LocalAddr().String()+" ") {
				status, _ := s.request(t, s.operator, "GET /api/channels/"+url.PathEscape(s.names.Name+" (1)"), "")
				return succeeded(status)
			}
		}
		return false
	})
}

func (s *stage) storePosition(t *testing.T) {
	reader := methodUse{frames: [][]byte{method(&wire.BasicQos{PrefetchCount: 1}), method(&wire.BasicConsume{Queue: stream, ConsumerTag: "reader"})}}
	reader.expect(t, s.server, application, wire.ReplySuccess)
}

// fill puts things that exist in place of a route's parameters.
func (s *stage) fill(r route) string {
	area := strings.Split(r.operation+"/", "/")[2]
	name := map[string]string{
		"queues": queue, "exchanges": topic, "global-parameters": "global",
		"policies": "shop.policy", "operator-policies": "shop.policy", "parameters": "shop.policy",
		"connections": s.names.Name, "channels": s.names.Name + " (1)",
	}[area]
	if r.name != "" {
		name = r.name
	}
	_, port, _ := strings.CutLast(s.amqpAddr, ":")
	return strings.NewReplacer("{name}", url.PathEscape(name), "{vhost}", shop, "{user}", member.name, "{node}", s.names.Node,
		"{limit}", "max-connections", "{component}", "operator_policy", "{exchange}", topic, "{source}", topic,
		"q/{destination}", "q/"+queue, "e/{destination}", "e/"+fanout, "{props}", "key", "{position}", "reader", "{group}", group,
		"{within}", "1", "{unit}", "days", "{port}", port, "{protocols}", "amqp", "{pattern}", "none",
	).Replace(r.operation)
}

func TestRoutes(t *testing.T) {
	s := &stage{server: subject(t), owner: t}
	s.reset(t)
	for _, r := range routes {
		t.Run(r.operation, func(t *testing.T) {
			if r.differs != "" {
				sluiceOnly(t, r.differs)
			}
			s.unchangedBy(t, func() {
				for _, u := range users {
					if !r.allows(u) {
						s.expectRefusal(t, r, u)
					}
				}
			})
			for _, u := range users {
				if r.allows(u) {
					s.expectSuccess(t, r, u)
				}
			}
			s.checkNeeds(t, r.needs, func() { s.expectRefusal(t, r, tailored) }, func() { s.expectSuccess(t, r, tailored) })
		})
	}
}

func (r route) allows(u user) bool {
	return slices.Contains(r.audience, u) && (r.needs == nil || u.hasAllRights())
}

// isRefusal allows for a publish or a get, whose refusal RabbitMQ calls a bad request.
func isRefusal(status int, answer string) bool {
	return status == http.StatusUnauthorized || status == http.StatusBadRequest && strings.Contains(answer, "ACCESS_REFUSED")
}

func (s *stage) expectRefusal(t *testing.T, r route, u user) {
	t.Helper()
	if status, answer := s.request(t, u.login(), s.fill(r), r.body); !isRefusal(status, answer) {
		t.Errorf("as %q: got %d %.200s, want a refusal", u.name, status, answer)
	}
}

func (s *stage) expectSuccess(t *testing.T, r route, u user) {
	t.Helper()
	operation := s.fill(r)
	status, answer := s.request(t, u.login(), operation, r.body)
	switch {
	case !succeeded(status):
		t.Errorf("as %q: got %d %.200s", u.name, status, answer)
	case (u == stranger || u == anonymous) && strings.Contains(answer, shop) && !strings.Contains(operation, shop):
		t.Errorf("%q sees into another vhost: %.500s", u.name, answer)
	case u.tag != administrator.tag && strings.Contains(answer, fastHash(member.login().password)):
		t.Errorf("%q sees a password hash", u.name)
	}
	if !strings.HasPrefix(operation, http.MethodGet) {
		s.awaitClosure(t, r)
		s.reset(t)
	}
}

func (s *stage) awaitClosure(t *testing.T, r route) {
	t.Helper()
	if r.closes {
		eventually(t, "member's connection to close", s.conn.IsClosed)
	}
}
