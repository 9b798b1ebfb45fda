package stream

import (
	"errors"
	"maps"
	"slices"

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

// PositionStatus describes a stored position.
type PositionStatus struct {
	Name   string
	Offset uint64 // where its next consumer will start
	Lag    uint64 // the messages from there on
	Active bool   // a live consumer owns it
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
func (s *Stream) Positions() (all []PositionStatus) {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, name := range slices.Sorted(maps.Keys(s.positions)) {
		follower := s.follower(s.positions[name])
		offset := follower.Lowest()
		_, active := s.followers[follower]
		all = append(all, PositionStatus{Name: name, Offset: offset, Lag: s.between(offset, s.log.End()), Active: active})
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
