package apiclient

import (
	"errors"
	"net/url"
	"strings"
)

// Path is the escaped path and query of a request.
type Path struct {
	path, query string
	err         error
}

// Metrics is the path of the Prometheus metrics.
var Metrics = Path{path: "/metrics"}

// API returns the path of these segments under /api. A request for a path with
// an empty segment fails, as it would reach the route above the one meant.
func API(segments ...string) Path { return Path{path: "/api"}.Join(segments...) }

// Join returns the path with more segments.
func (p Path) Join(segments ...string) Path {
	for _, segment := range segments {
		escaped := url.PathEscape(segment)
		switch segment {
		case "":
			p.err = errors.New("a name cannot be empty")
		case ".", "..":
			escaped = strings.Repeat("%2E", len(segment))
		}
		p.path += "/" + escaped
	}
	return p
}

// With returns the path with one more query parameter.
func (p Path) With(name, value string) Path {
	separator := "&"
	if p.query == "" {
		separator = "?"
	}
	p.query += separator + url.Values{name: {value}}.Encode()
	return p
}

func (p Path) String() string { return p.path + p.query }
