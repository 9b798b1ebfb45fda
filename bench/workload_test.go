package bench

import (
	"testing"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

func TestEveryWorkloadRunsAgainstSluice(t *testing.T) {
	sluice, err := broker.Start(config.Ephemeral())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := sluice.Close(); err != nil {
			t.Error(err)
		}
	})
	for _, client := range []Client{RawClient, LibraryClient} {
		for _, workload := range Workloads() {
			t.Run(string(client)+"/"+workload.Name, func(t *testing.T) {
				plan := tinyPlan(sluice.URL(), workload.Name)
				plan.Client = client
				report, err := Run(t.Context(), plan)
				if err != nil {
					t.Fatal(err)
				}
				result := report.Results[len(report.Results)-1]
				if runs := result.Broker.Runs; runs[0].Completed == 0 {
					t.Errorf("nothing was completed: %+v", runs)
				}
				if result.Workload != workload.Name || result.Baseline != workload.Baseline {
					t.Errorf("got %s compared with %q, want it compared with %q", result.Workload, result.Baseline, workload.Baseline)
				}
			})
		}
	}
}
