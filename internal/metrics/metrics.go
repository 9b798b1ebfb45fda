// Package metrics serves the broker's counts to Prometheus. It reads them when it
// is scraped, so it costs nothing otherwise.
package metrics

import (
	"net/http"
	"runtime"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/prometheus/client_golang/prometheus/promhttp"
	dto "github.com/prometheus/client_model/go"

	"github.com/sluicemq/sluice/internal/amqp"
	"github.com/sluicemq/sluice/internal/version"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/store"
)

// maxScrapes bounds the memory of scrapes that are under way. One more gets 503.
const maxScrapes = 4

// Sources are the parts of a running broker.
type Sources struct {
	Store       *store.Store
	VHosts      *vhost.Set
	AMQP        *amqp.Server
	MemoryLimit int64
}

// Handler serves the metrics of every vhost. It checks no login.
func Handler(s Sources) http.Handler {
	process := prometheus.NewRegistry()
	process.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}),
		prometheus.NewGaugeFunc(prometheus.GaugeOpts{
			Name: prefix + "build_info", Help: "Always 1, with the versions as labels.",
			ConstLabels: prometheus.Labels{"version": version.String(), "go_version": runtime.Version()},
		}, func() float64 { return 1 }))

	return promhttp.HandlerFor(prometheus.GathererFunc(func() ([]*dto.MetricFamily, error) {
		families, err := process.Gather()
		return appendVHosts(appendBroker(families, s), s.VHosts), err
	}), promhttp.HandlerOpts{MaxRequestsInFlight: maxScrapes, ErrorHandling: promhttp.ContinueOnError})
}
