package httpapi

import (
	"net/http"
	"net/url"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
)

type route struct {
	method, path string
	access       access
	handle       func(*request) error
}

// router stands in for http.ServeMux, which rewrites paths with a queue named ".."
// and refuses RabbitMQ's overlapping patterns. Its routes are ordered so that a
// literal segment comes before a wildcard in the same place.
type router []pattern

type pattern struct {
	route
	segments []string
}

func newRouter(routes []route) (all router) {
	for _, r := range routes {
		all = append(all, pattern{r, strings.Split(r.path, "/")[1:]})
	}
	// "{" sorts after every letter.
	slices.SortStableFunc(all, func(a, b pattern) int { return slices.Compare(a.segments, b.segments) })
	return all
}

// find returns the route and the values of its wildcards, or else the methods that
// the path has.
func (all router) find(method string, target *url.URL) (found *route, values map[string]string, allowed []string) {
	segments := splitPath(target)
	// In a DELETE the slash may be all that is left of a name, and must not widen it.
	if last := len(segments) - 1; last > 0 && segments[last] == "" && method != http.MethodDelete {
		segments = segments[:last]
	}
	if len(segments) > 4 && segments[1] == "exchanges" && segments[3] == "" {
		segments[3] = wire.DefaultExchangeAlias
	}
	if method == http.MethodHead {
		method = http.MethodGet
	}
	for i := range all {
		switch p := &all[i]; {
		case !p.matches(segments):
		case p.method == method:
			return &p.route, p.values(segments), nil
		case p.method == http.MethodGet:
			allowed = append(allowed, http.MethodGet, http.MethodHead)
		default:
			allowed = append(allowed, p.method)
		}
	}
	slices.Sort(allowed)
	return nil, nil, slices.Compact(allowed)
}

// splitPath reads the path as it was sent. URL.EscapedPath would turn %2F into a
// slash if the client left any other character unescaped.
func splitPath(target *url.URL) []string {
	if target.RawPath == "" {
		return strings.Split(target.Path, "/")[1:]
	}
	segments := strings.Split(target.RawPath, "/")[1:]
	for i, segment := range segments {
		segments[i], _ = url.PathUnescape(segment) // the server has refused bad escapes
	}
	return segments
}

func (p *pattern) matches(segments []string) bool {
	return slices.EqualFunc(p.segments, segments, func(want, got string) bool {
		return want == got || want[0] == '{' && got != ""
	})
}

func (p *pattern) values(segments []string) map[string]string {
	values := map[string]string{}
	for i, segment := range p.segments {
		if segment[0] == '{' {
			values[strings.Trim(segment, "{}")] = segments[i]
		}
	}
	return values
}
