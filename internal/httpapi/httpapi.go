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

// Health is the state of a broker. Its methods are called for every request, from
// many goroutines.
type Health interface {
	// Health returns the failure or the damage that there is.
	Health() error
	ShortOfDisk() bool
}

// Handler serves GET /healthz. A broker that is low on disk passes, as it must
// stay in service to be drained.
func Handler(health Health) http.Handler {
	mux := http.NewServeMux()
	mux.HandleFunc("GET /healthz", func(w http.ResponseWriter, _ *http.Request) {
		code, report := http.StatusOK, healthReport{Status: "ok"}
		if err := health.Health(); err != nil {
			code, report = http.StatusServiceUnavailable, healthReport{Status: "failed", Reason: err.Error()}
		} else if health.ShortOfDisk() {
			report = healthReport{Status: "blocked", Reason: "low on disk"}
		}
		w.Header().Set("Content-Type", "application/json")
		w.Header().Set("Cache-Control", "no-store")
		w.WriteHeader(code)
		_ = json.NewEncoder(w).Encode(report) // fails only when the client has gone
	})
	return mux
}
