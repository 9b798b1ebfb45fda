package bench

import (
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestTableComparesMedians(t *testing.T) {
	runs := func(delay time.Duration, counts ...uint64) []outcome {
		outcomes := make([]outcome, len(counts))
		for i, count := range counts {
			outcomes[i] = outcome{completed: count, elapsed: 2 * time.Second}
			outcomes[i].confirm.record(delay)
		}
		return outcomes
	}
	report := Report{Broker: "amqp://ours:5672", Peer: "amqp://theirs:5672", Client: RawClient, DurationSeconds: 2, Runs: 3}
	report.add(Workload{Name: "durable", Goal: 21}, [][]outcome{
		runs(100*time.Microsecond, 9_000_000, 1_200_000, 2),
		runs(200*time.Microsecond, 40_000, 60_000, 50_000),
	})
	var got strings.Builder
	if err := report.WriteTable(&got); err != nil {
		t.Fatal(err)
	}
	const want = `Broker  amqp://ours:5672
Peer    amqp://theirs:5672
Method  raw client, median of 3 × 2 s

Workload  Broker/s  Peer/s   Ratio  Goal  Met
durable    600,000  25,000  24.00×   21×  yes

Latency in ms  Until     p50   p99  p99.9  Peer p50   p99  p99.9
durable        confirm  0.10  0.10   0.10      0.20  0.20   0.20
`
	if diff := cmp.Diff(want, got.String()); diff != "" {
		t.Error(diff)
	}
}

func TestTableComparesWithBaselinesAndShowsGoalsForTheRawClient(t *testing.T) {
	for client, want := range map[Client]string{
		RawClient: `
Workload  Broker/s  Peer/s   Ratio  Goal  Met
drain        1,000      50  20.00×   30×   no

Workload  Baseline  Broker/s  Ratio  Goal  Met
group     drain          800  0.80×  0.7×  yes
goalless  drain          500  0.50×
`,
		LibraryClient: `
Workload  Broker/s  Peer/s   Ratio
drain        1,000      50  20.00×

Workload  Baseline  Broker/s  Ratio
group     drain          800  0.80×
goalless  drain          500  0.50×
`,
	} {
		rate := func(count uint64) []outcome { return []outcome{{completed: count, elapsed: time.Second}} }
		report := Report{Broker: "amqp://ours:5672", Peer: "amqp://theirs:5672", Client: client}
		report.add(Workload{Name: "drain", Goal: 30}, [][]outcome{rate(1000), rate(50)})
		report.add(Workload{Name: "group", Goal: 0.7, Baseline: "drain"}, [][]outcome{rate(800)})
		report.add(Workload{Name: "goalless", Baseline: "drain"}, [][]outcome{rate(500)})
		var got strings.Builder
		if err := report.WriteTable(&got); err != nil {
			t.Fatal(err)
		}
		if !strings.HasSuffix(got.String(), want) {
			t.Errorf("got\n%s\nwant it to end in%s", &got, want)
		}
	}
}
