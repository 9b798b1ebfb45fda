package wire_test

import (
	"encoding/json"
	"math"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/internal/wire"
)

func TestTableSurvivesJSON(t *testing.T) {
	want := wire.Table{
		"large": int64(math.MaxInt64), "whole": 2.0, "half": 0.5, "huge": 1e300, "text": "é<", "flag": true, "void": nil,
		"nested": wire.Table{"list": []any{int64(-1), []any{}, wire.Table{}}},
	}
	text, err := json.Marshal(want)
	if err != nil {
		t.Fatal(err)
	}
	var got wire.Table
	if err := json.Unmarshal(text, &got); err != nil {
		t.Fatal(err)
	}
	if diff := cmp.Diff(want, got); diff != "" {
		t.Error(diff)
	}
}

func TestValuesThatJSONLacks(t *testing.T) {
	for want, table := range map[string]wire.Table{
		`{}`:                                 nil,
		`{"v":1700000000}`:                   {"v": wire.Timestamp(1700000000)},
		`{"v":-12.34}`:                       {"v": wire.Decimal{Scale: 2, Value: -1234}},
		`{"v":["NaN","+Inf"]}`:               {"v": []any{math.NaN(), math.Inf(1)}},
		`{"v":"Not UTF-8, base64 is: /wA="}`: {"v": "\xff\x00"},
	} {
		if got, err := json.Marshal(table); string(got) != want {
			t.Errorf("got %s, %v; want %s", got, err, want)
		}
	}
}

func TestWhichJSONIsATable(t *testing.T) {
	nested := func(depth int) string { return strings.Repeat(`{"a":`, depth) + "1" + strings.Repeat("}", depth) }
	for text, refusal := range map[string]string{
		`[]`: "", `null`: "", nested(wire.MaxTableDepth): "",

		nested(wire.MaxTableDepth + 1): "nest deeper",
		`[1]`:                          "array",
		`"x"`:                          "string",
		`{"n":9223372036854775808}`:    "64 bits",
		`{"n":1e999}`:                  "64 bits",

		`{"a":[{"` + strings.Repeat("k", 256) + `":1}]}`: "255 bytes",
	} {
		var table wire.Table
		err := json.Unmarshal([]byte(text), &table)
		if err == nil {
			err = table.Encode().Validate()
		}
		if (err == nil) != (refusal == "") || err != nil && !strings.Contains(err.Error(), refusal) {
			t.Errorf("%.40s: got %v, want %q", text, err, refusal)
		}
	}
}
