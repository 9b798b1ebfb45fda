package bench

import (
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
)

func TestABaselineRunsOnceAndFirst(t *testing.T) {
	var got []string
	for _, workload := range withBaselines(must(Select([]string{"group", "stream-topic", "drain", "group-ordered"}))) {
		got = append(got, workload.Name)
	}
	if diff := cmp.Diff([]string{"drain", "group", "stream-replay", "stream-topic", "group-ordered"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestThePeerIsSparedWhatNeedsSluice(t *testing.T) {
	plan := tinyPlan(fakeAddress, "group", "group-ordered", "stream-filter", "stream-topic", "delay")
	plan.Peer = must(ParseAddress("amqp://theirs"))
	for _, workload := range plan.Workloads {
		if sides := plan.sides(workload); len(sides) != 1 || sides[0] != plan.Broker {
			t.Errorf("%s runs on %v", workload.Name, sides)
		}
	}
}

func TestAnotherBrokerIsRefusedOrSkipsWhatNeedsSluice(t *testing.T) {
	broker := newFakeBroker()
	plan := tinyPlan(fakeAddress, "transient", "group", "stream-filter")
	_, err := broker.run(t.Context(), plan)
	requireError(t, err, `group needs Sluice's consumer groups, exact filters or delayed exchange, but amqp://ours:5672 is "Fake"`)
	if len(broker.declared) > 0 {
		t.Errorf("declared %v before refusing", broker.declared)
	}

	plan.SkipUnsupported = true
	report, err := broker.run(t.Context(), plan)
	if err != nil {
		t.Fatal(err)
	}
	var table strings.Builder
	if err := report.WriteTable(&table); err != nil {
		t.Fatal(err)
	}
	if len(report.Results) != 1 || !strings.HasSuffix(table.String(), "delayed exchange: group, stream-filter\n") {
		t.Errorf("want transient alone and the others named as skipped, got\n%s", &table)
	}
}
