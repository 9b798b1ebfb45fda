package api

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"
)

// contract is a transport that fails a request whose answer is not as described.
type contract []*operation

type operation struct {
	routers.Route
	pattern   *regexp.Regexp
	succeeded atomic.Bool
}

func loadContract() (all contract, err error) {
	doc, err := openapi3.NewLoader().LoadFromFile("../../internal/httpapi/openapi.yaml")
	if err != nil {
		return nil, err
	}
	openapi3filter.RegisterBodyDecoder("application/x-tar", openapi3filter.FileBodyDecoder)
	wildcard := regexp.MustCompile(`\{\w+\}`)
	for path, item := range doc.Paths.Map() {
		for method, described := range item.Operations() {
			all = append(all, &operation{
				Spec: doc, Path: path, PathItem: item, Method: method, Operation: described,
				pattern: regexp.MustCompile("^" + wildcard.ReplaceAllString(path, "[^/]+") + "/?$"),
			})
		}
	}
	slices.SortFunc(all, func(a, b *operation) int { return strings.Compare(a.Path, b.Path) }) // literals first
	return all, nil
}

var transport = &http.Transport{DisableKeepAlives: true, ExpectContinueTimeout: patience}

func (c contract) RoundTrip(request *http.Request) (*http.Response, error) {
	response, err := transport.RoundTrip(request)
	if err != nil {
		return nil, err
	}
	body, err := io.ReadAll(response.Body)
	if _ = response.Body.Close(); err != nil {
		return nil, err
	}
	response.Body = io.NopCloser(bytes.NewReader(body))
	i := slices.IndexFunc(c, func(o *operation) bool {
		return o.Method == request.Method && o.pattern.MatchString(request.URL.EscapedPath())
	})
	if i < 0 {
		return response, nil
	}
	if response.StatusCode < http.StatusMultipleChoices {
		c[i].succeeded.Store(true)
	}
	err = openapi3filter.ValidateResponse(request.Context(), &openapi3filter.ResponseValidationInput{
		RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: &c[i].Route},
		Status:                 response.StatusCode, Header: response.Header, Body: io.NopCloser(bytes.NewReader(body)),
		Options: &openapi3filter.Options{IncludeResponseStatus: true, ExcludeResponseBody: request.URL.Query().Has("columns")},
	})
	if err != nil {
		return nil, fmt.Errorf("the answer is not as openapi.yaml describes: %w", err)
	}
	return response, nil
}

func (c contract) checkAllSucceeded() error {
	var untried []string
	for _, o := range c {
		if !o.succeeded.Load() {
			untried = append(untried, o.Method+" "+o.Path)
		}
	}
	if untried != nil {
		return fmt.Errorf("no test has used these routes:\n%s", strings.Join(untried, "\n"))
	}
	return nil
}
