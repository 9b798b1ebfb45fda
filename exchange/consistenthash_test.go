package exchange

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

func forEachAlgorithm(t *testing.T, test func(t *testing.T, arguments wire.Table)) {
	for _, algorithm := range []string{"ring", "jump"} {
		t.Run(algorithm, func(t *testing.T) { test(t, wire.Table{"x-algorithm": algorithm}) })
	}
}

// bindWeights binds the queues q0, q1 and so on.
func (f fixture) bindWeights(weights ...int) (bound []*Binding[queue]) {
	for n, weight := range weights {
		bound = append(bound, f.bind(numberedQueue(n), strconv.Itoa(weight), nil))
	}
	return bound
}

// placed returns the queue of each message that build makes of 0, 1 and so on,
// or "" where there is none.
func (f fixture) placed(messages int, build func(n int) *message.Message) []queue {
	queues := make([]queue, messages)
	for n := range queues {
		routed := f.Route(build(n), nil)
		if len(routed) > 1 {
			f.t.Fatalf("message %d went to %v", n, routed)
		}
		copy(queues[n:], routed)
	}
	return queues
}

func (f fixture) mapping(keys int) []queue { return f.placed(keys, sentTo("key-N")) }

// expectShares allows four standard deviations of a fair draw.
func expectShares(t *testing.T, mapping []queue, weights ...int) {
	t.Helper()
	counts, total := map[queue]float64{}, 0
	for _, q := range mapping {
		counts[q]++
	}
	for _, weight := range weights {
		total += weight
	}
	for n, weight := range weights {
		want := float64(len(mapping)*weight) / float64(total)
		if got := counts[numberedQueue(n)]; math.Abs(got-want) > 4*math.Sqrt(want) {
			t.Errorf("weights %v: queue %d has %v keys, want about %.0f", weights, n, got, want)
		}
	}
}

func TestHashSplitsByWeight(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, arguments wire.Table) {
		for _, weights := range [][]int{
			{1, 1, 1, 1}, slices.Repeat([]int{1}, 50), {1, 0, 2, 7}, {10_000, 100, 5000},
		} {
			router := newFixture(t, ConsistentHash, arguments)
			router.bindWeights(weights...)
			expectShares(t, router.mapping(50_000), weights...)
		}
	})
}

func TestHashWithoutSharesIsUnroutable(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, arguments wire.Table) {
		router := newFixture(t, ConsistentHash, arguments)
		for _, weight := range []string{"", "-1", "10001", "1.0", " 1", "0x1", "1_0", "a", "18446744073709551617"} {
			if router.Bind(&Binding[queue]{Destination: "q", Key: weight}) == nil {
				t.Errorf("weight %q was accepted", weight)
			}
		}
		router.expect(withKey("k"))
		router.bind("idle", "0", nil)
		router.expect(withKey("k"))
		b := router.bind("q", "+01", nil)
		router.expect(withKey("k"), "q")
		router.Unbind(b)
		router.expect(withKey("k"))
	})
}

func TestHashMovesOnlyTheNewQueuesShare(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, arguments wire.Table) {
		router := newFixture(t, ConsistentHash, arguments)
		router.bindWeights(1, 3, 1, 2)
		before := router.mapping(10_000)
		router.bind("q4", "2", nil)
		after := router.mapping(10_000)
		expectShares(t, after, 1, 3, 1, 2, 2)
		for n := range before {
			if after[n] != before[n] && after[n] != "q4" {
				t.Fatalf("key %d moved from %s to %s", n, before[n], after[n])
			}
		}
	})
}

func TestRingKeysLeaveWithTheirQueueAndReturn(t *testing.T) {
	router := newFixture(t, ConsistentHash, nil)
	first := router.bindWeights(1, 3, 1, 2)[0]
	before := router.mapping(10_000)
	router.Unbind(first)
	for n, now := range router.mapping(10_000) {
		if (now != before[n]) != (before[n] == "q0") {
			t.Fatalf("key %d was at %s and is at %s", n, before[n], now)
		}
	}
	router.bind("q0", "1", nil)
	if !slices.Equal(router.mapping(10_000), before) {
		t.Error("the keys did not return")
	}
}

