package stream

import (
	"errors"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// TrackingName is the consumer argument that switches a stored position on or off.
const TrackingName = "x-stream-automatic-offset-tracking"

// maxTries stops a message that a consumer keeps returning from holding it up
// for ever. A stored position never gives up, as it promises to skip nothing.
const maxTries = 20

// Client libraries invent tags that start like this, a new one each time.
var inventedTagPrefixes = []string{"amq.ctag-", "ctag", "bunny-"}

// Reading is how one consumer reads a stream.
type Reading struct {
	tag     string
	tracked bool
	start   Start
	filter  Filter
}

// ParseReading reads a consumer's arguments. The tag is empty if the client gave none.
func ParseReading(tag string, arguments wire.Table) (Reading, error) {
	start, startErr := ParseStart(arguments, Next)
	filter, filterErr := ParseFilter(arguments)
	tracked, chosen, trackingErr := arguments.Bool(TrackingName)
	if !chosen {
		invented := slices.ContainsFunc(inventedTagPrefixes, func(prefix string) bool { return strings.HasPrefix(tag, prefix) })
		tracked = arguments[OffsetName] == nil && !invented
	}
	return Reading{tag: tag, tracked: tracked && tag != "", start: start, filter: filter}, errors.Join(startErr, filterErr, trackingErr)
}

// Subscribe adds a consumer, which is offered nothing until it resumes. Its
// position, if it has one, is on disk once the ticket is done.
func (s *Stream) Subscribe(sink queue.Sink, reading Reading) (*queue.Consumer, store.Ticket, error) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if s.closed {
		return nil, 0, queue.ErrClosed
	}
	follower, ticket, err := s.follow(reading)
	if err != nil {
		return nil, 0, err
	}
	s.followers[follower] = struct{}{}
	consumer, err := follower.Subscribe(sink, false, 0)
	return consumer, ticket, err
}

func (s *Stream) follow(reading Reading) (*queue.Queue, store.Ticket, error) {
	options := queue.Options{Filter: reading.filter, OnSkip: s.noteSkips(reading.tag), Tally: s.tally}
	p := s.positions[reading.tag]
	if p == nil && reading.tracked && s.unreadable != nil {
		return nil, 0, s.unreadable
	}
	if p == nil || !reading.tracked {
		offset, err := s.Locate(reading.start)
		if err != nil {
			return nil, 0, err
		}
		if !reading.tracked {
			options.MaxReturns = queue.Limit{Set: true, Value: maxTries - 1}
			return queue.Follow(s.log, offset, options), 0, nil
		}
		p = s.addPosition(reading.tag, offset)
	}
	return p.handOver(s.log, options), p.created, nil
}

// Unsubscribe ends a consumer. What it still settles moves its position, until
// another consumer takes that over.
func (s *Stream) Unsubscribe(c *queue.Consumer) {
	c.Queue().Unsubscribe(c)
	s.mu.Lock()
	defer s.mu.Unlock()
	delete(s.followers, c.Queue())
}
