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
	// Goal is the multiple of RabbitMQ's rate that Sluice aims for.
	Goal float64

	scenario scenario
}

const (
	usualBodyBytes = 256
	largeBodyBytes = 4 << 10
	usualWindow    = 1000
	usualPrefetch  = 1000
)

// Workloads returns every workload, in the order in which they are reported.
func Workloads() []Workload {
	transient := flow{layout: oneQueue, queueType: classicQueue, publishers: 1, bodyBytes: usualBodyBytes}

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

	return []Workload{
		{"transient-16b", "as transient, with 16-byte bodies", 26,
			transient.with(func(f *flow) { f.bodyBytes = minBodyBytes })},
		{"transient", "one publisher, one auto-ack consumer", 30, transient},
		{"transient-4k", "as transient, with 4 KiB bodies", 10,
			transient.with(func(f *flow) { f.bodyBytes = largeBodyBytes })},
		{"durable", "persistent, 1,000 unconfirmed; prefetch 1,000, each one acked", 21, durable},
		{"durable-4k", "as durable, with 4 KiB bodies; the peer uses a quorum queue", 6,
			synced.with(func(f *flow) { f.bodyBytes = largeBodyBytes })},
		{"fanout", "as durable, into 10 queues with a consumer each; publishes are counted", 21,
			durable.with(func(f *flow) { f.layout = fanoutTo(10) })},
		{"crowd", "100 publishers that wait for every confirm; the peer uses a quorum queue", 4,
			synced.with(func(f *flow) { f.publishers, f.window = 100, 1 })},
		{"single", "as crowd, with one publisher", 2,
			synced.with(func(f *flow) { f.window = 1 })},
		{"stream-append", "into a stream, 1,000 unconfirmed, no consumer", 13,
			stream.with(func(f *flow) { f.timing = timePublishing })},
		{"stream-replay", "a stream read from first; prefetch 1,000, every 100th acked", 30, stream},
		{"drain", "a queue's backlog, read the same way", 30, backlog},
		{"topic", "as transient, through 10,000 wildcard bindings, no key repeated", 50,
			transient.with(func(f *flow) { f.layout = wildcardTopics(10_000) })},
		{"declare", "a durable queue declared and bound, one after another", 5, declaring{}},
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
		index := slices.IndexFunc(all, func(w Workload) bool { return w.Name == name })
		if index < 0 {
			return nil, unknownWorkload(name, all)
		}
		chosen[i] = all[index]
	}
	return chosen, nil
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
