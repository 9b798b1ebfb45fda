package stream

import (
	"math"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// OffsetName is the argument that says where a consumer or a group starts, and
// the header that gives each delivery's offset.
const OffsetName = "x-stream-offset"

// Start finds an offset in a stream. It may be below the oldest message.
type Start func(*store.Log) (uint64, error)

// First is the oldest message.
func First(log *store.Log) (uint64, error) { return log.Head(), nil }

// Next is the next message to arrive.
func Next(log *store.Log) (uint64, error) { return log.End(), nil }

// AtOffset is that offset, or Next if it does not exist yet.
func AtOffset(offset uint64) Start {
	return func(log *store.Log) (uint64, error) { return min(offset, log.End()), nil }
}

// AtTime is the first message to arrive at or after a time.
func AtTime(when time.Time) Start {
	return func(log *store.Log) (uint64, error) { return log.OffsetAt(when) }
}

func lastMessages(count uint64) Start {
	return func(log *store.Log) (uint64, error) {
		return max(log.Back(log.End(), count), log.Head()), nil
	}
}

// ParseStart reads the x-stream-offset argument.
func ParseStart(arguments wire.Table, fallback Start) (Start, error) {
	switch value := arguments[OffsetName].(type) {
	case nil:
		return fallback, nil
	case int64:
		if value < 0 {
			return lastMessages(-uint64(value)), nil
		}
		return AtOffset(uint64(value)), nil
	case wire.Timestamp:
		// The bounds keep time.Unix from overflowing.
		return AtTime(time.Unix(min(max(int64(value), 0), math.MaxInt64/2), 0)), nil
	case string:
		if start := namedStarts[value]; start != nil {
			return start, nil
		}
		if interval, err := arguments.Interval(OffsetName, 0); err == nil {
			return AtTime(time.Now().Add(-interval)), nil
		}
	}
	return nil, wire.BadArgument(OffsetName, "it must be first, last, next, an integer, a timestamp, or an interval such as 30m or 7D")
}

var namedStarts = map[string]Start{"first": First, "last": lastMessages(1), "next": Next}
