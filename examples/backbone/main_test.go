package main

import (
	"log"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

const firstRun = `Declare
Publish each payment twice
Replay the payments
  offset 0: alice pays 10
  offset 1: bob pays 20
  offset 2: alice pays 30
  offset 3: bob pays 40
Audit, and stop halfway
  offset 0: alice pays 10
  offset 1: bob pays 20
Resume the audit
  offset 2: alice pays 30
  offset 3: bob pays 40
Notify, with two workers
  offset 0: alice pays 10
  offset 2: alice pays 30
  offset 1: bob pays 20
  offset 3: bob pays 40
Bill, and crash before the commit
  offset 0: alice pays 10
Bill again
  offset 0: alice pays 10
  offset 1: bob pays 20
  offset 2: alice pays 30
  offset 3: bob pays 40
Replay the receipts
  offset 0: alice pays 10, with thanks
  offset 1: bob pays 20, with thanks
  offset 2: alice pays 30, with thanks
  offset 3: bob pays 40, with thanks
`

const secondRun = `Declare
Publish each payment twice
Replay the payments
  offset 0: alice pays 10
  offset 1: bob pays 20
  offset 2: alice pays 30
  offset 3: bob pays 40
  offset 4: alice pays 10
  offset 5: bob pays 20
  offset 6: alice pays 30
  offset 7: bob pays 40
Audit, and stop halfway
  offset 4: alice pays 10
  offset 5: bob pays 20
Resume the audit
  offset 6: alice pays 30
  offset 7: bob pays 40
Notify, with two workers
  offset 4: alice pays 10
  offset 6: alice pays 30
  offset 5: bob pays 20
  offset 7: bob pays 40
Bill, and crash before the commit
  offset 4: alice pays 10
Bill again
  offset 4: alice pays 10
  offset 5: bob pays 20
  offset 6: alice pays 30
  offset 7: bob pays 40
Replay the receipts
  offset 0: alice pays 10, with thanks
  offset 1: bob pays 20, with thanks
  offset 2: alice pays 30, with thanks
  offset 3: bob pays 40, with thanks
  offset 4: alice pays 10, with thanks
  offset 5: bob pays 20, with thanks
  offset 6: alice pays 30, with thanks
  offset 7: bob pays 40, with thanks
`

func TestEachPaymentGetsOneReceiptOverTwoRuns(t *testing.T) {
	b, err := broker.Start(config.Ephemeral())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})

	for i, want := range []string{firstRun, secondRun} {
		var out strings.Builder
		if err := run(t.Context(), b.URL(), log.New(&out, "", 0)); err != nil {
			t.Fatalf("run %d: %v, after:\n%s", i+1, err, &out)
		}
		if diff := cmp.Diff(want, sortNotifiedByAccount(out.String())); diff != "" {
			t.Errorf("run %d differs (-want +got):\n%s", i+1, diff)
		}
	}
}

// sortNotifiedByAccount keeps each account's order, which is all that the group promises.
func sortNotifiedByAccount(output string) string {
	return regexp.MustCompile(`Notify.*\n(  .*\n)+`).ReplaceAllStringFunc(output, func(step string) string {
		lines := slices.Collect(strings.Lines(step))
		account := func(line string) string { return strings.Fields(line)[2] }
		slices.SortStableFunc(lines[1:], func(a, b string) int { return strings.Compare(account(a), account(b)) })
		return strings.Join(lines, "")
	})
}
