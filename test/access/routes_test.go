package access

import "slices"

// route says who may use an operation of openapi.yaml.
type route struct {
	operation string
	audience  []user
	needs     needs // also of an administrator

	name, body string // name replaces the usual one for {name}
	closes     bool   // member's connection
	differs    string // how RabbitMQ does
}

var (
	anyone                = users
	administrators        = []user{administrator, outsideAdmin}
	monitors              = andAdministrators(monitor)
	managers              = andAdministrators(unprivileged, member, stranger, monitor, policymaker)
	members               = andAdministrators(unprivileged, member, policymaker)
	membersOrMonitors     = andAdministrators(unprivileged, member, policymaker, monitor)
	policymakers          = andAdministrators(policymaker, stranger)
	shopPolicymakers      = andAdministrators(policymaker)
	ownerOrMonitors       = andAdministrators(member, monitor)
	ownerOrAdministrators = andAdministrators(member)
)

func andAdministrators(others ...user) []user { return slices.Concat(others, administrators) }

const (
	own  = "the route is Sluice's own"
	rule = `{"pattern": "^shop.none$", "apply-to": "queues", "definition": {"max-length": 8}}`
)

var routes = []route{
	{operation: "GET /healthz", audience: anyone, differs: own},
	{operation: "GET /livez", audience: anyone, differs: own},
	{operation: "GET /readyz", audience: anyone, differs: own},
	{operation: "GET /metrics", audience: monitors, differs: own},
	{operation: "GET /api/openapi.yaml", audience: anyone, differs: own},
	{operation: "GET /api/backup", audience: administrators, differs: own},

	{operation: "GET /api/overview", audience: managers},
	{operation: "GET /api/version", audience: managers, differs: "it needs no login"},
	{operation: "GET /api/whoami", audience: managers},
	{operation: "GET /api/cluster-name", audience: managers},
	{operation: "PUT /api/cluster-name", audience: administrators, body: `{"name": "named"}`},
	{operation: "GET /api/nodes", audience: monitors},
	{operation: "GET /api/nodes/{node}", audience: monitors},
	{operation: "GET /api/extensions", audience: managers},
	{operation: "GET /api/feature-flags", audience: managers},
	{operation: "GET /api/deprecated-features", audience: managers},
	{operation: "GET /api/deprecated-features/used", audience: managers},

	{operation: "GET /api/definitions", audience: administrators},
	{operation: "POST /api/definitions", audience: administrators, body: `{"users": [{"name": "added", "tags": "", "password_hash": ""}]}`},
	{operation: "GET /api/definitions/{vhost}", audience: administrators},
	{operation: "POST /api/definitions/{vhost}", audience: administrators, body: `{"queues": [{"name": "shop.new", "durable": true}]}`},

	{operation: "GET /api/vhosts", audience: managers},
	{operation: "GET /api/vhosts/{vhost}", audience: administrators},
	{operation: "PUT /api/vhosts/{vhost}", audience: administrators, body: `{"description": "edited"}`},
	{operation: "DELETE /api/vhosts/{vhost}", audience: administrators, closes: true},
	{operation: "POST /api/vhosts/{vhost}/deletion/protection", audience: administrators},
	{operation: "DELETE /api/vhosts/{vhost}/deletion/protection", audience: administrators},
	{operation: "GET /api/vhosts/{vhost}/permissions", audience: administrators},
	{operation: "GET /api/vhosts/{vhost}/topic-permissions", audience: administrators},
	{operation: "GET /api/vhosts/{vhost}/connections", audience: members},
	{operation: "GET /api/vhosts/{vhost}/channels", audience: members},
	{operation: "GET /api/vhost-limits", audience: managers},
	{operation: "GET /api/vhost-limits/{vhost}", audience: membersOrMonitors},
	{operation: "PUT /api/vhost-limits/{vhost}/{limit}", audience: administrators, body: `{"value": 800}`},
	{operation: "DELETE /api/vhost-limits/{vhost}/{limit}", audience: administrators},

	{operation: "GET /api/users", audience: administrators},
	{operation: "GET /api/users/without-permissions", audience: administrators},
	{operation: "POST /api/users/bulk-delete", audience: administrators, body: `{"users": ["member"]}`, closes: true},
	{operation: "GET /api/users/{user}", audience: administrators},
	{operation: "PUT /api/users/{user}", audience: administrators, body: `{"password_hash": "", "tags": "administrator"}`},
	{operation: "DELETE /api/users/{user}", audience: administrators, closes: true},
	{operation: "GET /api/users/{user}/permissions", audience: administrators},
	{operation: "GET /api/users/{user}/topic-permissions", audience: administrators},
	{operation: "GET /api/user-limits", audience: managers},
	{operation: "GET /api/user-limits/{user}", audience: ownerOrMonitors, differs: "it shows anyone's"},
	{operation: "PUT /api/user-limits/{user}/{limit}", audience: administrators, body: `{"value": 800}`},
	{operation: "DELETE /api/user-limits/{user}/{limit}", audience: administrators},

	{operation: "GET /api/permissions", audience: administrators},
	{operation: "GET /api/permissions/{vhost}/{user}", audience: administrators},
	{operation: "PUT /api/permissions/{vhost}/{user}", audience: administrators, body: `{"configure": "", "write": ".*", "read": ".*"}`},
	{operation: "DELETE /api/permissions/{vhost}/{user}", audience: administrators, closes: peerAPI == ""},
	{operation: "GET /api/topic-permissions", audience: administrators},
	{operation: "GET /api/topic-permissions/{vhost}/{user}", audience: administrators},
	{operation: "PUT /api/topic-permissions/{vhost}/{user}", audience: administrators, body: `{"exchange": "shop.topic", "write": "", "read": ""}`},
	{operation: "DELETE /api/topic-permissions/{vhost}/{user}", audience: administrators},
	{operation: "GET /api/topic-permissions/{vhost}/{user}/{exchange}", audience: administrators},
	{operation: "DELETE /api/topic-permissions/{vhost}/{user}/{exchange}", audience: administrators},

	{operation: "GET /api/policies", audience: managers},
	{operation: "GET /api/policies/{vhost}", audience: members},
	{operation: "GET /api/policies/{vhost}/{name}", audience: shopPolicymakers},
	{operation: "PUT /api/policies/{vhost}/{name}", audience: shopPolicymakers, body: rule},
	{operation: "DELETE /api/policies/{vhost}/{name}", audience: shopPolicymakers},
	{operation: "GET /api/operator-policies", audience: managers},
	{operation: "GET /api/operator-policies/{vhost}", audience: members},
	{operation: "GET /api/operator-policies/{vhost}/{name}", audience: administrators},
	{operation: "PUT /api/operator-policies/{vhost}/{name}", audience: administrators, body: rule},
	{operation: "DELETE /api/operator-policies/{vhost}/{name}", audience: administrators},

	{operation: "GET /api/parameters", audience: policymakers},
	{operation: "GET /api/parameters/{component}", audience: policymakers},
	{operation: "GET /api/parameters/{component}/{vhost}", audience: shopPolicymakers},
	{operation: "GET /api/parameters/{component}/{vhost}/{name}", audience: shopPolicymakers},
	{operation: "PUT /api/parameters/{component}/{vhost}/{name}", audience: administrators, body: `{"value": ` + rule + `}`, differs: "it lets a policymaker"},
	{operation: "DELETE /api/parameters/{component}/{vhost}/{name}", audience: administrators, differs: "it lets a policymaker"},
	{operation: "GET /api/global-parameters", audience: policymakers},
	{operation: "GET /api/global-parameters/{name}", audience: policymakers},
	{operation: "PUT /api/global-parameters/{name}", audience: policymakers, body: `{"value": 2}`},
	{operation: "DELETE /api/global-parameters/{name}", audience: policymakers},

	{operation: "GET /api/exchanges", audience: managers},
	{operation: "GET /api/exchanges/{vhost}", audience: members},
	{operation: "GET /api/exchanges/{vhost}/{name}", audience: members},
	{operation: "PUT /api/exchanges/{vhost}/{name}", audience: members, name: fresh, body: `{"type": "direct"}`, needs: needs{"configure " + fresh}},
	{operation: "DELETE /api/exchanges/{vhost}/{name}", audience: members, needs: needs{"configure " + topic}},
	{operation: "GET /api/exchanges/{vhost}/{name}/bindings/source", audience: members},
	{operation: "GET /api/exchanges/{vhost}/{name}/bindings/destination", audience: members},
	{operation: "POST /api/exchanges/{vhost}/{name}/publish", audience: members, body: publishBody, needs: needs{"write " + topic}},
	{operation: "POST /api/exchanges/{vhost}/{name}/explain", audience: []user{member, administrator}, body: `{"routing_key": "key"}`, differs: own},

	{operation: "GET /api/queues", audience: managers},
	{operation: "GET /api/queues/detailed", audience: managers},
	{operation: "GET /api/queues/{vhost}", audience: members},
	{operation: "GET /api/queues/{vhost}/{name}", audience: members},
	{operation: "PUT /api/queues/{vhost}/{name}", audience: members, name: fresh, body: `{"durable": true}`, needs: needs{"configure " + fresh}},
	{operation: "DELETE /api/queues/{vhost}/{name}", audience: members, needs: needs{"configure " + queue}},
	{operation: "DELETE /api/queues/{vhost}/{name}/contents", audience: members, needs: needs{"read " + queue}},
	{operation: "GET /api/queues/{vhost}/{name}/bindings", audience: members},
	{operation: "POST /api/queues/{vhost}/{name}/get", audience: members, body: `{"count": 1, "ackmode": "ack_requeue_false", "encoding": "auto"}`, needs: needs{"read " + queue}},
	{operation: "POST /api/queues/{vhost}/{name}/browse", audience: members, body: "{}", needs: needs{"read " + queue}, differs: own},
	{operation: "POST /api/queues/{vhost}/{name}/redrive", audience: members, body: "{}", needs: needs{"read " + queue}, differs: own},
	{operation: "POST /api/queues/{vhost}/{name}/stream", audience: members, name: stream, body: "{}", needs: needs{"read " + stream}, differs: own},
	{operation: "GET /api/queues/{vhost}/{name}/positions", audience: members, name: stream, differs: own},
	{operation: "PUT /api/queues/{vhost}/{name}/positions/{position}", audience: members, name: stream, body: `{"offset": "next"}`, needs: needs{"read " + stream}, differs: own},
	{operation: "DELETE /api/queues/{vhost}/{name}/positions/{position}", audience: members, name: stream, needs: needs{"read " + stream}, differs: own},
	{operation: "GET /api/queues/{vhost}/{name}/groups", audience: members, name: stream, differs: own},
	{operation: "PUT /api/queues/{vhost}/{name}/groups/{group}", audience: members, name: stream, body: `{"offset": "next"}`, needs: needs{"read " + stream, "read " + group}, differs: own},

	{operation: "GET /api/bindings", audience: managers},
	{operation: "GET /api/bindings/{vhost}", audience: members},
	{operation: "GET /api/bindings/{vhost}/e/{source}/q/{destination}", audience: members},
	{operation: "POST /api/bindings/{vhost}/e/{source}/q/{destination}", audience: members, body: `{"routing_key": "other"}`, needs: needs{"read " + topic, "write " + queue}},
	{operation: "GET /api/bindings/{vhost}/e/{source}/q/{destination}/{props}", audience: members},
	{operation: "DELETE /api/bindings/{vhost}/e/{source}/q/{destination}/{props}", audience: members, needs: needs{"read " + topic, "write " + queue}},
	{operation: "GET /api/bindings/{vhost}/e/{source}/e/{destination}", audience: members},
	{operation: "POST /api/bindings/{vhost}/e/{source}/e/{destination}", audience: members, body: `{"routing_key": "other"}`, needs: needs{"read " + topic, "write " + fanout}},
	{operation: "GET /api/bindings/{vhost}/e/{source}/e/{destination}/{props}", audience: members},
	{operation: "DELETE /api/bindings/{vhost}/e/{source}/e/{destination}/{props}", audience: members, needs: needs{"read " + topic, "write " + fanout}},

	{operation: "GET /api/connections", audience: managers},
	{operation: "GET /api/connections/{name}", audience: ownerOrMonitors},
	{operation: "DELETE /api/connections/{name}", audience: ownerOrAdministrators, closes: true},
	{operation: "GET /api/connections/{name}/channels", audience: ownerOrMonitors},
	{operation: "GET /api/connections/username/{user}", audience: ownerOrMonitors},
	{operation: "DELETE /api/connections/username/{user}", audience: ownerOrAdministrators, closes: true},
	{operation: "GET /api/channels", audience: managers},
	{operation: "GET /api/channels/{name}", audience: ownerOrMonitors},
	{operation: "GET /api/consumers", audience: managers},
	{operation: "GET /api/consumers/{vhost}", audience: managers},

	{operation: "GET /api/aliveness-test/{vhost}", audience: members, differs: "it declares a queue"},
	{operation: "GET /api/healthchecks/node", audience: managers},
	{operation: "GET /api/healthchecks/node/{node}", audience: managers},
	{operation: "GET /api/health/checks/alarms", audience: managers},
	{operation: "GET /api/health/checks/local-alarms", audience: managers},
	{operation: "GET /api/health/checks/virtual-hosts", audience: managers},
	{operation: "GET /api/health/checks/certificate-expiration/{within}/{unit}", audience: managers},
	{operation: "GET /api/health/checks/port-listener/{port}", audience: managers},
	{operation: "GET /api/health/checks/protocol-listener/{protocols}", audience: managers},
	{operation: "GET /api/health/checks/metadata-store/initialized", audience: managers},
	{operation: "GET /api/health/checks/metadata-store/initialized/with-data", audience: managers},
	{operation: "GET /api/health/checks/node-is-quorum-critical", audience: managers},
	{operation: "GET /api/health/checks/quorum-queues-without-elected-leaders/all-vhosts", audience: managers},
	{operation: "GET /api/health/checks/quorum-queues-without-elected-leaders/all-vhosts/pattern/{pattern}", audience: managers},
	{operation: "GET /api/health/checks/quorum-queues-without-elected-leaders/vhost/{vhost}", audience: managers},
	{operation: "GET /api/health/checks/quorum-queues-without-elected-leaders/vhost/{vhost}/pattern/{pattern}", audience: managers},
	{operation: "GET /api/health/checks/is-in-service", audience: anyone},
	{operation: "GET /api/health/checks/ready-to-serve-clients", audience: anyone},
	{operation: "GET /api/health/checks/reached-target-cluster-size", audience: anyone},
	{operation: "GET /api/health/checks/below-node-connection-limit", audience: anyone},
}
