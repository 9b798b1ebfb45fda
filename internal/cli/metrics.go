package cli

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"math"
	"net/http"
	"regexp"
	"slices"
	"strings"

	"github.com/prometheus/common/expfmt"
	"github.com/prometheus/common/model"
	"github.com/spf13/cobra"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/cli/terminal"
)

func metricsCommand() *cobra.Command {
	return command{
		use: "metrics [PATTERN]", short: "Print the Prometheus metrics",
		long:     "PATTERN is a regular expression for their names. The user needs the tag monitoring.",
		examples: []string{"sluice metrics", "sluice metrics 'lag|sync' --json"},
		run:      showMetrics,
	}.build()
}

func showMetrics(s *session, args []string) error {
	pattern, err := regexp.Compile(strings.Join(args, ""))
	if err != nil {
		return err
	}
	answer, err := s.client.Do(s.ctx, apiclient.Request{Method: http.MethodGet, Path: apiclient.Metrics})
	if err != nil {
		return err
	}
	parser := expfmt.NewTextParser(model.UTF8Validation)
	families, err := parser.TextToMetricFamilies(bytes.NewReader(answer.Body))
	if err != nil {
		return fmt.Errorf("%s gave no Prometheus metrics: %w", s.client, err)
	}
	var text strings.Builder
	samples := []sample{}
	for _, name := range slices.Sorted(maps.Keys(families)) {
		if !pattern.MatchString(name) {
			continue
		}
		var vector model.Vector
		if s.json {
			vector, err = expfmt.ExtractSamples(&expfmt.DecodeOptions{}, families[name])
			samples = appendSamples(samples, vector)
		} else {
			_, err = expfmt.MetricFamilyToText(&text, families[name])
		}
		if err != nil {
			return err
		}
	}
	switch {
	case s.json:
		return terminal.JSON(s.stdout, samples)
	case terminal.Is(s.stdout):
		_, err = io.WriteString(s.stdout, terminal.Lines(text.String()))
	default:
		_, err = io.WriteString(s.stdout, text.String())
	}
	return err
}

type sample struct {
	Name   model.LabelValue `json:"name"`
	Labels model.Metric     `json:"labels"`
	Value  *float64         `json:"value"` // null for what JSON has no number for
}

func appendSamples(samples []sample, vector model.Vector) []sample {
	for _, found := range vector {
		next := sample{Name: found.Metric[model.MetricNameLabel], Labels: found.Metric}
		delete(next.Labels, model.MetricNameLabel)
		if value := float64(found.Value); !math.IsNaN(value) && !math.IsInf(value, 0) {
			next.Value = &value
		}
		samples = append(samples, next)
	}
	return samples
}
