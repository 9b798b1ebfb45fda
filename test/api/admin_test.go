package api

import (
	"bytes"
	"mime/multipart"
	"net/http"
	"slices"
	"strings"
	"testing"

	rabbithole "github.com/michaelklishin/rabbit-hole/v3"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/test/internal/testkit"
)

func TestVHosts(t *testing.T) {
	u := inOwnVHost(t)
	u.done(u.PutVhost(u.vhost, rabbithole.VhostSettings{Description: "d", Tags: []string{"a", "b"}, DefaultQueueType: "quorum"}))
	u.expect(204, "PUT", "/api/vhosts/$v", `{"description":"e"}`)
	u.expect(204, "PUT", "/api/vhosts/$v", `{"default_queue_type":"rabbit_quorum_queue"}`)
	got := must(u.GetVhost(u.vhost))
	same(t, "metadata", append([]string{got.Description, got.DefaultQueueType}, got.Tags...), []string{"e", "quorum", "a", "b"})
	same(t, "listed", slices.ContainsFunc(must(u.ListVhosts()), func(v rabbithole.VhostInfo) bool { return v.Name == u.vhost }), true)
	u.refuses(400, "PUT", "/api/vhosts/$v", `{"default_queue_type":"qorum"}`, "qorum")
	u.refuses(400, "PUT", "/api/vhosts/$v", `{"tracing":true}`, "not supported")

	u.done(u.PutVhostLimits(u.vhost, rabbithole.VhostLimitsValues{"max-queues": 1}))
	limits := rabbithole.VhostLimitsInfo{Vhost: u.vhost, Value: rabbithole.VhostLimitsValues{"max-queues": 1}}
	same(t, "limits", must(u.GetVhostLimits(u.vhost)), []rabbithole.VhostLimitsInfo{limits})
	same(t, "all limits", must(u.colleague("management").GetAllVhostLimits()), []rabbithole.VhostLimitsInfo{limits})
	u.declare("one", "{}")
	same(t, "type", must(u.GetQueue(u.vhost, "one")).Type, "quorum")
	u.refuses(400, "PUT", "/api/queues/$v/two", `{"durable":true}`, "limit")
	u.refuses(400, "PUT", "/api/vhost-limits/$v/max-x", `{"value":1}`, "max-x")
	u.done(u.DeleteVhostLimits(u.vhost, rabbithole.VhostLimits{"max-queues"}))
	u.declare("two", "{}")

	u.done(u.EnableVhostDeletionProtection(u.vhost))
	u.refuses(412, "DELETE", "/api/vhosts/$v", "", "protected from deletion")
	u.done(u.DisableVhostDeletionProtection(u.vhost))
	u.done(u.DeleteVhost(u.vhost))
	u.refuses(404, "GET", "/api/vhosts/$v", "", "Not Found")
	u.refuses(404, "PUT", "/api/queues/$v/q", "{}", "vhost_not_found")
}

func TestUsers(t *testing.T) {
	u := onOwnBroker(t, config.Ephemeral())
	u.created(u.PutUser("ann", rabbithole.UserSettings{Password: "secret", Tags: []string{"management"}}))
	same(t, "tags", must(u.GetUser("ann")).Tags, rabbithole.UserTags{"management"})
	ann, stored := logIn(t, u.broker, "ann", "secret", "/"), u.expect(200, "GET", "/api/users/ann", "").body
	u.expect(204, "PUT", "/api/users/ann", strings.Replace(stored, `"management"`, `"monitoring"`, 1))
	same(t, "tags after her hash was put back", must(ann.Whoami()).Tags, rabbithole.UserTags{"monitoring"})
	u.created(u.PutUserWithoutPassword("bob", rabbithole.UserSettings{Tags: []string{"management"}}))
	logIn(t, u.broker, "bob", "", "/").expect(401, "GET", "/api/whoami", "")
	u.refuses(400, "PUT", "/api/users/cy", `{"password":"x"}`, "tags_not_present")
	name := func(user rabbithole.UserInfo) string { return user.Name }
	same(t, "without permissions", each(must(u.ListUsersWithoutPermissions()), name), []string{"ann", "bob"})

	u.done(u.PutUserLimits("ann", rabbithole.UserLimitsValues{"max-channels": 3}))
	u.expect(204, "PUT", "/api/users/ann", `{"password":"secret","tags":"monitoring","limits":{}}`)
	limits := []rabbithole.UserLimitsInfo{{User: "ann", Value: rabbithole.UserLimitsValues{"max-channels": 3}}}
	same(t, "limits", must(ann.GetUserLimits("ann")), limits)
	same(t, "all limits", must(u.GetAllUserLimits()), limits)
	u.done(u.DeleteUserLimits("ann", rabbithole.UserLimits{"max-channels"}))
	same(t, "no limits", must(u.GetAllUserLimits()), nil)

	u.expect(201, "PUT", "/api/users/kept", `{"tags":"protected"}`)
	u.refuses(400, "POST", "/api/users/bulk-delete", `{"users":["bob","kept"]}`, "Protected")
	u.done(u.DeleteUser("ann"))
	ann.expect(401, "GET", "/api/whoami", "")
	u.done(u.BulkDeleteUsers([]string{"nobody", "bob"}))
	same(t, "users", each(must(u.ListUsers()), name), []string{"guest", "kept"})
}

