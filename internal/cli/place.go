package cli

import (
	"errors"
	"strconv"
	"time"

	"github.com/sluicemq/sluice/internal/cli/messages"
)

const placeHelp = `A PLACE in a stream is first, last, next, an offset, -N for the last N messages, a time ago
(30m, 7d), or a time (2026-03-01, '2026-03-01 14:30', 2026-03-01T14:30:00Z), which is local unless it names a zone.`

var (
	placeNames  = words("first", "last", "next")
	timeLayouts = []string{
		time.RFC3339, "2006-01-02 15:04:05Z07:00", "2006-01-02T15:04Z07:00",
		time.DateTime, "2006-01-02T15:04:05", "2006-01-02 15:04", "2006-01-02T15:04", time.DateOnly,
	}
)

// placeFlag is a flag whose value is a place in a stream.
type placeFlag struct{ place *messages.Place }

func (f placeFlag) String() string { return string(*f.place) }
func (f placeFlag) Type() string   { return "PLACE" }

func (f placeFlag) Set(text string) (err error) {
	*f.place, err = parsePlace(text, time.Local)
	return err
}

func parsePlace(text string, zone *time.Location) (messages.Place, error) {
	if text == "first" || text == "last" || text == "next" {
		return messages.Place(text), nil
	}
	if offset, err := parseInteger(text); err == nil {
		return messages.Place(strconv.FormatInt(offset, 10)), nil
	}
	if interval, err := parseInterval(text); err == nil {
		return messages.Place(interval), nil
	}
	for _, layout := range timeLayouts {
		if when, err := time.ParseInLocation(layout, text, zone); err == nil {
			return messages.Place(when.UTC().Format(time.RFC3339Nano)), nil
		}
	}
	return "", errors.New("want first, last, next, an offset, -N, a time ago such as 30m, or a time such as '2026-03-01 14:30'")
}
