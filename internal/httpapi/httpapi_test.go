package httpapi_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/httpapi"
)

type health struct {
	err     error
	blocked bool
}

func (h health) Health() error     { return h.err }
func (h health) ShortOfDisk() bool { return h.blocked }

func TestHandler(t *testing.T) {
	for _, tc := range []struct {
		method, path string
		health       health
		code         int
		body         string
	}{
		{http.MethodGet, "/healthz", health{}, http.StatusOK, `{"status":"ok"}`},
		{
			http.MethodGet, "/healthz", health{err: errors.New(`sync "wal": disk full`), blocked: true},
			http.StatusServiceUnavailable, `{"status":"failed","reason":"sync \"wal\": disk full"}`,
		},
		{http.MethodGet, "/healthz", health{blocked: true}, http.StatusOK, `{"status":"blocked","reason":"low on disk"}`},
		{http.MethodPost, "/healthz", health{}, http.StatusMethodNotAllowed, "Method Not Allowed"},
		{http.MethodGet, "/", health{}, http.StatusNotFound, "404 page not found"},
	} {
		reply := httptest.NewRecorder()
		httpapi.Handler(tc.health).ServeHTTP(reply, httptest.NewRequest(tc.method, tc.path, http.NoBody))
		if body := strings.TrimSpace(reply.Body.String()); reply.Code != tc.code || body != tc.body {
			t.Errorf("%s %s: got %d %s, want %d %s", tc.method, tc.path, reply.Code, body, tc.code, tc.body)
		}
	}
}
