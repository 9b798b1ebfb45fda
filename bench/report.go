package bench

import (
	"encoding/json"
	"io"
	"slices"
)

// Report is what a plan measured. Its addresses carry no login.
type Report struct {
	Broker          string   `json:"broker"`
	Peer            string   `json:"peer,omitempty"`
	Client          Client   `json:"client"`
	DurationSeconds float64  `json:"duration_seconds"`
	Runs            int      `json:"runs"`
	Results         []Result `json:"results"`
	// Skipped names the workloads that the broker lacks the features for.
	Skipped []string `json:"skipped,omitempty"`
}

// Result is one workload's figures. Ratio compares Broker with Peer, or with the
// same broker's result for the workload Baseline. Goal is the Ratio to reach, and
// is set only for the raw client and a workload that has one.
type Result struct {
	Workload string       `json:"workload"`
	Broker   Measurement  `json:"broker"`
	Peer     *Measurement `json:"peer,omitempty"`
	Baseline string       `json:"baseline,omitempty"`
	Ratio    float64      `json:"ratio,omitempty"`
	Goal     float64      `json:"goal,omitempty"`
}

// Measurement sums up one broker's runs of a workload.
type Measurement struct {
	// Rate is the median of the runs' rates.
	Rate float64    `json:"rate"`
	Runs []RunCount `json:"runs"`

	// Each latency is nil where the workload has none.
	Confirm  *Latency `json:"confirm_latency,omitempty"`
	Delivery *Latency `json:"delivery_latency,omitempty"`
	Declare  *Latency `json:"declare_latency,omitempty"`
}

// RunCount is the messages, or declares, that one run completed.
type RunCount struct {
	Completed uint64  `json:"completed"`
	Seconds   float64 `json:"seconds"`
	Rate      float64 `json:"rate"`
}

// add takes the broker's outcomes and then, if any, the peer's.
func (r *Report) add(workload Workload, sides [][]outcome) {
	result := Result{Workload: workload.Name, Broker: summarize(sides[0])}
	if len(sides) > 1 {
		peer := summarize(sides[1])
		result.Peer, result.Ratio = &peer, result.Broker.Rate/peer.Rate
	}
	for _, earlier := range r.Results {
		if earlier.Workload == workload.Baseline {
			result.Baseline, result.Ratio = earlier.Workload, result.Broker.Rate/earlier.Broker.Rate
		}
	}
	if result.Ratio > 0 && r.hasGoals() {
		result.Goal = workload.Goal
	}
	r.Results = append(r.Results, result)
}

// hasGoals is false for a library, which reaches its own limit before the broker's.
func (r Report) hasGoals() bool { return r.Client == RawClient }

func summarize(outcomes []outcome) Measurement {
	var confirm, delivery, declare histogram
	runs, rates := make([]RunCount, len(outcomes)), make([]float64, len(outcomes))
	for i, o := range outcomes {
		rates[i] = float64(o.completed) / o.elapsed.Seconds()
		runs[i] = RunCount{Completed: o.completed, Seconds: o.elapsed.Seconds(), Rate: rates[i]}
		confirm.merge(o.confirm)
		delivery.merge(o.delivery)
		declare.merge(o.declare)
	}
	slices.Sort(rates)
	median := (rates[(len(rates)-1)/2] + rates[len(rates)/2]) / 2
	return Measurement{Rate: median, Runs: runs, Confirm: confirm.summary(), Delivery: delivery.summary(), Declare: declare.summary()}
}

// WriteJSON writes the report for a program to read.
func (r Report) WriteJSON(w io.Writer) error {
	encoder := json.NewEncoder(w)
	encoder.SetIndent("", "  ")
	return encoder.Encode(r)
}
