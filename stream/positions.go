package stream

import (
	"errors"
	"maps"
	"slices"
	"time"

	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// ErrNoPosition says that a stream has no position of that name.
var ErrNoPosition = errors.New("no such position")

// position is a named consumer's stored place. Stream.mu guards it, except that
// the bookmark is its owner's while it has one.
type position struct {
	bookmark *store.Bookmark
	created  store.Ticket
	owner    *queue.Queue // the follower of the newest consumer; may be nil
}

// ReaderStatus describes a stored position or a group.
type ReaderStatus struct {
	Name   string
	Offset uint64 // the lowest that is not settled
	// Lag is the messages that it has yet to settle; an upper bound if it has a filter.
	Lag uint64
	// Behind is how long ago the oldest of those arrived.
	Behind    time.Duration
	Consumers int
}

func newReaderStatus(name string, at queue.Standing, lag uint64, consumers int) ReaderStatus {
	status := ReaderStatus{Name: name, Offset: at.Lowest, Lag: lag, Consumers: consumers}
	if lag > 0 && at.ArrivalMillis > 0 {
		status.Behind = max(0, time.Since(time.UnixMilli(int64(at.ArrivalMillis))))
	}
	return status
}

// RestorePositions loads what the last run stored, before any other use. If
// damage hides some, the stream refuses the consumers that might have had one.
func (s *Stream) RestorePositions() {
	var stored []*store.Bookmark
	stored, s.unreadable = s.log.Positions()
	for _, bookmark := range stored {
		s.positions[bookmark.Name] = &position{bookmark: bookmark}
	}
}

func (s *Stream) addPosition(name string, offset uint64) *position {
	p := &position{bookmark: s.log.NewBookmark(store.PositionBookmark, name)}
	p.bookmark.Place.Cursor = offset
	p.created = s.log.Store().Apply(p.bookmark)
	s.positions[name] = p
	return p
}

func (p *position) handOver(log *store.Log, options queue.Options) *queue.Queue {
	if p.owner != nil {
		p.owner.Disown(true)
	}
	p.owner = queue.FollowPosition(log, p.bookmark, options)
	return p.owner
}

// follower lets an idle position be read and moved as a live one is.
func (s *Stream) follower(p *position) *queue.Queue {
	if p.owner == nil {
		p.handOver(s.log, queue.Options{OnSkip: s.noteSkips(p.bookmark.Name)})
	}
	return p.owner
}

// Positions lists the stored positions by name.
func (s *Stream) Positions() (all []ReaderStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.positions)) {
		follower := s.follower(s.positions[name])
		at, consumers := follower.Standing(), 0
		if _, active := s.followers[follower]; active {
			consumers = 1
		}
		all = append(all, newReaderStatus(name, at, s.between(at.Lowest, s.log.End()), consumers))
	}
	return all
}

// MovePosition moves a position, and the live consumer that owns it.
func (s *Stream) MovePosition(name string, to Start) (store.Ticket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.positions[name]
	if p == nil {
		return 0, ErrNoPosition
	}
	offset, err := s.Locate(to)
	if err != nil {
		return 0, err
	}
	return s.follower(p).MoveTo(offset), nil
}

// DeletePosition forgets a position. A live consumer reads on without it.
func (s *Stream) DeletePosition(name string) (store.Ticket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	p := s.positions[name]
	if p == nil {
		return 0, ErrNoPosition
	}
	if p.owner != nil {
		p.owner.Disown(false)
	}
	delete(s.positions, name)
	return s.log.Store().Apply(p.bookmark.Drop()), nil
}
