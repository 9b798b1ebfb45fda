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
	bookmark.Place.Cursor = offset
	return s.group(bookmark, store.Contents{}, options), nil
}

// OpenGroup returns a group as the last run left it.
func (s *Stream) OpenGroup(name string, options queue.Options) (*Group, error) {
	bookmark := s.log.NewBookmark(store.GroupBookmark, name)
	contents, err := bookmark.Load()
	if err != nil {
		return nil, err
	}
	return s.group(bookmark, contents, options), nil
}

func (s *Stream) group(bookmark *store.Bookmark, contents store.Contents, options queue.Options) *Group {
	options.OnSkip = s.noteSkips(bookmark.Name)
	return &Group{queue.FollowAsGroup(s.log, bookmark, contents, options), bookmark}
}