func TestPermissions(t *testing.T) {
	u := inOwnVHost(t)
	other := u.colleague("management")
	name := other.Username
	u.done(u.UpdatePermissionsIn(u.vhost, name, rabbithole.Permissions{Configure: "^mine", Write: "", Read: ".*"}))
	want := rabbithole.PermissionInfo{User: name, Vhost: u.vhost, Configure: "^mine", Read: ".*"}
	same(t, "permission", must(u.GetPermissionsIn(u.vhost, name)), want)
	same(t, "of the user", must(u.ListPermissionsOf(name)), []rabbithole.PermissionInfo{want})
	same(t, "among all", slices.Contains(must(u.ListPermissions()), want), true)
	u.answers("GET", "/api/vhosts/$v/permissions?columns=configure", "", `[{"configure":".*"},{"configure":"^mine"}]`)
	other.declare("mine", "{}")
	other.refuses(401, "PUT", "/api/queues/$v/yours", "{}", "refused")
	other.refuses(400, "POST", "/api/exchanges/$v/amq.default/publish", `{"routing_key":"mine","payload":"","payload_encoding":"string"}`, "403 ACCESS_REFUSED")
	u.refuses(400, "PUT", "/api/permissions/$v/"+name, `{"read":".*"}`, "[{key_missing,configure},{key_missing,write}]")
	u.refuses(400, "PUT", "/api/permissions/$v/nobody", `{"configure":"","write":"","read":""}`, "vhost_or_user_not_found")
	u.refuses(400, "PUT", "/api/permissions/$v/"+name, `{"configure":"(","write":"","read":""}`, "regular expression")

	u.created(u.UpdateTopicPermissionsIn(u.vhost, name, rabbithole.TopicPermissions{Exchange: "a"}))
	u.done(u.UpdateTopicPermissionsIn(u.vhost, name, rabbithole.TopicPermissions{Exchange: "b", Write: "^w", Read: "^r"}))
	u.done(u.DeleteTopicPermissionsIn(u.vhost, name, "a"))
	left := []rabbithole.TopicPermissionInfo{{User: name, Vhost: u.vhost, Exchange: "b", Write: "^w", Read: "^r"}}
	same(t, "topics", must(u.GetTopicPermissionsIn(u.vhost, name)), left)
	same(t, "topics of the user", must(u.ListTopicPermissionsOf(name)), left)
	same(t, "among all topics", slices.Contains(must(u.ListTopicPermissions()), left[0]), true)
	u.answers("GET", "/api/vhosts/$v/topic-permissions?columns=exchange", "", `[{"exchange":"b"}]`)
	u.answers("GET", "/api/topic-permissions/$v/"+name+"/b?columns=write", "", `[{"write":"^w"}]`)
	u.done(u.ClearTopicPermissionsIn(u.vhost, name))
	u.expect(404, "GET", "/api/topic-permissions/$v/"+name, "")

	u.done(u.ClearPermissionsIn(u.vhost, name))
	other.expect(401, "GET", "/api/queues/$v", "")
	other.answers("GET", "/api/queues", "", "[]")
	u.expect(404, "DELETE", "/api/permissions/$v/"+name, "")
}

