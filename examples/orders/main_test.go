package main

import (
	"log"
	"regexp"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

func TestSecondRunBillsOnlyNewOrdersAndReplaysAll(t *testing.T) {
	b, err := broker.Start(config.Ephemeral())
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() {
		if err := b.Close(); err != nil {
			t.Error(err)
		}
	})

	var out strings.Builder
	for range 2 {
		if err := run(t.Context(), b.URL(), log.New(&out, "", 0)); err != nil {
			t.Fatal(err)
		}
	}

	const want = `confirmed  A order.eu.placed
confirmed  A order.eu.shipped
confirmed  B order.us.placed
billed     A 42.00
billed     B 19.99
replayed   A order.eu.placed at offset 0
replayed   A order.eu.shipped at offset 1
replayed   B order.us.placed at offset 2
confirmed  C order.eu.placed
confirmed  C order.eu.shipped
confirmed  D order.us.placed
billed     C 42.00
billed     D 19.99
replayed   A order.eu.placed at offset 0
replayed   A order.eu.shipped at offset 1
replayed   B order.us.placed at offset 2
replayed   C order.eu.placed at offset 3
replayed   C order.eu.shipped at offset 4
replayed   D order.us.placed at offset 5
`
	if diff := cmp.Diff(want, letterOrders(out.String())); diff != "" {
		t.Errorf("output differs (-want +got):\n%s", diff)
	}
}

// letterOrders renames the random order IDs to A, B, C... as they first appear.
func letterOrders(output string) string {
	letters := map[string]string{}
	return regexp.MustCompile(`[A-Z2-7]{8}`).ReplaceAllStringFunc(output, func(id string) string {
		if letters[id] == "" {
			letters[id] = string(rune('A' + len(letters)))
		}
		return letters[id]
	})
}
