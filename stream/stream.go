// Package stream is an append-only log that any number of consumers and groups
// read, each from a place of its own. Reading removes nothing; retention does.
package stream

import (
	"errors"
	"sync/atomic"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// The arguments that limit what a stream keeps.
const (
	MaxAgeName    = "x-max-age"
	MaxLengthName = "x-max-length"
	MaxBytesName  = "x-max-length-bytes"
)

// SkippedName is the header that says how many messages a reader has missed.
const SkippedName = "x-stream-skipped"

// Stream is safe for concurrent use.
type Stream struct {
	log    *store.Log
	tally  *queue.Tally // of its consumers
	onSkip func(reader string, messages uint64)

	skipped, startsTooEarly atomic.Uint64

	mu         store.Mutex // taken before a queue's lock
	closed     bool
	dropped    store.Amount              // before the head, as last worked out
	followers  map[*queue.Queue]struct{} // of the live consumers
	positions  map[string]*position
	unreadable error // why some positions may be missing from that
}

// ParseLimits reads a stream's retention arguments.
func ParseLimits(arguments wire.Table) (store.Limits, error) {
	limits := store.Unlimited()
	var ageErr, lengthErr, bytesErr error
	limits.Age, ageErr = arguments.Interval(MaxAgeName, limits.Age)
	limits.Messages, lengthErr = arguments.Count(MaxLengthName, limits.Messages, 0, limits.Messages)
	limits.BodyBytes, bytesErr = arguments.Count(MaxBytesName, limits.BodyBytes, 0, limits.BodyBytes)
	return limits, errors.Join(ageErr, lengthErr, bytesErr)
}

// New returns the stream that a log of kind store.StreamLog holds. onSkip hears of
// each reader that loses messages to retention, a purge or a salvage, and must
// not call back.
func New(log *store.Log, limits store.Limits, tally *queue.Tally, onSkip func(reader string, messages uint64)) *Stream {
	log.SetLimits(limits)
	s := &Stream{log: log, tally: tally, onSkip: onSkip, followers: map[*queue.Queue]struct{}{}, positions: map[string]*position{}}
	s.mu.Store = log.Store()
	return s
}

// Len returns how many messages can be read.
func (s *Stream) Len() uint64 {
	s.log.Retain()
	return s.between(s.log.Head(), s.log.End())
}

// Depth counts all that can be read as ready. It reads from the log only if the
// oldest message has changed.
func (s *Stream) Depth() queue.Depth {
	s.log.Retain()
	s.mu.Lock()
	defer s.mu.Unlock()
	head, end := s.log.Head(), s.log.Readable()
	if s.closed || head >= end.Messages {
		return queue.Depth{}
	}
	if head != s.dropped.Messages {
		if bytes, found := s.log.BodyBytesBefore(head); found {
			s.dropped = store.Amount{Messages: head, BodyBytes: bytes}
		}
	}
	return queue.Depth{Ready: s.between(head, end.Messages), ReadyBytes: end.BodyBytes - min(end.BodyBytes, s.dropped.BodyBytes)}
}

func (s *Stream) between(from, to uint64) uint64 {
	return max(to, from) - from - s.log.Lost(from, to)
}

// Counts is what readers have lost since the broker started.
type Counts struct {
	Skipped        uint64 // messages dropped before a reader came to them
	StartsTooEarly uint64 // readers that asked for an offset already dropped
}

// Counts returns the stream's counts.
func (s *Stream) Counts() Counts { return Counts{s.skipped.Load(), s.startsTooEarly.Load()} }

func (s *Stream) noteSkips(reader string) func(uint64) {
	return func(messages uint64) {
		s.skipped.Add(messages)
		s.onSkip(reader, messages)
	}
}

// Locate returns the offset that start names, or the oldest if that is gone.
func (s *Stream) Locate(start Start) (uint64, error) {
	s.log.Retain()
	head := s.log.Head()
	offset, err := start(s.log)
	if err == nil && offset < head {
		s.startsTooEarly.Add(1)
	}
	return max(offset, head), err
}

// Purge deletes every message and counts them. Numbering carries on.
func (s *Stream) Purge() (uint64, store.Ticket) {
	s.log.Retain() // only the count depends on it
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return 0, 0
	}
	head := s.log.Head()
	end, ticket := s.log.Purge(head, store.Amount{})
	return s.between(head, end.Messages), ticket
}

// Close cancels the consumers. Groups are closed by whoever opened them.
func (s *Stream) Close() {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.closed = true
	for follower := range s.followers {
		follower.Close()
	}
	s.followers, s.positions = nil, nil
}
