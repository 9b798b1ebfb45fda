package exchange

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"

	"pgregory.net/rapid"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

func TestTopicExamples(t *testing.T) {
	for _, c := range []struct {
		pattern, key string
		takes        bool
	}{
		{"order.*", "order.created", true},
		{"order.*", "order.eu.created", false},
		{"order.#", "order.eu.created", true},
		{"eu.#", "eu", true},
		{"*.*.alert", "eu.alert", false},
		{"#.alert.#", "alert.alert.alert", true},
	} {
		router := newFixture(t, Topic, nil)
		router.bind("q", c.pattern, nil)
		if got := router.Route(withKey(c.key), nil); (len(got) == 1) != c.takes {
			t.Errorf("%q routed %q to %v", c.pattern, c.key, got)
		}
	}
}

// The answers are those of RabbitMQ 4.2.5.
func TestTopicEmptyWordsAndLiteralWildcards(t *testing.T) {
	keys := []string{"", ".", "a", "a.", ".a", "*", "#", "a.*", "ab"}
	taken := map[string][]string{
		"":    {""},
		"*":   {"a", "*", "#", "ab"},
		"#":   keys,
		".":   {"."},
		"*.*": {".", "a.", ".a", "a.*"},
		"a.*": {"a.", "a.*"},
		"a.#": {"a", "a.", "a.*"},
		"a.":  {"a."},
		"#.*": keys[1:],
		"*.#": keys[1:],
		"a*":  nil,
		"#.":  {".", "a."},
	}
	router := newFixture(t, Topic, nil)
	for pattern := range taken {
		router.bind(queue(pattern), pattern, nil)
	}
	for _, key := range keys {
		var want []queue
		for pattern := range taken {
			if slices.Contains(taken[pattern], key) {
				want = append(want, queue(pattern))
			}
		}
		router.expect(withKey(key), want...)
	}
}

// naiveTopicMatch fills in, word by word, which prefixes of the key the pattern
// so far can take.
func naiveTopicMatch(b *Binding[queue], m *message.Message) bool {
	key := patternWords(string(m.RoutingKey))
	takes := make([]bool, len(key)+1)
	takes[0] = true
	for _, word := range patternWords(b.Key) {
		next := make([]bool, len(takes))
		for n := range next {
			if word == "#" {
				next[n] = takes[n] || n > 0 && next[n-1]
			} else {
				next[n] = n > 0 && takes[n-1] && (word == "*" || word == key[n-1])
			}
		}
		takes = next
	}
	return takes[len(key)]
}

func dotted(minWords, maxWords int, words ...string) *rapid.Generator[string] {
	return rapid.Map(rapid.SliceOfN(rapid.SampledFrom(words), minWords, maxWords), func(words []string) string {
		text := strings.Join(words, ".")
		return text[:min(len(text), maxKeyBytes)]
	})
}

func TestTopicMatchesNaiveMatcher(t *testing.T) {
	check := func(t *testing.T, patterns, keys *rapid.Generator[string]) {
		checkAgainstModel(t, Topic,
			func(t *rapid.T) (string, wire.Table) { return patterns.Draw(t, "pattern"), nil },
			func(t *rapid.T) *message.Message { return withKey(keys.Draw(t, "key")) },
			naiveTopicMatch)
	}
	t.Run("short keys", func(t *testing.T) {
		check(t, dotted(0, 6, "#", "*", "a", "b", "", "a*"), dotted(0, 10, "a", "b", "", "a*", "*", "#"))
	})
	t.Run("long keys", func(t *testing.T) {
		check(t, dotted(0, 12, "#", "*", "", "a"), dotted(60, 256, "", "a"))
	})
}