func TestHashCountsTheOldestRemainingBinding(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, arguments wire.Table) {
		router := newFixture(t, ConsistentHash, arguments)
		oldest := router.bindWeights(1, 1)[0]
		middle := router.bind("q0", "9", nil)
		router.bind("q0", "3", nil)
		expectShares(t, router.mapping(5000), 1, 1)
		router.Unbind(oldest)
		expectShares(t, router.mapping(5000), 9, 1)
		router.Unbind(middle)
		expectShares(t, router.mapping(5000), 3, 1)
	})
}

func TestHashMappingSurvivesRestart(t *testing.T) {
	forEachAlgorithm(t, func(t *testing.T, arguments wire.Table) {
		rapid.Check(t, func(t *rapid.T) {
			router := newFixture(t, ConsistentHash, arguments)
			var bound []*Binding[queue]
			t.Repeat(map[string]func(*rapid.T){
				"bind": func(t *rapid.T) {
					destination := numberedQueue(rapid.IntRange(0, 5).Draw(t, "queue"))
					bound = append(bound, router.bind(destination, strconv.Itoa(rapid.IntRange(0, 9).Draw(t, "weight")), nil))
				},
				"unbind": func(t *rapid.T) {
					if len(bound) == 0 {
						t.Skip("nothing is bound")
					}
					i := rapid.IntRange(0, len(bound)-1).Draw(t, "unbound")
					router.Unbind(bound[i])
					bound = slices.Delete(bound, i, i+1)
				},
				"": func(t *rapid.T) {
					restarted := newFixture(t, ConsistentHash, arguments)
					for _, b := range bound {
						restarted.bind(b.Destination, b.Key, nil)
					}
					if !slices.Equal(restarted.mapping(30), router.mapping(30)) {
						t.Fatal("keys moved")
					}
				},
			})
		})
	})
}

func withShortString(property wire.Property) func(int) *message.Message {
	return func(n int) *message.Message {
		text := "key-" + strconv.Itoa(n)
		return withProperty(property, append([]byte{byte(len(text))}, text...))
	}
}

// A failure here means that an upgrade would move users' keys between queues.
// Fix the code; the expectations are for ever.
func TestHashMappingIsPinned(t *testing.T) {
	const ringOfText = "3113030202311330121330010233203333330311"
	const ringOfIntegers = "0111221301112131302230310313310133120332"
	textHeader := func(n int) *message.Message { return withHeaders(wire.Table{"h": "key-" + strconv.Itoa(n)}) }
	for _, c := range []struct {
		arguments wire.Table
		build     func(int) *message.Message
		want      string // a queue's number for each message
	}{
		{nil, sentTo("key-N"), ringOfText},
		{wire.Table{"x-algorithm": "ring"}, sentTo("key-N"), ringOfText},
		{wire.Table{"x-algorithm": "jump"}, sentTo("key-N"), "3331310100313200331133331111323332223000"},
		{wire.Table{"hash-header": "h"}, textHeader, ringOfText},
		{wire.Table{"x-hash-on": "h"}, textHeader, ringOfText},
		{wire.Table{"hash-header": "h", "x-hash-on": "other"}, textHeader, ringOfText},
		{wire.Table{"hash-property": "message_id", "x-hash-on": "other"}, withShortString(wire.MessageID), ringOfText},
		{wire.Table{"hash-property": "correlation_id"}, withShortString(wire.CorrelationID), ringOfText},
		{wire.Table{"hash-property": "timestamp"}, func(n int) *message.Message {
			return withProperty(wire.TimestampProperty, []byte{7: byte(n)})
		}, ringOfIntegers},
		{wire.Table{"hash-header": "h"}, func(n int) *message.Message {
			return withHeaders(wire.Table{"h": int64(n)})
		}, ringOfIntegers},
		{wire.Table{"hash-header": "h"}, func(n int) *message.Message {
			return withRawHeaders(rawEntry("h", 'b', byte(n)))
		}, ringOfIntegers},
		{wire.Table{"hash-header": "missing"}, sentTo("key-N"), strings.Repeat("1", 40)},
		{wire.Table{"hash-property": "message_id"}, sentTo("key-N"), strings.Repeat("1", 40)},
	} {
		router := newFixture(t, ConsistentHash, c.arguments)
		router.bindWeights(1, 2, 1, 3)
		var got strings.Builder
		for _, q := range router.placed(40, c.build) {
			got.WriteString(strings.TrimPrefix(string(q), "q"))
		}
		if got.String() != c.want {
			t.Errorf("%v: got %s, want %s", c.arguments, got.String(), c.want)
		}
	}
}
