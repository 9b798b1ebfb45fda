package bench

import (
	"time"

	"github.com/HdrHistogram/hdrhistogram-go"
)

const (
	maxLatency    = 10 * time.Minute
	latencyDigits = 2
	// sparseSampling spares fast publishers and consumers most clock readings.
	sparseSampling sampling = 16
	fullSampling   sampling = 1
)

// sampling is how many messages share one latency sample: a power of two.
type sampling uint64

func (s sampling) takes(sequence uint64) bool { return sequence&uint64(s-1) == 0 }

// Latency is a distribution of delays, to two significant digits.
type Latency struct {
	Samples    int64 `json:"samples"`
	P50Micros  int64 `json:"p50_us"`
	P99Micros  int64 `json:"p99_us"`
	P999Micros int64 `json:"p999_us"`
	MaxMicros  int64 `json:"max_us"`
}

// histogram is empty and ready in its zero value.
type histogram struct{ micros *hdrhistogram.Histogram }

func (h *histogram) allocate() {
	if h.micros == nil {
		h.micros = hdrhistogram.New(1, maxLatency.Microseconds(), latencyDigits)
	}
}

func (h *histogram) record(delay time.Duration) {
	h.allocate()
	_ = h.micros.RecordValue(min(max(delay, 0), maxLatency).Microseconds()) // fails only out of range
}

func (h *histogram) merge(other histogram) {
	if other.micros != nil {
		h.allocate()
		h.micros.Merge(other.micros)
	}
}

// summary returns nil if nothing was recorded.
func (h *histogram) summary() *Latency {
	if h.micros == nil {
		return nil
	}
	return &Latency{
		Samples:    h.micros.TotalCount(),
		P50Micros:  h.micros.ValueAtPercentile(50),
		P99Micros:  h.micros.ValueAtPercentile(99),
		P999Micros: h.micros.ValueAtPercentile(99.9),
		MaxMicros:  h.micros.Max(),
	}
}
