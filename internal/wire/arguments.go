package wire

import (
	"math"
	"slices"
	"strconv"
	"strings"
	"time"
)

// These methods read the arguments of a declare or a consume. A void value is
// the same as none, and a wrong one is an *ArgumentError.

// String reads a string argument.
func (t Table) String(name string) (value string, given bool, err error) {
	if value, given = t[name].(string); !given && t[name] != nil {
		err = BadArgument(name, "it must be a string")
	}
	return value, given, err
}

// Bool reads a boolean argument, which may be written as a string.
func (t Table) Bool(name string) (value, given bool, err error) {
	switch t[name] {
	case nil:
		return false, false, nil
	case true, "true":
		return true, true, nil
	case false, "false":
		return false, true, nil
	}
	return false, false, BadArgument(name, "it must be true or false")
}

// Count reads an integer argument that must be within bounds.
func (t Table) Count(name string, fallback, least, most uint64) (uint64, error) {
	if t[name] == nil {
		return fallback, nil
	}
	if value, ok := t[name].(int64); ok && value >= 0 && uint64(value) >= least && uint64(value) <= most {
		return uint64(value), nil
	}
	if most >= math.MaxInt64 {
		return 0, BadArgument(name, "it must be an integer, %d or more", least)
	}
	return 0, BadArgument(name, "it must be an integer from %d to %d", least, most)
}

const day = 24 * time.Hour

var intervalUnits = map[byte]time.Duration{
	'Y': 365 * day, 'M': 30 * day, 'D': day, 'h': time.Hour, 'm': time.Minute, 's': time.Second,
}

// Interval reads a positive number and one unit, such as "7D".
func (t Table) Interval(name string, fallback time.Duration) (time.Duration, error) {
	if t[name] == nil {
		return fallback, nil
	}
	if text, _ := t[name].(string); text != "" {
		unit, known := intervalUnits[text[len(text)-1]]
		if count, err := strconv.ParseUint(text[:len(text)-1], 10, 63); known && err == nil && count > 0 {
			return time.Duration(min(count, math.MaxInt64/uint64(unit)) * uint64(unit)), nil
		}
	}
	return 0, BadArgument(name, "it must be a string of a number above 0 and one of Y, M, D, h, m and s, such as 7D")
}

// OneOf reads a string argument that must be among choices. The first is the default.
func (t Table) OneOf(name string, choices ...string) (string, error) {
	value, given := t[name].(string)
	if given && slices.Contains(choices, value) {
		return value, nil
	}
	if t[name] == nil {
		return choices[0], nil
	}
	return choices[0], BadArgument(name, "it must be one of %s", strings.Join(choices, ", "))
}
