// Package httpapi is the broker's HTTP front end.
package httpapi

import (
	"encoding/json"
	"net/http"
)

type healthReport struct {
	Status string `json:"status"`
	Reason string `json:"reason,omitempty"`
}

// Handler serves GET /healthz. It calls health for every request, from many
// goroutines, and reports the broker as failed when that returns an error.
func Handler(health func() error) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		code, report := http.StatusOK, healthReport{Status: "ok"}
		if err := health(); err != nil {
			code, report = http.StatusServiceUnavailable, healthReport{Status: "failed", Reason: err.Error()}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(report) // fails only when the client has gone
	})
	return mux
}
