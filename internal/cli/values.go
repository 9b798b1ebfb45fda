package cli

import (
	"encoding/json/jsontext"
	"errors"
	"fmt"
	"maps"
	"math"
	"strconv"
	"strings"
	"time"

	"github.com/spf13/pflag"

	"github.com/sluicemq/sluice/config"
	"github.com/sluicemq/sluice/internal/wire"
)

const pairsHelp = `In NAME=VALUE a value that is JSON keeps its type (10, true, "10", ["a","b"]), and any other is text.`

// toJSON returns text if that is JSON, and otherwise a JSON string of it.
func toJSON(text string) (jsontext.Value, error) {
	if value := jsontext.Value(text); value.IsValid() && strings.TrimSpace(text) == text {
		return value, nil
	}
	if trimmed := strings.TrimSpace(text); strings.HasPrefix(trimmed, "{") || strings.HasPrefix(trimmed, "[") {
		value := jsontext.Value(trimmed)
		if err := value.Compact(); err != nil {
			return nil, errors.New("the value starts like JSON but is not: mend it, or put it in double quotes to make it text")
		}
		return value, nil
	}
	return jsontext.AppendQuote(nil, text)
}

// pairs is a field table that is given as NAME=VALUE or as a JSON object, any number of times.
type pairs wire.Table

func (p pairs) String() string { return "" }
func (p pairs) Type() string   { return "NAME=VALUE" }

func (p pairs) Set(text string) error {
	encoded := []byte(text)
	if !strings.HasPrefix(strings.TrimSpace(text), "{") {
		name, given, found := strings.Cut(text, "=")
		if !found || name == "" {
			return errors.New("want NAME=VALUE")
		}
		quoted, nameErr := jsontext.AppendQuote(nil, name)
		value, err := toJSON(given)
		if err := errors.Join(nameErr, err); err != nil {
			return err
		}
		encoded = fmt.Appendf(nil, "{%s:%s}", quoted, value)
	}
	if !jsontext.Value(encoded).IsValid() {
		return errors.New("want NAME=VALUE or a JSON object")
	}
	var table wire.Table
	err := table.UnmarshalJSON(encoded)
	maps.Copy(p, table)
	return err
}

// addArgumentsFlag defines --arg, and returns the table that it fills.
func addArgumentsFlag(flags *pflag.FlagSet) wire.Table {
	arguments := wire.Table{}
	flags.VarP(pairs(arguments), "arg", "a", "any argument; may be repeated")
	return arguments
}

// addShorthand defines a flag that sets the argument of that name in a table.
func addShorthand[T any](flags *pflag.FlagSet, table wire.Table, flag, name string, parse func(string) (T, error), usage string) {
	flags.Func(flag, usage+" ("+name+")", func(text string) (err error) {
		table[name], err = parse(text)
		return err
	})
}

func parseText(text string) (string, error) { return text, nil }

func parseInteger(text string) (int64, error) {
	n, err := strconv.ParseInt(text, 10, 64)
	if err != nil {
		return 0, errors.New("want a whole number")
	}
	return n, nil
}

func parseSize(text string) (int64, error) {
	size, err := config.ParseByteSize(text)
	return int64(size), err
}

// parseDuration insists on a unit, as AMQP's bare times are milliseconds and the settings' are seconds.
func parseDuration(text string) (time.Duration, error) {
	if n, err := strconv.ParseFloat(text, 64); err == nil && n != 0 {
		return 0, errors.New("want a time with its unit, such as 500ms, 30s or 7d")
	}
	duration, err := config.ParseDuration(text)
	if err == nil && (duration < 0 || duration%time.Millisecond != 0) {
		err = errors.New("want a time of 0 or more whole milliseconds")
	}
	return duration, err
}

func parseMillis(text string) (int64, error) {
	duration, err := parseDuration(text)
	return duration.Milliseconds(), err
}

// parseInterval returns a time as x-max-age takes it. One that is written so
// stays as it is, since a redeclare must give the same text.
func parseInterval(text string) (string, error) {
	if _, err := (wire.Table{"": text}).Interval("", 0); err == nil {
		return text, nil
	}
	const day = 24 * time.Hour
	duration, err := parseDuration(text)
	switch {
	case err != nil:
		return "", err
	case duration == 0 || duration%time.Second != 0:
		return "", errors.New("want a time of 1 or more whole seconds")
	case duration%day == 0:
		return fmt.Sprintf("%dD", duration/day), nil
	}
	return fmt.Sprintf("%ds", duration/time.Second), nil
}

// shortString is a flag whose value must fit an AMQP short string. The client
// library would cut a longer one without a word.
type shortString struct{ text *string }

func (s shortString) String() string { return *s.text }
func (s shortString) Type() string   { return "text" }

func (s shortString) Set(text string) error {
	if len(text) > math.MaxUint8 {
		return errors.New("want at most 255 bytes")
	}
	*s.text = text
	return nil
}

// splitTags returns the tags in arguments that may each hold several, with commas.
func splitTags(arguments ...string) []string {
	return strings.Fields(strings.ReplaceAll(strings.Join(arguments, ","), ",", " "))
}
