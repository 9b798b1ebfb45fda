// Package stream is an append-only log that any number of consumers read, each
// from a position of its own. Reading removes nothing.
package stream

import (
	"sync"

	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// maxTries stops a message that a consumer keeps returning from holding it up
// for ever. The message stays in the stream.
const maxTries = 20

// Stream is safe for concurrent use.
type Stream struct {
	log *store.Log

	mu        sync.Mutex
	closed    bool
	followers map[*queue.Queue]struct{}
}

// New returns the stream that a log of kind store.StreamLog holds.
func New(log *store.Log) *Stream { return &Stream{log: log} }

// Len returns how many messages can be read.
func (s *Stream) Len() uint64 {
	head := s.log.Head()
	return max(s.log.End(), head) - head
}

// Subscribe adds a consumer, which is offered nothing until it resumes.
func (s *Stream) Subscribe(sink queue.Sink, start Start) (*queue.Consumer, error) {
	offset, err := start(s.log)
	if err != nil {
		return nil, err
	}
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, queue.ErrClosed
	}
	follower := queue.Follow(s.log, offset, maxTries)
	if s.followers == nil {
		s.followers = map[*queue.Queue]struct{}{}
	}
	s.followers[follower] = struct{}{}
	return follower.Subscribe(sink, false)
}

// Unsubscribe ends a consumer and forgets its position.
func (s *Stream) Unsubscribe(c *queue.Consumer) {
	follower := c.Queue()
	follower.Unsubscribe(c)
	follower.Close()
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.followers, follower)
}

// Purge deletes every message and counts them. Numbering carries on.
func (s *Stream) Purge() (uint64, store.Ticket) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, 0
	}
	head := s.log.Head()
	end, ticket := s.log.Purge(head, 0)
	return end - head, ticket
}

// Close cancels the consumers.
func (s *Stream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for follower := range s.followers {
		follower.Close()
	}
	s.followers = nil
}
