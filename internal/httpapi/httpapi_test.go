package httpapi_test

import (
	"errors"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/httpapi"
)

func TestHandler(t *testing.T) {
	var health error
	handler := httpapi.Handler(func() error { return health })

	for _, tc := range []struct {
		method, path string
		health       error
		code         int
		body         string
	}{
		{http.MethodGet, "/healthz", nil, http.StatusOK, `{"status":"ok"}`},
		{
			http.MethodGet, "/healthz", errors.New(`sync "wal": disk full`),
			http.StatusServiceUnavailable, `{"status":"failed","reason":"sync \"wal\": disk full"}`,
		},
		{http.MethodPost, "/healthz", nil, http.StatusMethodNotAllowed, "Method Not Allowed"},
		{http.MethodGet, "/", nil, http.StatusNotFound, "404 page not found"},
	} {
		health = tc.health
		reply := httptest.NewRecorder()
		handler.ServeHTTP(reply, httptest.NewRequest(tc.method, tc.path, http.NoBody))
		if body := strings.TrimSpace(reply.Body.String()); reply.Code != tc.code || body != tc.body {
			t.Errorf("%s %s: got %d %s, want %d %s", tc.method, tc.path, reply.Code, body, tc.code, tc.body)
		}
	}
}
