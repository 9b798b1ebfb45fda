package cli

import (
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/internal/cli/messages"
	"github.com/sluicemq/sluice/internal/wire"
)

func TestPairsKeepTheTypesOfJSON(t *testing.T) {
	got := pairs{}
	for _, text := range []string{"n=9007199254740993", "x=1.5", "yes=true", `quoted="7"`, "zip=007", "eq=a=b", "empty=", "padded= 1", `list=[1,"a"]`, `{"inner":{"k":null}}`} {
		if err := got.Set(text); err != nil {
			t.Errorf("%s: %v", text, err)
		}
	}
	want := pairs{
		"n": int64(9007199254740993), "x": 1.5, "yes": true, "quoted": "7", "zip": "007", "eq": "a=b", "empty": "", "padded": " 1",
		"list": []any{int64(1), "a"}, "inner": wire.Table{"k": nil},
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
	for _, text := range []string{"bare", "=1", "list=[1,", `{"a":1} x`, "n=99999999999999999999", "bytes=\xff"} {
		if got.Set(text) == nil {
			t.Errorf("%q was accepted", text)
		}
	}
}

func TestPlaces(t *testing.T) {
	const refused = ""
	for text, want := range map[string]messages.Place{
		"first": "first", "+7": "7", "-10": "-10", "30m": "30m", "1M": "1M", "7d": "7D", "1h30m": "5400s",
		"2026-03-01": "2026-02-28T22:00:00Z", "2026-03-01 14:30": "2026-03-01T12:30:00Z",
		"2026-03-01 14:30:05.250": "2026-03-01T12:30:05.25Z", "2026-03-01T14:30:00-01:00": "2026-03-01T15:30:00Z",
		"": refused, "1.5": refused, "-5m": refused, "500ms": refused, "2026-02-30": refused, "yesterday": refused,
	} {
		if got, err := parsePlace(text, time.FixedZone("", 2*60*60)); got != want || (err != nil) != (want == refused) {
			t.Errorf("%q gave %q, %v; want %q", text, got, err, want)
		}
	}
}
