package vhost

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

// QueueView is a handle on a queue, a stream or a group, so that a long list pays
// only for what it shows. It outlives a delete, and then reports an empty queue.
type QueueView struct {
	vhost *VHost
	node  *queueNode
}

// QueueReport describes a queue, a stream or a group at one moment.
type QueueReport struct {
	QueueSpec
	Type      string // classic, quorum or stream
	Source    string // a group's stream
	Owner     string // the name of an exclusive queue's connection
	Consumers int
	Applied
	queue.Depth
	DeliveryLimit queue.Limit
	Stream        *StreamReport // nil unless a stream
}

// StreamReport is what only a stream has.
type StreamReport struct {
	First, Next uint64 // offsets
	stream.Counts
}

// ExchangeReport describes an exchange.
type ExchangeReport struct {
	ExchangeSpec
	Applied
	ID      uint64 // never reused
	In, Out uint64 // the messages that clients published to it, and the queues that those reached
}

// Size counts the queues, streams and groups, and the exchanges with the default one.
func (v *VHost) Size() (queues, exchanges int) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return len(v.queues) - v.replyQueues, len(v.exchanges) + 1
}

// Queues lists the queues, streams and groups by name.
func (v *VHost) Queues() []QueueView {
	v.mu.RLock()
	all := make([]QueueView, 0, len(v.queues))
	for name, q := range v.queues {
		if !isReplyQueue(name) {
			all = append(all, QueueView{v, q})
		}
	}
	v.mu.RUnlock()
	slices.SortFunc(all, func(a, b QueueView) int { return strings.Compare(a.node.name, b.node.name) })
	return all
}

// Queue returns a queue, a stream or a group, whoever owns it.
func (v *VHost) Queue(name string) (QueueView, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if q := v.queues[name]; q != nil && !isReplyQueue(name) {
		return QueueView{v, q}, nil
	}
	return QueueView{}, v.notFound(kindQueue, name)
}

// ID is never reused, not even by a queue of the same name.
func (q QueueView) ID() uint64 { return q.node.number }

// Name returns the queue's name.
func (q QueueView) Name() string { return q.node.name }

// Counts takes no lock.
func (q QueueView) Counts() queue.Counts {
	counts := q.node.tally.Counts()
	counts.Published = q.node.end() - q.node.endAtStart
	return counts
}

func (q *queueNode) end() (offsets uint64) {
	for _, log := range q.logs {
		offsets += log.End()
	}
	return offsets
}

// Depth is the part of Report that changes with each message.
func (q QueueView) Depth() queue.Depth { return q.node.holder.Depth() }

// Report has exact counts.
func (q QueueView) Report() QueueReport {
	n, settings := q.node, q.node.settings.Load()
	r := QueueReport{
		QueueSpec: n.spec, Type: n.spec.queueType(), Source: settings.source,
		Applied: settings.followed.applied(), DeliveryLimit: settings.options.MaxReturns,
	}
	q.vhost.mu.RLock()
	r.Consumers = n.consumers
	q.vhost.mu.RUnlock()
	if n.owner != nil {
		r.Owner = n.owner.Name
	}
	if r.Depth = q.Depth(); n.stream != nil {
		next := n.logs[0].End()
		r.Stream = &StreamReport{First: min(n.logs[0].Head(), next), Next: next, Counts: n.stream.Counts()}
	}
	return r
}

// Readers lists a stream's stored positions and its groups, by name.
func (q QueueView) Readers() (positions, groups []stream.ReaderStatus) {
	if q.node.stream == nil {
		return nil, nil
	}
	return q.node.stream.Positions(), q.vhost.groupStatuses(q.node)
}

// Exchanges lists the exchanges by name, so the default one comes first.
func (v *VHost) Exchanges() []ExchangeReport {
	v.mu.RLock()
	defer v.mu.RUnlock()
	all := append(make([]ExchangeReport, 0, len(v.exchanges)+1), v.reportDefaultExchange())
	for _, name := range slices.Sorted(maps.Keys(v.exchanges)) {
		all = append(all, v.exchanges[name].report())
	}
	return all
}

// Exchange describes one exchange. The default one has the empty name.
func (v *VHost) Exchange(name string) (ExchangeReport, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if x := v.exchanges[name]; x != nil {
		return x.report(), nil
	} else if name == "" {
		return v.reportDefaultExchange(), nil
	}
	return ExchangeReport{}, v.notFound(kindExchange, name)
}

func (v *VHost) reportDefaultExchange() ExchangeReport {
	return ExchangeReport{Type: exchange.Direct, Durable: true, ID: v.number, In: v.defaultFlow.in.Load(), Out: v.defaultFlow.out.Load()}
}

func (x *exchangeNode) report() ExchangeReport {
	return ExchangeReport{x.spec, x.followed.applied(), x.number, x.flow.in.Load(), x.flow.out.Load()}
}

// Bindings lists the bindings in the order they were made, but not those of the
// default exchange.
func (v *VHost) Bindings() []BindingSpec {
	v.mu.RLock()
	all := v.allBindings()
	v.mu.RUnlock()
	return bindingSpecs(all)
}

// BindingsFrom is Bindings for one source.
func (v *VHost) BindingsFrom(name string) ([]BindingSpec, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	if x := v.exchanges[name]; x != nil {
		return bindingSpecs(slices.Collect(maps.Values(x.bindings))), nil
	} else if name == "" {
		return nil, nil
	}
	return nil, v.notFound(kindExchange, name)
}

// BindingsTo is Bindings for one destination.
func (v *VHost) BindingsTo(name string, isExchange bool) ([]BindingSpec, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	switch x, q := v.exchanges[name], v.queues[name]; {
	case isExchange && name == "":
		return nil, nil
	case isExchange && x != nil:
		return bindingSpecs(slices.Collect(maps.Keys(x.inbound))), nil
	case isExchange:
		return nil, v.notFound(kindExchange, name)
	case q != nil:
		return bindingSpecs(slices.Collect(maps.Keys(q.inbound))), nil
	}
	return nil, v.notFound(kindQueue, name)
}

func (v *VHost) allBindings() (all []*binding) {
	for _, x := range v.exchanges {
		all = slices.AppendSeq(all, maps.Values(x.bindings))
	}
	return all
}

func bindingSpecs(all []*binding) []BindingSpec {
	slices.SortFunc(all, func(a, b *binding) int { return cmp.Compare(a.number, b.number) })
	specs := make([]BindingSpec, len(all))
	for i, b := range all {
		specs[i] = BindingSpec{b.source.name, b.Destination.name, b.Destination.exchange != nil, b.Key, b.Arguments}
	}
	return specs
}
