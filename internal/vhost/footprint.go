package vhost

import (
	"strings"
	"sync/atomic"

	"github.com/sluicemq/sluice/internal/wire"
)

// Roughly what each part of the topology takes in memory.
const (
	vhostBytes          = 2048
	policyBytes         = 4096
	bytesPerPatternByte = 128
	exchangeBytes       = 1024
	queueBytes          = 2048
	levelBytes          = 1024 // of a priority queue
	bindingBytes        = 512
	bindingWordBytes    = 256
	consumerBytes       = 512
	followerBytes       = 2048 // more for a consumer of a stream
	keptArgumentBytes   = 2048 // of a queue's consumer, for reports
	bytesPerTableByte   = 16   // once it is decoded
)

// footprint bounds the memory of the topology of all vhosts.
type footprint struct {
	bytes     atomic.Int64
	mostBytes int64
}

func (f *footprint) add(bytes int64) { f.bytes.Add(bytes) }

// checkRoom is for what a client creates. What is stored loads whatever the limit.
func (f *footprint) checkRoom(what string) error {
	if f.bytes.Load() < f.mostBytes {
		return nil
	}
	return wire.Errorf(wire.PreconditionFailed,
		"cannot add %s: queues, exchanges, bindings and consumers have used their %d MiB of the broker's memory limit", what, f.mostBytes>>20)
}

func tableBytes(table wire.Table) int64 { return bytesPerTableByte * int64(len(table.Encode())) }

func (m *Metadata) footprint() int64 {
	if m == nil {
		return 0
	}
	return vhostBytes + tableBytes(m.definition())
}

func policiesFootprint(all []*policy) (bytes int64) {
	for _, p := range all {
		bytes += p.bytes
	}
	return bytes
}

func (p *Policy) footprint() int64 {
	return policyBytes + bytesPerPatternByte*int64(len(p.Pattern)) + tableBytes(p.Definition)
}

func (x *exchangeNode) footprint() int64 { return exchangeBytes + tableBytes(x.spec.Arguments) }

func (q *queueNode) footprint() int64 {
	return queueBytes + levelBytes*int64(q.settings.Load().maxPriority) + tableBytes(q.spec.Arguments)
}

func (b *binding) footprint() int64 {
	return bindingBytes + bindingWordBytes*int64(strings.Count(b.Key, ".")) + 2*int64(len(b.Key)) + tableBytes(b.Arguments)
}

func (q *queueNode) consumerFootprint(arguments wire.Table) int64 {
	if q.stream != nil {
		return consumerBytes + followerBytes + tableBytes(arguments)
	}
	return consumerBytes + min(tableBytes(arguments), keptArgumentBytes)
}

// countConsumerBytes passes over a deleted queue, which has taken its consumers with it.
func (v *VHost) countConsumerBytes(q *queueNode, bytes int64) {
	if v.queues[q.name] == q {
		q.consumerBytes += bytes
		v.footprint.add(bytes)
	}
}
