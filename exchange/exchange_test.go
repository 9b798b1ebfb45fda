package exchange

import (
	"encoding/binary"
	"fmt"
	"runtime"
	"slices"
	"strconv"
	"strings"
	"sync"
	"testing"

	"github.com/google/go-cmp/cmp"
	"pgregory.net/rapid"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

type queue string

func (q queue) RingName() string { return string(q) }

func numberedQueue(n int) queue { return queue("q" + strconv.Itoa(n)) }

// fixture is a router that fails the test on an unexpected error.
type fixture struct {
	Router[queue]
	t rapid.TB
}

func newFixture(t rapid.TB, kind string, arguments wire.Table) fixture {
	t.Helper()
	router, err := New[queue](kind, arguments)
	if err != nil {
		t.Fatalf("New(%q, %v): %v", kind, arguments, err)
	}
	return fixture{Router: router, t: t}
}

func (f fixture) bind(destination queue, key string, arguments wire.Table) *Binding[queue] {
	b := &Binding[queue]{Destination: destination, Key: key, Arguments: arguments}
	if err := f.Bind(b); err != nil {
		f.t.Fatalf("Bind(%v): %v", b, err)
	}
	return b
}

func (f fixture) expect(m *message.Message, want ...queue) {
	f.t.Helper()
	got := f.Route(m, nil)
	slices.Sort(got)
	slices.Sort(want)
	if !slices.Equal(got, want) {
		f.t.Fatalf("key %q, headers %v (-want +got):\n%s",
			m.RoutingKey, m.Properties.Headers().Decode(), cmp.Diff(want, got))
	}
}

func withKey(key string) *message.Message {
	return &message.Message{RoutingKey: []byte(key), Properties: wire.Properties{0, 0}}
}

func withProperty(property wire.Property, encoded []byte) *message.Message {
	return &message.Message{Properties: append(binary.BigEndian.AppendUint16(nil, uint16(property)), encoded...)}
}

func withRawHeaders(headers []byte) *message.Message {
	return withProperty(wire.Headers, withLength(headers))
}

func withHeaders(headers wire.Table) *message.Message { return withRawHeaders(headers.Encode()) }

func withLength(data []byte) []byte {
	return append(binary.BigEndian.AppendUint32(nil, uint32(len(data))), data...)
}

// rawEntry encodes a table entry in a form that wire.Table.Encode would not.
func rawEntry(name string, fieldType byte, data ...byte) []byte {
	return slices.Concat([]byte{byte(len(name))}, []byte(name), []byte{fieldType}, data)
}

// checkAgainstModel binds, unbinds and routes at random, expecting each message
// to reach exactly the bindings that takes accepts.
func checkAgainstModel(
	t *testing.T, kind string,
	drawBinding func(*rapid.T) (key string, arguments wire.Table),
	drawMessage func(*rapid.T) *message.Message,
	takes func(*Binding[queue], *message.Message) bool,
) {
	rapid.Check(t, func(t *rapid.T) {
		router := newFixture(t, kind, nil)
		var bound []*Binding[queue]
		made := 0
		for range rapid.IntRange(1, 8).Draw(t, "rounds") {
			for range rapid.IntRange(0, 40).Draw(t, "binds") {
				key, arguments := drawBinding(t)
				bound = append(bound, router.bind(numberedQueue(made), key, arguments))
				made++
			}
			for range rapid.IntRange(0, len(bound)).Draw(t, "unbinds") {
				i := rapid.IntRange(0, len(bound)-1).Draw(t, "unbound")
				router.Unbind(bound[i])
				bound = slices.Delete(bound, i, i+1)
			}
			for range 5 {
				m := drawMessage(t)
				var want []queue
				for _, b := range bound {
					if takes(b, m) {
						want = append(want, b.Destination)
					}
				}
				router.expect(m, want...)
			}
		}
	})
}

func TestDirectAndFanoutMatchModel(t *testing.T) {
	keys := rapid.SampledFrom([]string{"", "a", "A", "a.b", "*", "#"})
	drawBinding := func(t *rapid.T) (string, wire.Table) { return keys.Draw(t, "binding key"), nil }
	drawMessage := func(t *rapid.T) *message.Message { return withKey(keys.Draw(t, "routing key")) }
	checkAgainstModel(t, Direct, drawBinding, drawMessage, func(b *Binding[queue], m *message.Message) bool {
		return b.Key == string(m.RoutingKey)
	})
	checkAgainstModel(t, Fanout, drawBinding, drawMessage, func(*Binding[queue], *message.Message) bool { return true })
}

func TestNewRefuses(t *testing.T) {
	for _, c := range []struct {
		kind      string
		arguments wire.Table
		named     string
	}{
		{"Topic", nil, "Topic"},
		{Headers, wire.Table{"x-match": "most"}, "x-match"},
		{ConsistentHash, wire.Table{"x-algorithm": "maglev"}, "x-algorithm"},
		{ConsistentHash, wire.Table{"x-algorithm": true}, "x-algorithm"},
		{ConsistentHash, wire.Table{"hash-header": int64(1)}, "hash-header"},
		{ConsistentHash, wire.Table{"x-hash-on": nil}, "x-hash-on"},
		{ConsistentHash, wire.Table{"hash-property": int64(1)}, "hash-property"},
		{ConsistentHash, wire.Table{"hash-property": "app_id"}, "hash-property"},
		{ConsistentHash, wire.Table{"hash-property": "message_id", "hash-header": "h"}, "together"},
	} {
		if _, err := New[queue](c.kind, c.arguments); err == nil || !strings.Contains(err.Error(), c.named) {
			t.Errorf("New(%q, %v) = %v, want an error naming %s", c.kind, c.arguments, err, c.named)
		}
	}
}

// workload describes many bindings, and messages that the nth of them takes.
type workload struct {
	name            string
	kind            string
	arguments       wire.Table
	readsProperties bool
	binding         func(n int) (key string, arguments wire.Table)
	message         func(n int) *message.Message
}

func keyed(format string) func(int) (string, wire.Table) {
	return func(n int) (string, wire.Table) { return strings.ReplaceAll(format, "N", strconv.Itoa(n)), nil }
}

func sentTo(format string) func(int) *message.Message {
	return func(n int) *message.Message { return withKey(strings.ReplaceAll(format, "N", strconv.Itoa(n))) }
}

func orderHeaders(n int) *message.Message {
	return withHeaders(wire.Table{"app": "shop", "customer": int64(n), "tags": []any{wire.Table{"a": true}}, "trace": "f00d"})
}

var workloads = []workload{
	{name: "direct", kind: Direct, binding: keyed("order.N"), message: sentTo("order.N")},
	{name: "direct, one key", kind: Direct, binding: keyed("order"), message: sentTo("order")},
	{name: "fanout", kind: Fanout, binding: keyed("N"), message: sentTo("")},
	{name: "topic", kind: Topic, binding: keyed("order.N.*"), message: sentTo("order.N.created")},
	{name: "topic, one key", kind: Topic, binding: keyed("#"), message: sentTo("order")},
	{name: "topic, long key", kind: Topic, binding: keyed("#.N.#"), message: sentTo(strings.Repeat("a.", 100) + "N")},
	{
		name: "headers, all", kind: Headers, readsProperties: true, message: orderHeaders,
		binding: func(n int) (string, wire.Table) { return "", wire.Table{"app": "shop", "customer": int64(n)} },
	},
	{
		name: "headers, any", kind: Headers, readsProperties: true, message: orderHeaders,
		binding: func(n int) (string, wire.Table) {
			return "", wire.Table{"x-match": "any", "app": "depot", "customer": int64(n)}
		},
	},
	{name: "ring", kind: ConsistentHash, binding: keyed("10000"), message: sentTo("order.N")},
	{
		name: "ring, by header", kind: ConsistentHash, arguments: wire.Table{"hash-header": "customer"},
		readsProperties: true, binding: keyed("1"), message: orderHeaders,
	},
	{
		name: "jump", kind: ConsistentHash, arguments: wire.Table{"x-algorithm": "jump"},
		binding: keyed("10000"), message: sentTo("order.N"),
	},
}

func (w workload) build(t rapid.TB, bindings int) (fixture, []*Binding[queue]) {
	router := newFixture(t, w.kind, w.arguments)
	bound := make([]*Binding[queue], bindings)
	for n := range bound {
		key, arguments := w.binding(n)
		bound[n] = router.bind(numberedQueue(n), key, arguments)
	}
	return router, bound
}

func forEachWorkload(t *testing.T, test func(*testing.T, workload)) {
	for _, w := range workloads {
		t.Run(w.name, func(t *testing.T) { test(t, w) })
	}
}

func TestReadsProperties(t *testing.T) {
	forEachWorkload(t, func(t *testing.T, w workload) {
		if got := newFixture(t, w.kind, w.arguments).ReadsProperties(); got != w.readsProperties {
			t.Errorf("ReadsProperties() = %v", got)
		}
	})
}

func TestRouteAppendsWithoutAllocating(t *testing.T) {
	forEachWorkload(t, func(t *testing.T, w workload) {
		router, _ := w.build(t, 100)
		m, into := w.message(7), append(make([]queue, 0, 101), "earlier")
		allocations := testing.AllocsPerRun(1000, func() { into = router.Route(m, into[:1]) })
		if allocations > 0 && (w.kind != Headers || poolsKeepEverything) {
			t.Errorf("%v allocations per message", allocations)
		}
		if len(into) < 2 || into[0] != "earlier" {
			t.Errorf("routed to %v", into)
		}
	})
}

// The race detector reports a Route that writes to its router.
func TestRoutesMayOverlap(t *testing.T) {
	forEachWorkload(t, func(t *testing.T, w workload) {
		router, _ := w.build(t, 50)
		var publishers sync.WaitGroup
		for range 4 {
			publishers.Go(func() {
				for n := range 50 {
					if len(router.Route(w.message(n), nil)) == 0 {
						t.Errorf("message %d was not routed", n)
					}
				}
			})
		}
		publishers.Wait()
	})
}

func liveHeapBytes() int64 {
	runtime.GC()
	var stats runtime.MemStats
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

func TestMemoryFollowsTheBindings(t *testing.T) {
	const bindings, kept, maxBytesEach = 20_000, 20, 2 << 10
	forEachWorkload(t, func(t *testing.T, w workload) {
		before := liveHeapBytes()
		router, bound := w.build(t, bindings)
		if each := (liveHeapBytes() - before) / bindings; each > maxBytesEach {
			t.Errorf("a binding takes %d bytes", each)
		}
		for _, b := range bound[kept:] {
			router.Unbind(b)
		}
		if left := liveHeapBytes() - before; left > kept*maxBytesEach {
			t.Errorf("%d bytes are left for %d bindings", left, kept)
		}
		if len(router.Route(w.message(1), nil)) == 0 {
			t.Error("the remaining bindings no longer route")
		}
	})
}

func BenchmarkRoute(b *testing.B) {
	for _, w := range workloads {
		for _, bindings := range []int{10, 10_000} {
			b.Run(fmt.Sprintf("%s/%d", w.name, bindings), func(b *testing.B) {
				router, _ := w.build(b, bindings)
				messages := make([]*message.Message, 1<<12)
				for n := range messages {
					messages[n] = w.message(n * 7919 % bindings)
				}
				benchmarkRoute(b, router, messages)
			})
		}
	}
}

func benchmarkRoute(b *testing.B, router Router[queue], messages []*message.Message) {
	b.ReportAllocs()
	var into []queue
	next := 0
	for b.Loop() {
		into = router.Route(messages[next], into[:0])
		if next++; next == len(messages) {
			next = 0
		}
	}
}

// BenchmarkRebind removes the oldest of many bindings and makes it again.
func BenchmarkRebind(b *testing.B) {
	for _, w := range workloads {
		b.Run(w.name, func(b *testing.B) {
			router, bound := w.build(b, 100_000)
			b.ReportAllocs()
			for n := 0; b.Loop(); n++ {
				oldest := bound[n%len(bound)]
				router.Unbind(oldest)
				if err := router.Bind(oldest); err != nil {
					b.Fatal(err)
				}
			}
		})
	}
}
