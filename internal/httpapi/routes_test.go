package httpapi

import (
	"net/url"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/google/go-cmp/cmp"
)

func TestOpenAPIHasEveryRouteAndNoOther(t *testing.T) {
	doc, err := openapi3.NewLoader().LoadFromData(openAPI)
	if err != nil {
		t.Fatal(err)
	}
	if err := doc.Validate(t.Context()); err != nil {
		t.Fatal(err)
	}
	described, served := map[string]access{}, map[string]access{}
	for path, item := range doc.Paths.Map() {
		for method, operation := range item.Operations() {
			who, _ := operation.Extensions["x-access"].(string)
			described[method+" "+path] = access(who)
			if open := operation.Security != nil; open != (access(who) == anyone) {
				t.Errorf("%s %s: security and x-access disagree", method, path)
			}
		}
	}
	for _, r := range routes() {
		served[r.method+" "+r.path] = r.access
	}
	if diff := cmp.Diff(described, served); diff != "" {
		t.Errorf("-openapi.yaml +routes.go:\n%s", diff)
	}
}

func TestRouterReadsNamesAsTheyWereSent(t *testing.T) {
	const queue = "/api/queues/{vhost}/{name}"
	all := newRouter(routes())
	for _, tc := range []struct{ method, target, route, name string }{
		{"GET", "/api/queues/%2F/a%2Fb", queue, "a/b"},
		{"GET", "/api/queues/%2f/é|", queue, "é|"},
		{"GET", "/api/queues/v/..", queue, ".."},
		{"GET", "/api/queues/v/%2E", queue, "."},
		{"GET", "/api/queues/v/a+b%20c%25", queue, "a+b c%"},
		{"GET", "/api/queues/v/%FF", queue, "\xff"},
		{"HEAD", "/api/queues/v/q/", queue, "q"},
		{"GET", "/api/queues/detailed", "/api/queues/detailed", ""},
		{"GET", "/api/connections/username/channels", "/api/connections/username/{user}", ""},
		{"PUT", "/api/users/bulk-delete", "/api/users/{user}", ""},
		{"DELETE", "/api/topic-permissions/v/u/", "", ""},
		{"DELETE", "/api/queues/v//contents", "", ""},
		{"POST", "/api/exchanges/v//publish", "/api/exchanges/{vhost}/{name}/publish", "amq.default"},
		{"GET", "/", "", ""},
		{"OPTIONS", "*", "", ""},
	} {
		target, err := url.ParseRequestURI(tc.target)
		if err != nil {
			t.Fatal(err)
		}
		path := ""
		found, values, _ := all.find(tc.method, target)
		if found != nil {
			path = found.path
		}
		if path != tc.route || values["name"] != tc.name {
			t.Errorf("%s %s: got %q and the name %q", tc.method, tc.target, path, values["name"])
		}
	}
}
