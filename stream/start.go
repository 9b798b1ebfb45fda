package stream

import (
	"errors"
	"fmt"
	"math"
	"strconv"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// OffsetName is the consumer argument that says where to start, and the header
// that gives each delivery's offset.
const OffsetName = "x-stream-offset"

// Start finds the offset at which a consumer begins.
type Start func(*store.Log) (uint64, error)

// ParseStart reads the x-stream-offset argument of a consumer.
func ParseStart(arguments wire.Table) (Start, error) {
	switch value := arguments[OffsetName].(type) {
	case nil:
		return beforeEnd(0), nil
	case int64:
		if value < 0 {
			return beforeEnd(-uint64(value)), nil
		}
		return atOffset(uint64(value)), nil
	case wire.Timestamp:
		// The bounds keep time.Unix from overflowing.
		return atTime(time.Unix(min(max(int64(value), 0), math.MaxInt64/2), 0)), nil
	case string:
		return parseStartText(value)
	}
	return nil, errors.New("it must be first, last, next, an integer, a timestamp or an interval")
}

func parseStartText(text string) (Start, error) {
	switch text {
	case "first":
		return atOffset(0), nil
	case "last":
		return beforeEnd(1), nil
	case "next":
		return beforeEnd(0), nil
	}
	if interval, ok := parseInterval(text); ok {
		return atTime(time.Now().Add(-interval)), nil
	}
	return nil, fmt.Errorf("%q is not first, last, next or an interval such as 30m (units Y, M, D, h, m, s); send an offset as an integer", text)
}

// A start below the oldest message needs no care: a reader begins at the head.
func atOffset(offset uint64) Start {
	return func(log *store.Log) (uint64, error) { return min(offset, log.End()), nil }
}

func beforeEnd(messages uint64) Start {
	return func(log *store.Log) (uint64, error) {
		end := log.End()
		return end - min(messages, end), nil
	}
}

func atTime(when time.Time) Start {
	return func(log *store.Log) (uint64, error) { return log.OffsetAt(when) }
}

const day = 24 * time.Hour

var intervalUnits = map[byte]time.Duration{
	'Y': 365 * day, 'M': 30 * day, 'D': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second,
}

// parseInterval reads a positive number and one unit, such as 7D.
func parseInterval(text string) (time.Duration, bool) {
	if text == "" {
		return 0, false
	}
	unit, known := intervalUnits[text[len(text)-1]]
	count, err := strconv.ParseUint(text[:len(text)-1], 10, 63)
	if !known || err != nil || count == 0 {
		return 0, false
	}
	return time.Duration(min(count, math.MaxInt64/uint64(unit)) * uint64(unit)), true
}
