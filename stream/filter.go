package stream

import (
	"errors"
	"math"
	"strings"

	"github.com/sluicemq/sluice/exchange"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// The arguments that choose which of a stream's messages a reader gets.
const (
	FilterName          = "x-stream-filter"
	MatchTypeName       = "x-filter-match-type"
	MatchUnfilteredName = "x-stream-match-unfiltered"
	TopicName           = "x-stream-topic"
)

// Filter reports whether a reader wants a message. It belongs to one queue, as
// it is not safe for concurrent use.
type Filter = func(*message.Message) bool

// ParseFilter returns nil if the arguments let every message through.
func ParseFilter(arguments wire.Table) (Filter, error) {
	byHeaders, headersErr := parseHeaderFilter(arguments)
	byTopic, topicErr := parseTopicFilter(arguments[TopicName])
	if err := errors.Join(headersErr, topicErr); err != nil {
		return nil, err
	}
	switch {
	case byTopic == nil:
		return byHeaders, nil
	case byHeaders == nil:
		return byTopic, nil
	}
	return func(m *message.Message) bool { return byTopic(m) && byHeaders(m) }, nil
}

// match is the one destination that a reader's patterns are bound to.
type match struct{}

func (match) RingName() string { return "" }

func parseTopicFilter(argument any) (Filter, error) {
	patterns := itemsOf(argument)
	if len(patterns) == 0 {
		return nil, nil
	}
	router, err := exchange.New[match](exchange.Topic, nil)
	for i := 0; i < len(patterns) && err == nil; i++ {
		pattern, isText := patterns[i].(string)
		if !isText || len(pattern) > math.MaxUint8 {
			return nil, wire.BadArgument(TopicName, "it must be a topic pattern of at most 255 bytes, or an array of them")
		}
		err = router.Bind(&exchange.Binding[match]{Key: pattern})
	}
	// A match takes no memory, so appending one allocates nothing.
	return func(m *message.Message) bool { return len(router.Route(m, nil)) > 0 }, err
}

// itemsOf takes a lone value as an array of one.
func itemsOf(argument any) []any {
	if items, isArray := argument.([]any); isArray || argument == nil {
		return items
	}
	return []any{argument}
}

func parseMatchType(arguments wire.Table) (valuesMode, headersMode matchMode, err error) {
	name, given, err := arguments.String(MatchTypeName)
	switch {
	case err != nil || !given:
		return matchAny, matchAll, err
	case strings.EqualFold(name, "all"):
		return matchAll, matchAll, nil
	case strings.EqualFold(name, "any"):
		return matchAny, matchAny, nil
	}
	return matchAny, matchAll, wire.BadArgument(MatchTypeName, "it must be all or any")
}