func TestPoliciesAndParameters(t *testing.T) {
	u := inOwnVHost(t)
	maker := u.colleague("policymaker")
	u.declare("q", "{}")
	policy := rabbithole.Policy{Vhost: u.vhost, Name: "p", Pattern: "^q", ApplyTo: "queues", Priority: 2, Definition: rabbithole.PolicyDefinition{"max-length": 2.0}}
	u.created(maker.PutPolicy(u.vhost, "p", policy))
	same(t, "policy", *must(maker.GetPolicy(u.vhost, "p")), policy)
	same(t, "policies", append(must(maker.ListPolicies()), must(maker.ListPoliciesIn(u.vhost))...), []rabbithole.Policy{policy, policy})
	operator := rabbithole.OperatorPolicy{Vhost: u.vhost, Name: "o", Pattern: ".", ApplyTo: "queues", Definition: rabbithole.PolicyDefinition{"max-length": 1.0}}
	u.created(u.PutOperatorPolicy(u.vhost, "o", operator))
	same(t, "operator policy", *must(u.GetOperatorPolicy(u.vhost, "o")), operator)
	same(t, "operator policies", append(must(maker.ListOperatorPolicies()), must(maker.ListOperatorPoliciesIn(u.vhost))...), []rabbithole.OperatorPolicy{operator, operator})
	u.publish("q", "a", "b")
	u.answers("GET", "/api/queues/$v/q?columns=messages,policy,operator_policy,effective_policy_definition", "",
		`{"messages":1,"policy":"p","operator_policy":"o","effective_policy_definition":{"max-length":1}}`)
	u.refuses(400, "PUT", "/api/policies/$v/bad", `{"pattern":"","definition":{"max-size":1}}`, "max-size")

	maker.expect(401, "DELETE", "/api/parameters/operator_policy/$v/o", "")
	maker.expect(401, "PUT", "/api/parameters/vhost-limits/$v/limits", `{"value":{}}`)
	maker.expect(401, "PUT", "/api/global-parameters/cluster_name", `{"value":"mine"}`)
	u.done(u.DeleteOperatorPolicy(u.vhost, "o"))
	u.done(maker.DeletePolicy(u.vhost, "p"))
	u.expect(404, "DELETE", "/api/policies/$v/p", "")

	u.created(u.PutRuntimeParameter("vhost-limits", u.vhost, "limits", map[string]int{"max-queues": 5}))
	one := []rabbithole.RuntimeParameter{*must(u.GetRuntimeParameter("vhost-limits", u.vhost, "limits"))}
	same(t, "parameters", must(maker.ListRuntimeParameters()), one)
	same(t, "of the component", must(maker.ListRuntimeParametersFor("vhost-limits")), one)
	same(t, "of another", must(maker.ListRuntimeParametersIn("shovel", u.vhost)), nil)
	u.done(u.DeleteRuntimeParameter("vhost-limits", u.vhost, "limits"))
	u.refuses(400, "PUT", "/api/parameters/shovel/$v/s", `{"value":{}}`, "shovel")

	u.created(maker.PutGlobalParameter("g", []int{1}))
	same(t, "global", must(maker.GetGlobalParameter("g")).Value, any([]any{1.0}))
	same(t, "globals", len(must(maker.ListGlobalParameters())), 1)
	u.done(maker.DeleteGlobalParameter("g"))
}

func TestDefinitions(t *testing.T) {
	u := onOwnBroker(t, config.Ephemeral())
	u.done(u.SetClusterName(rabbithole.ClusterName{Name: "east"}))
	same(t, "cluster name", must(u.GetClusterName()).Name, "east")
	u.declare("q", `{"x-max-length":5}`)
	u.expect(201, "POST", "/api/bindings/$v/e/amq.topic/q/q", `{"routing_key":"#"}`)
	before := u.expect(200, "GET", "/api/definitions?download=a.json", "")
	same(t, "disposition", before.header.Get("Content-Disposition"), "attachment; filename=a.json")

	whole, own := must(u.ListDefinitions()), must(u.ListVhostDefinitions("/"))
	whole.Permissions, whole.Vhosts = nil, nil // rabbit-hole drops the names from the first, and adds statistics to the second
	u.done(u.DeleteQueue("/", "q"))
	u.done(u.UploadDefinitions(whole))
	u.answers("GET", "/api/definitions", "", before.body)
	u.expect(201, "PUT", "/api/vhosts/copy", "")
	u.done(u.UploadVhostDefinitions(own, "copy"))
	same(t, "bindings in the copy", len(must(u.ListQueueBindings("copy", "q"))), 2)

	var form bytes.Buffer
	upload := multipart.NewWriter(&form)
	must(must(upload.CreateFormFile("file", "d.json")).Write([]byte("\uFEFF" + `{"queues":[{"vhost":"/","name":"uploaded","durable":true}],
		"parameters":[{"vhost":"/","component":"shovel","name":"s","value":{}}]}`)))
	testkit.NoError(t, upload.Close())
	got := u.expect(http.StatusOK, "POST", "/api/definitions", form.String(), "Content-Type", upload.FormDataContentType())
	same(t, "unsupported", len(parse[struct{ Unsupported []string }](t, got.body).Unsupported), 1)
	u.expect(200, "GET", "/api/queues/$v/uploaded", "")

	u.refuses(400, "POST", "/api/definitions", `{"queues":[{"vhost":"/","name":"new","durable":true},{"vhost":"/","name":"q","durable":false}]}`, "inequivalent")
	u.expect(404, "GET", "/api/queues/$v/new", "")
	u.refuses(400, "POST", "/api/definitions", `{"bindings":[{"vhost":"/","source":"none","destination":"q","destination_type":"queue"}]}`, "none")
}
