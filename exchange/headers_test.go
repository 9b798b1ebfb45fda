package exchange

import (
	"math"
	"reflect"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

func TestHeadersExamples(t *testing.T) {
	type table = wire.Table
	one, two := int64(1), int64(2)
	for name, c := range map[string]struct {
		binding table
		message *message.Message
		takes   bool
	}{
		"all is the default":    {table{"a": one, "b": two}, withHeaders(table{"a": one}), false},
		"all, met":              {table{"x-match": "all", "a": one}, withHeaders(table{"a": one, "b": two}), true},
		"any, met":              {table{"x-match": "any", "a": one, "b": two}, withHeaders(table{"b": two}), true},
		"all of nothing":        {table{"x-a": one}, withKey(""), true},
		"any of nothing":        {table{"x-match": "any", "x-a": one}, withHeaders(table{"x-a": one}), false},
		"all-with-x":            {table{"x-match": "all-with-x", "x-a": one}, withKey(""), false},
		"any-with-x":            {table{"x-match": "any-with-x", "x-a": one}, withHeaders(table{"x-a": one}), true},
		"x-match is never one":  {table{"x-match": "any-with-x"}, withHeaders(table{"x-match": "any-with-x"}), false},
		"X- is not x-":          {table{"X-a": one}, withKey(""), false},
		"void, present":         {table{"a": nil}, withHeaders(table{"a": "b"}), true},
		"void, absent":          {table{"a": nil}, withHeaders(table{"b": nil}), false},
		"integer width":         {table{"a": int64(-1)}, withRawHeaders(rawEntry("a", 'b', 0xFF)), true},
		"float width":           {table{"a": 1.5}, withRawHeaders(rawEntry("a", 'f', 0x3F, 0xC0, 0, 0)), true},
		"integer and float":     {table{"a": one}, withHeaders(table{"a": 1.0}), false},
		"integer and string":    {table{"a": one}, withHeaders(table{"a": "1"}), false},
		"signed zeros":          {table{"a": 0.0}, withHeaders(table{"a": math.Copysign(0, -1)}), false},
		"byte array":            {table{"a": "b"}, withRawHeaders(rawEntry("a", 'x', 0, 0, 0, 1, 'b')), true},
		"true is not only 1":    {table{"a": true}, withRawHeaders(rawEntry("a", 't', 7)), true},
		"timestamp and integer": {table{"a": wire.Timestamp(1)}, withHeaders(table{"a": one}), true},
		"integer and timestamp": {table{"a": one}, withHeaders(table{"a": wire.Timestamp(1)}), false},
		"repeated header": {
			table{"a": one}, withRawHeaders(slices.Concat(rawEntry("a", 'b', 1), rawEntry("a", 'b', 1))), true,
		},
		"only the first of a name counts": {
			table{"a": one}, withRawHeaders(slices.Concat(rawEntry("a", 'b', 2), rawEntry("a", 'b', 1))), false,
		},
		"nested table in another order": {
			table{"t": table{"a": one, "b": two}},
			withRawHeaders(rawEntry("t", 'F', withLength(slices.Concat(rawEntry("b", 'b', 2), rawEntry("a", 'b', 1)))...)),
			true,
		},
	} {
		t.Run(name, func(t *testing.T) {
			router := newFixture(t, Headers, nil)
			router.bind("q", "ignored", c.binding)
			if c.takes {
				router.expect(c.message, "q")
			} else {
				router.expect(c.message)
			}
		})
	}
}

func TestHeadersRefusesBadMatchMode(t *testing.T) {
	router := newFixture(t, Headers, nil)
	for _, mode := range []any{"ALL", "", "-with-x", "any-with-x-with-x", int64(1), nil} {
		if router.Bind(&Binding[queue]{Destination: "q", Arguments: wire.Table{"x-match": mode}}) == nil {
			t.Errorf("x-match %#v was accepted", mode)
		}
	}
	router.expect(withKey(""))
}

func TestHeadersExchangeSetsDefaultMode(t *testing.T) {
	router := newFixture(t, Headers, wire.Table{"x-match": "any"})
	router.bind("inherits", "", wire.Table{"a": true, "b": true})
	router.bind("overrides", "", wire.Table{"a": true, "b": true, "x-match": "all"})
	router.expect(withHeaders(wire.Table{"a": true}), "inherits")
}

func TestHeadersWithThousandsOfConditions(t *testing.T) {
	for _, mode := range []string{"all", "any"} {
		arguments := wire.Table{"x-match": mode}
		for n := range 10_000 {
			arguments[strconv.Itoa(n)] = int64(n)
		}
		router := newFixture(t, Headers, nil)
		b := router.bind("q", "", arguments)
		router.expect(withHeaders(arguments), "q")
		router.expect(withHeaders(wire.Table{"1": int64(2)}))
		router.Unbind(b)
		router.expect(withHeaders(arguments))
	}
}

func naiveHeadersMatch(b *Binding[queue], m *message.Message) bool {
	mode, _ := b.Arguments["x-match"].(string)
	headers := m.Properties.Headers().Decode()
	met, unmet := 0, 0
	for name, want := range b.Arguments {
		if name == "x-match" || strings.HasPrefix(name, "x-") && !strings.HasSuffix(mode, "-with-x") {
			continue
		}
		if got, present := headers[name]; present && (want == nil || reflect.DeepEqual(want, got)) {
			met++
		} else {
			unmet++
		}
	}
	if strings.HasPrefix(mode, "any") {
		return met > 0
	}
	return unmet == 0
}

func TestHeadersMatchesNaiveMatcher(t *testing.T) {
	tables := rapid.MapOfN(rapid.SampledFrom([]string{"a", "b", "", "x-a"}), rapid.SampledFrom([]any{
		nil, int64(1), "1", 1.0, "", true, false, wire.Timestamp(2), wire.Decimal{Value: 1},
		[]any{}, []any{nil}, []any{"1"}, []any{"1", true},
		wire.Table{}, wire.Table{"a": nil}, wire.Table{"a": "1"}, wire.Table{"a": "1", "b": true},
	}), 0, 4)
	modes := rapid.SampledFrom([]string{"all", "any", "all-with-x", "any-with-x"})
	checkAgainstModel(t, Headers,
		func(t *rapid.T) (string, wire.Table) {
			arguments := tables.Draw(t, "arguments")
			arguments["x-match"] = modes.Draw(t, "mode")
			return "", arguments
		},
		func(t *rapid.T) *message.Message { return withHeaders(tables.Draw(t, "headers")) },
		naiveHeadersMatch)
}
