package stream

import (
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// Group is a queue whose log is a stream's, so it holds no messages of its own.
type Group struct {
	*queue.Queue
	// Bookmark is the change that stores a new group, and its Drop deletes one.
	Bookmark *store.Bookmark
}

// NewGroup returns a group that is not stored yet.
func (s *Stream) NewGroup(name string, start Start, options queue.Options) (*Group, error) {
	offset, err := s.Locate(start)
	if err != nil {
		return nil, err
	}
	bookmark := s.log.NewBookmark(store.GroupBookmark, name)
	bookmark.Place.Cursor, options.OnSkip = offset, s.noteSkips(name)
	return &Group{queue.FollowAsGroup(s.log, bookmark, store.Contents{}, options), bookmark}, nil
}

// OpenGroup returns a group as the last run left it. If that cannot be read, its
// consumers get the error.
func (s *Stream) OpenGroup(name string, options queue.Options) *Group {
	bookmark := s.log.NewBookmark(store.GroupBookmark, name)
	options.OnSkip = s.noteSkips(name)
	contents, err := bookmark.Load()
	if err != nil {
		return &Group{queue.Unreadable(s.log, err, options), bookmark}
	}
	return &Group{queue.FollowAsGroup(s.log, bookmark, contents, options), bookmark}
}

// Status describes the group.
func (g *Group) Status(consumers int) ReaderStatus {
	depth := g.Depth()
	return newReaderStatus(g.Bookmark.Name, g.Standing(), depth.Ready+depth.Unacked, consumers)
}
