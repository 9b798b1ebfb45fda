package bench

import (
	"errors"
	"fmt"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
)

// Workload is one thing to measure.
type Workload struct {
	Name    string
	Summary string
	// Goal is the multiple of RabbitMQ's rate, or of the baseline's, that Sluice aims for.
	// It is 0 where there is none.
	Goal float64
	// Baseline is set where stock RabbitMQ lacks the feature. It names the workload
	// to compare with instead, which is run on the same broker.
	Baseline string

	scenario scenario
}

func (w Workload) needsSluice() bool { return w.Baseline != "" }

const (
	usualBodyBytes  = 256
	largeBodyBytes  = 4 << 10
	usualWindow     = 1000
	usualPrefetch   = 1000
	millisPerMinute = 60_000
)

// Workloads returns every workload, in the order in which they are reported.
func Workloads() []Workload {
	transient := flow{layout: oneQueue, queueType: classicQueue, publishers: 1, bodyBytes: usualBodyBytes, order: byPublisher}

	durable := transient
	durable.persistent, durable.window = true, usualWindow
	durable.consuming = consumeOptions{prefetch: usualPrefetch, ackEvery: 1}

	// Of RabbitMQ's queue types only this one syncs before it confirms.
	synced := durable
	synced.peerQueueType = quorumQueue

	backlog := durable
	backlog.consuming.ackEvery, backlog.timing = 100, timeConsuming

	stream := backlog
	stream.queueType, stream.consuming.arguments = streamQueue, wire.Table{"x-stream-offset": "first"}

	filtered := func(newEnvelopes func() envelopeFunc, argument, value string) flow {
		f := stream
		f.layout, f.order = labelled(newEnvelopes), byMatch
		f.consuming.arguments = wire.Table{"x-stream-offset": "first", argument: value}
		return f
	}

	group := backlog
	group.queueType, group.layout = streamQueue, grouped(oneQueue, nil)

	orderedGroup := group
	orderedGroup.layout = grouped(labelled(customerKeys), wire.Table{"x-order-by": "routing-key"})
	orderedGroup.order, orderedGroup.consuming.ackBeforeWaiting = byKey, true

	expiring := durable
	expiring.layout = queueWith(wire.Table{"x-message-ttl": int64(15 * millisPerMinute)}, randomExpirations)

	prioritized := durable
	prioritized.layout, prioritized.order = queueWith(wire.Table{"x-max-priority": int64(priorities - 1)}, randomPriorities), byPriority

	return []Workload{
		{Name: "transient-16b", Summary: "as transient, with 16-byte bodies", Goal: 26,
			scenario: transient.with(func(f *flow) { f.bodyBytes = minBodyBytes })},
		{Name: "transient", Summary: "one publisher, one auto-ack consumer", Goal: 30, scenario: transient},
		{Name: "transient-4k", Summary: "as transient, with 4 KiB bodies", Goal: 10,
			scenario: transient.with(func(f *flow) { f.bodyBytes = largeBodyBytes })},
		{Name: "durable", Summary: "persistent, 1,000 unconfirmed; prefetch 1,000, each one acked", Goal: 21, scenario: durable},
		{Name: "durable-4k", Summary: "as durable, with 4 KiB bodies; the peer uses a quorum queue", Goal: 6,
			scenario: synced.with(func(f *flow) { f.bodyBytes = largeBodyBytes })},
		{Name: "fanout", Summary: "as durable, into 10 queues with a consumer each; publishes are counted", Goal: 21,
			scenario: durable.with(func(f *flow) { f.layout = fanoutTo(10) })},
		{Name: "crowd", Summary: "100 publishers that wait for every confirm; the peer uses a quorum queue", Goal: 4,
			scenario: synced.with(func(f *flow) { f.publishers, f.window = 100, 1 })},
		{Name: "single", Summary: "as crowd, with one publisher", Goal: 2,
			scenario: synced.with(func(f *flow) { f.window = 1 })},
		{Name: "expiry", Summary: "as durable, with a queue TTL and a random expiration on each; none expires", scenario: expiring},
		{Name: "dead-letter", Summary: "as durable, but each expires after 10 ms into a second queue, which is read",
			scenario: durable.with(func(f *flow) { f.layout = deadLettering })},
		{Name: "priority", Summary: "as durable, with 5 random priorities", scenario: prioritized},
		{Name: "delay", Summary: "as durable, through a delayed-message exchange that holds each for 10 ms",
			Baseline: "durable", scenario: durable.with(func(f *flow) { f.layout = delaying })},
		{Name: "stream-append", Summary: "into a stream, 1,000 unconfirmed, no consumer", Goal: 13,
			scenario: stream.with(func(f *flow) { f.timing = timePublishing })},
		{Name: "stream-replay", Summary: "a stream read from first; prefetch 1,000, every 100th acked", Goal: 30, scenario: stream},
		{Name: "stream-filter", Summary: "as stream-replay, filtered by header to a random 1%; all scanned are counted", Goal: 3,
			Baseline: "stream-replay", scenario: filtered(shopHeaders, "x-stream-filter", shopName(wantedShop))},
		{Name: "stream-topic", Summary: "as stream-filter, by a pattern for the routing key", Goal: 3,
			Baseline: "stream-replay", scenario: filtered(shopKeys, "x-stream-topic", "order."+shopName(wantedShop)+".*")},
		{Name: "drain", Summary: "a queue's backlog, read as in stream-replay", Goal: 30, scenario: backlog},
		{Name: "group", Summary: "as drain, by a consumer group on a stream", Goal: 0.7,
			Baseline: "drain", scenario: group},
		{Name: "group-ordered", Summary: "as group, ordered by 10,000 random keys; also acks before it waits", Goal: 0.4,
			Baseline: "drain", scenario: orderedGroup},
		{Name: "topic", Summary: "as transient, through 10,000 wildcard bindings, no key repeated", Goal: 50,
			scenario: transient.with(func(f *flow) { f.layout = wildcardTopics(10_000) })},
		{Name: "declare", Summary: "a durable queue declared and bound, one after another", Goal: 5, scenario: declaring{}},
	}
}

func (f flow) with(change func(*flow)) flow {
	change(&f)
	return f
}

// Select returns the named workloads, or all of them if none is named.
func Select(names []string) ([]Workload, error) {
	all := Workloads()
	if len(names) == 0 {
		return all, nil
	}
	chosen := make([]Workload, len(names))
	for i, name := range names {
		workload, ok := find(all, name)
		if !ok {
			return nil, unknownWorkload(name, all)
		}
		chosen[i] = workload
	}
	return chosen, nil
}

func find(workloads []Workload, name string) (Workload, bool) {
	index := slices.IndexFunc(workloads, func(w Workload) bool { return w.Name == name })
	if index < 0 {
		return Workload{}, false
	}
	return workloads[index], true
}

func unknownWorkload(name string, all []Workload) error {
	if strings.ContainsAny(name, ":@") { // it may hold a password
		return errors.New("an address was given in place of a workload's name")
	}
	known := make([]string, len(all))
	for i, workload := range all {
		known[i] = workload.Name
	}
	return fmt.Errorf("unknown workload %q: choose from %s", name, strings.Join(known, ", "))
}
