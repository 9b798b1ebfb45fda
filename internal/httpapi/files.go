package httpapi

import (
	_ "embed" // for the description of the API
	"net/http"
)

// These are the answers that are not JSON.

func (r *request) metrics() error {
	r.options.Metrics.ServeHTTP(r.out, r.in)
	return nil
}

func (r *request) backup() error {
	r.out.Header().Set("Content-Type", "application/x-tar")
	r.out.Header().Set("Content-Disposition", `attachment; filename="sluice-backup.tar"`)
	if r.in.Method == http.MethodHead {
		return nil
	}
	r.logAction("taking a backup")
	return r.store.Backup(r.in.Context(), r.out)
}

//go:embed openapi.yaml
var openAPI []byte

func (r *request) description() error {
	r.out.Header().Set("Content-Type", "application/yaml")
	_, err := r.out.Write(openAPI)
	return err
}
