package vhost

import (
	"errors"
	"maps"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

// GroupStatus describes a consumer group.
type GroupStatus struct {
	Name      string
	Offset    uint64 // the lowest that is not settled
	Lag       uint64 // the messages waiting; an upper bound if it has a filter
	Consumers int
}

func (v *VHost) newStream(name string, log *store.Log, limits store.Limits) *stream.Stream {
	return stream.New(log, limits, func(reader string, messages uint64) {
		v.logger.Warn("a reader was overtaken, and has missed messages",
			zap.String("stream", name), zap.String("reader", reader), zap.Uint64("skipped", messages))
	})
}

// findStream needs v.mu, for reading at least.
func (v *VHost) findStream(name string) (*queueNode, error) {
	q := v.queues[name]
	if q == nil {
		return nil, v.notFound(kindQueue, name)
	}
	if q.stream == nil {
		return nil, wire.Errorf(wire.PreconditionFailed, "%s is not a stream", v.describe(kindQueue, name))
	}
	return q, nil
}

func (v *VHost) lookUpStream(name string) (*queueNode, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	return v.findStream(name)
}

func (v *VHost) addGroup(spec QueueSpec, settings *queueSettings, source *queueNode, group *stream.Group) *queueNode {
	q := v.addNode(spec, settings, group, group.Queue)
	q.source, q.bookmark = source, group.Bookmark
	if source.groups == nil {
		source.groups = map[*queueNode]struct{}{}
	}
	source.groups[q] = struct{}{}
	return q
}

func (v *VHost) createGroup(spec QueueSpec, settings *queueSettings) (*queueNode, error) {
	source, err := v.findStream(settings.source)
	if err != nil {
		return nil, err
	}
	group, err := source.stream.NewGroup(spec.Name, settings.start, v.queueOptions(spec.Name, settings))
	if err != nil {
		return nil, err
	}
	v.staged = append(v.staged, group.Bookmark)
	return v.addGroup(spec, settings, source, group), nil
}

// StreamCounts returns what a stream's readers have lost since the broker started.
func (v *VHost) StreamCounts(name string) (stream.Counts, error) {
	q, err := v.lookUpStream(name)
	if err != nil {
		return stream.Counts{}, err
	}
	return q.stream.Counts(), nil
}

// Positions lists a stream's stored positions by name.
func (v *VHost) Positions(name string) ([]stream.PositionStatus, error) {
	q, err := v.lookUpStream(name)
	if err != nil {
		return nil, err
	}
	return q.stream.Positions(), nil
}

// MovePosition moves a stored position, and returns once that is on disk.
func (v *VHost) MovePosition(name, position string, to stream.Start) error {
	return v.changePosition(name, position, func(s *stream.Stream) (store.Ticket, error) { return s.MovePosition(position, to) })
}

// DeletePosition forgets a stored position, and returns once that is on disk.
func (v *VHost) DeletePosition(name, position string) error {
	return v.changePosition(name, position, func(s *stream.Stream) (store.Ticket, error) { return s.DeletePosition(position) })
}

func (v *VHost) changePosition(name, position string, change func(*stream.Stream) (store.Ticket, error)) error {
	q, err := v.lookUpStream(name)
	if err != nil {
		return err
	}
	ticket, err := change(q.stream)
	if errors.Is(err, stream.ErrNoPosition) {
		return wire.Errorf(wire.NotFound, "no position '%s' in %s", position, v.describe(kindQueue, name))
	} else if err != nil {
		return err
	}
	return v.store.Wait(ticket)
}

// Groups lists a stream's consumer groups by name.
func (v *VHost) Groups(name string) ([]GroupStatus, error) {
	groups, err := v.groupsOf(name)
	var all []GroupStatus
	for _, q := range slices.SortedFunc(maps.Keys(groups), func(a, b *queueNode) int { return strings.Compare(a.name, b.name) }) {
		all = append(all, GroupStatus{Name: q.name, Lag: q.queue.Len(), Offset: q.queue.Lowest(), Consumers: groups[q]})
	}
	return all, err
}

// groupsOf returns each group's number of consumers.
func (v *VHost) groupsOf(name string) (map[*queueNode]int, error) {
	v.mu.RLock()
	defer v.mu.RUnlock()
	source, err := v.findStream(name)
	if err != nil {
		return nil, err
	}
	groups := map[*queueNode]int{}
	for q := range source.groups {
		groups[q] = q.consumers
	}
	return groups, nil
}

// MoveGroup has a group start again elsewhere, and returns once that is on disk.
func (v *VHost) MoveGroup(name string, to stream.Start) error {
	q, _, err := v.lookUpQueue(nil, name)
	if err != nil {
		return err
	}
	if q.source == nil {
		return wire.Errorf(wire.PreconditionFailed, "%s is not a consumer group", v.describe(kindQueue, name))
	}
	offset, err := q.source.stream.Locate(to)
	if err != nil {
		return err
	}
	return v.store.Wait(q.queue.MoveTo(offset))
}