func TestTopicAtEveryKeyLength(t *testing.T) {
	router := newFixture(t, Topic, nil)
	var bound []*Binding[queue]
	for _, pattern := range []string{
		strings.Repeat("#.", 127) + "#",
		strings.Repeat("#.", 127) + "b",
		strings.Repeat("#.a.", 63) + "#.a",
		strings.Repeat("#.a.", 63) + "#.b",
		strings.Repeat("*.#.", 63) + "*.#",
		strings.Repeat("*.#.", 63) + "b",
		strings.Repeat("#..", 85),
		"#" + strings.Repeat(".*", 127),
		"#" + strings.Repeat(".", 254),
		strings.Repeat(".", 255),
	} {
		bound = append(bound, router.bind(queue(pattern), pattern, nil))
	}
	for _, longest := range []string{strings.Repeat("a.", 127) + "a", strings.Repeat(".", 255)} {
		for length := range len(longest) + 1 {
			m := withKey(longest[:length])
			var want []queue
			for _, b := range bound {
				if naiveTopicMatch(b, m) {
					want = append(want, b.Destination)
				}
			}
			router.expect(m, want...)
		}
	}
	router.expect(withKey(strings.Repeat("a", maxKeyBytes+1)))
}

// BenchmarkTopicShops has the bindings of the topic workload of sluice bench.
func BenchmarkTopicShops(b *testing.B) {
	const bindings = 10_000
	prefix := func(n int) string { return fmt.Sprintf("region%d.shop%d.", n%100, n/100) }
	router := newFixture(b, Topic, nil)
	for n := range bindings {
		router.bind("q", prefix(n)+[]string{"*", "#"}[n%2], nil)
	}
	benchmarkKeys(b, router, func(n int) string { return fmt.Sprintf("%s%x", prefix(n*7919%bindings), n) })
}

// benchmarkKeys routes keys that lie side by side, as in a read buffer, so that
// the cache misses it counts are the router's own.
func benchmarkKeys(b *testing.B, router Router[queue], key func(n int) string) {
	var packed []byte
	for n := range 1 << 15 {
		packed = append(append(packed, byte(len(key(n)))), key(n)...)
	}
	b.ReportAllocs()
	m, rest := withKey(""), packed
	var into []queue
	for b.Loop() {
		end := 1 + int(rest[0])
		m.RoutingKey, rest = rest[1:end], rest[end:]
		if into = router.Route(m, into[:0]); len(into) != 1 {
			b.Fatalf("%s was routed to %v", m.RoutingKey, into)
		}
		if len(rest) == 0 {
			rest = packed
		}
	}
}

func BenchmarkTopicWildcards(b *testing.B) {
	const bindings = 10_000
	for name, formats := range map[string][]string{
		"one shape":    {"order.c%d.*.#"},
		"mixed shapes": {"order.c%d.*.*", "order.c%d.#", "*.c%d.created.*", "#.c%d.*.#"},
	} {
		b.Run(name, func(b *testing.B) {
			router := newFixture(b, Topic, nil)
			for n := range bindings {
				router.bind(numberedQueue(n), fmt.Sprintf(formats[n%len(formats)], n), nil)
			}
			benchmarkKeys(b, router, func(n int) string { return fmt.Sprintf("order.c%d.created.%d", n*7919%bindings, n) })
		})
	}
}

// BenchmarkTopicWorstCase visits every node of a trie of the longest patterns.
func BenchmarkTopicWorstCase(b *testing.B) {
	for _, bindings := range []int{1, 1000} {
		b.Run(fmt.Sprint(bindings), func(b *testing.B) {
			router := newFixture(b, Topic, nil)
			random := rand.New(rand.NewPCG(1, 2))
			for n := range bindings {
				var pattern strings.Builder
				for range 127 {
					pattern.WriteString([]string{"#.", "*.", "a."}[random.IntN(3)])
				}
				router.bind(numberedQueue(n), pattern.String()+"b", nil)
			}
			benchmarkRoute(b, router, []*message.Message{withKey(strings.Repeat("a.", 127) + "a")})
		})
	}
}
