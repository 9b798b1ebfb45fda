package metrics

import (
	"maps"
	"slices"
	"strconv"
	"strings"
	"unicode/utf8"

	dto "github.com/prometheus/client_model/go"

	"github.com/sluicemq/sluice/store"
)

// Families are built here, and not by a registry, which would allocate, hash and
// sort each series on every scrape. Rows come unique and in order, and one row's
// labels serve all of its families.

const prefix = "sluice_"

// family is one metric of a kind of object. It is a counter if its name ends in _total.
type family[T any] struct {
	name, help string
	value      func(*T) float64
}

// row is one object.
type row[T any] struct {
	labels []*dto.LabelPair
	of     T
}

func appendFamilies[T any](dst []*dto.MetricFamily, families []family[T], rows []row[T]) []*dto.MetricFamily {
	if len(rows) == 0 {
		return dst
	}
	for _, f := range families {
		series, pointers, values := make([]dto.Metric, len(rows)), make([]*dto.Metric, len(rows)), make([]float64, len(rows))
		for i := range rows {
			series[i].Label, pointers[i], values[i] = rows[i].labels, &series[i], f.value(&rows[i].of)
		}
		kind := dto.MetricType_GAUGE
		if strings.HasSuffix(f.name, "_total") {
			kind = dto.MetricType_COUNTER
			counters := make([]dto.Counter, len(rows))
			for i := range counters {
				counters[i].Value, series[i].Counter = &values[i], &counters[i]
			}
		} else {
			gauges := make([]dto.Gauge, len(rows))
			for i := range gauges {
				gauges[i].Value, series[i].Gauge = &values[i], &gauges[i]
			}
		}
		dst = append(dst, &dto.MetricFamily{Name: new(prefix + f.name), Help: new(f.help), Type: &kind, Metric: pointers})
	}
	return dst
}

func histogram(name, help string, h store.Histogram) *dto.MetricFamily {
	counts := &dto.Histogram{SampleCount: &h.Count, SampleSum: &h.Sum}
	for _, bound := range slices.Sorted(maps.Keys(h.Buckets)) {
		counts.Bucket = append(counts.Bucket, &dto.Bucket{UpperBound: &bound, CumulativeCount: new(h.Buckets[bound])})
	}
	return &dto.MetricFamily{Name: new(prefix + name), Help: &help, Type: new(dto.MetricType_HISTOGRAM), Metric: []*dto.Metric{{Histogram: counts}}}
}

// label quotes a value that is not UTF-8, for which Prometheus would refuse the whole
// scrape. One that looks quoted is quoted too, so that no two become the same.
func label(name, value string) *dto.LabelPair {
	if !utf8.ValidString(value) || strings.HasPrefix(value, `"`) {
		value = strconv.Quote(value)
	}
	return &dto.LabelPair{Name: &name, Value: &value}
}

// tally is a row of a family that has one label more than its object, such as a reason.
type tally = row[uint64]

func appendTallies(dst []*dto.MetricFamily, name, help string, tallies []tally) []*dto.MetricFamily {
	return appendFamilies(dst, []family[uint64]{{name, help, func(n *uint64) float64 { return float64(*n) }}}, tallies)
}
