package vhost

import (
	"errors"
	"slices"
	"strings"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
	"github.com/sluicemq/sluice/stream"
)

func (v *VHost) newStream(q *queueNode) *stream.Stream {
	return stream.New(q.logs[0], q.settings.Load().limits, &q.tally, func(reader string, messages uint64) {
		v.count(skipped, messages)
		v.logger.Warn("a reader was overtaken, and has missed messages",
			zap.String("stream", q.name), zap.String("reader", reader), zap.Uint64("skipped", messages))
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

func (v *VHost) addGroup(q, source *queueNode, group *stream.Group) {
	q.source, q.group, q.holder, q.queue = source, group, group, group.Queue
	if source.groups == nil {
		source.groups = map[*queueNode]struct{}{}
	}
	source.groups[q] = struct{}{}
	v.addNode(q)
}

func (v *VHost) createGroup(q *queueNode) error {
	settings := q.settings.Load()
	source, err := v.findStream(settings.source)
	if err != nil {
		return err
	}
	group, err := source.stream.NewGroup(q.name, settings.start, v.queueOptions(q, settings))
	if err != nil {
		return err
	}
	v.staged = append(v.staged, group.Bookmark)
	v.addGroup(q, source, group)
	return nil
}

// Positions lists a stream's stored positions by name.
func (v *VHost) Positions(name string) ([]stream.ReaderStatus, error) {
	q, err := v.lookUpStream(name)
	if err != nil {
		return nil, err
	}
	return q.stream.Positions(), nil
}

// MovePosition moves a stored position, and returns once that is on disk.
func (v *VHost) MovePosition(client *Client, name, position string, to stream.Start) error {
	return v.changePosition(client, name, position, func(s *stream.Stream) (store.Ticket, error) { return s.MovePosition(position, to) })
}

// DeletePosition forgets a stored position, and returns once that is on disk.
func (v *VHost) DeletePosition(client *Client, name, position string) error {
	return v.changePosition(client, name, position, func(s *stream.Stream) (store.Ticket, error) { return s.DeletePosition(position) })
}

func (v *VHost) changePosition(client *Client, name, position string, change func(*stream.Stream) (store.Ticket, error)) error {
	q, err := v.lookUpStreamToRead(client, name)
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
func (v *VHost) Groups(name string) ([]stream.ReaderStatus, error) {
	q, err := v.lookUpStream(name)
	if err != nil {
		return nil, err
	}
	return v.groupStatuses(q), nil
}

func (v *VHost) groupStatuses(source *queueNode) (all []stream.ReaderStatus) {
	for q, consumers := range v.groupsOf(source) {
		all = append(all, q.group.Status(consumers))
	}
	slices.SortFunc(all, func(a, b stream.ReaderStatus) int { return strings.Compare(a.Name, b.Name) })
	return all
}

// groupsOf returns each group's number of consumers.
func (v *VHost) groupsOf(source *queueNode) map[*queueNode]int {
	v.mu.RLock()
	defer v.mu.RUnlock()
	groups := map[*queueNode]int{}
	for q := range source.groups {
		groups[q] = q.consumers
	}
	return groups
}

// MoveGroup has a group of a stream start again elsewhere, and returns once that
// is on disk. The client must be able to read both.
func (v *VHost) MoveGroup(client *Client, name, group string, to stream.Start) error {
	source, err := v.lookUpStreamToRead(client, name)
	if err != nil {
		return err
	}
	q, err := v.lookUpToRead(client, group)
	if err != nil {
		return err
	}
	if q.source != source {
		return wire.Errorf(wire.NotFound, "no group '%s' of %s", group, v.describe(kindQueue, name))
	}
	offset, err := q.source.stream.Locate(to)
	if err != nil {
		return err
	}
	return v.store.Wait(q.queue.MoveTo(offset))
}
