package cli

import (
	"cmp"
	"encoding/json/jsontext"
	"encoding/json/v2"
	"maps"
	"slices"
	"strconv"
	"strings"
	"time"

	"github.com/dustin/go-humanize"
)

// object is a JSON object from the API. Its members stay as they came, so
// --json passes on those that this package knows nothing of.
type object map[string]jsontext.Value

// at returns the member at a dotted path, or nil.
func (o object) at(path string) jsontext.Value {
	if value, ok := o[path]; ok {
		return value
	}
	if name, rest, nested := strings.Cut(path, "."); nested {
		return decoded[object](o[name]).at(rest)
	}
	return nil
}

// decoded returns the zero value for what is absent or of another type.
func decoded[T any](value jsontext.Value) (result T) {
	_ = json.Unmarshal(value, &result, jsontext.AllowInvalidUTF8(true))
	return result
}

func (o object) text(path string) string { return plain(o.at(path)) }
func (o object) count(path string) int64 { return decoded[int64](o.at(path)) }
func (o object) isTrue(path string) bool { return o.at(path).Kind() == jsontext.KindTrue }

func (o object) set(name, text string) {
	o[name], _ = jsontext.AppendQuote(nil, text) // what is not UTF-8 is replaced
}

// plain writes a value for people: no quotes, an array as a,b and an object as name=value pairs.
func plain(value jsontext.Value) string {
	var parts []string
	switch value.Kind() {
	case jsontext.KindInvalid, jsontext.KindNull:
		return ""
	case jsontext.KindString:
		return decoded[string](value)
	case jsontext.KindBeginArray:
		for _, item := range decoded[[]jsontext.Value](value) {
			parts = append(parts, nested(item))
		}
		return strings.Join(parts, ",")
	case jsontext.KindBeginObject:
		members := decoded[object](value)
		for _, name := range slices.Sorted(maps.Keys(members)) {
			parts = append(parts, name+"="+nested(members[name]))
		}
		return strings.Join(parts, " ")
	}
	return string(value)
}

func nested(value jsontext.Value) string {
	if value.Kind() == jsontext.KindString {
		return plain(value)
	}
	return string(value)
}

// compareValues puts the largest number first, and text in alphabetical order.
func compareValues(a, b jsontext.Value) int {
	if a.Kind() == jsontext.KindNumber || b.Kind() == jsontext.KindNumber {
		return cmp.Compare(decoded[float64](b), decoded[float64](a))
	}
	return cmp.Compare(plain(a), plain(b))
}

// column is one member of an object, as a table shows it.
type column struct {
	title, path string
	format      func(jsontext.Value) string
}

func field(title, path string) column { return column{title, path, plain} }

// fields returns columns that are named after their members.
func fields(paths ...string) (columns []column) {
	for _, path := range paths {
		columns = append(columns, field(strings.ToUpper(path), path))
	}
	return columns
}

func rate(title, counter string) column {
	return column{title, "message_stats." + counter + "_details.rate", asRate}
}

func (c column) of(o object) string { return c.format(o.at(c.path)) }

func asRate(value jsontext.Value) string {
	return strconv.FormatFloat(decoded[float64](value), 'f', 1, 64)
}

func asSize(value jsontext.Value) string {
	if value.Kind() != jsontext.KindNumber {
		return plain(value)
	}
	return humanize.IBytes(decoded[uint64](value))
}

func asUptime(millis jsontext.Value) string {
	return (time.Duration(decoded[int64](millis)) * time.Millisecond).Round(time.Second).String()
}

// asExchange names the default exchange, whose name is empty.
func asExchange(name jsontext.Value) string { return exchangeSegment(plain(name)) }

// rows lists every member, with those of inner objects under dotted names.
func (o object) rows(prefix string) (rows [][]string) {
	for _, name := range slices.Sorted(maps.Keys(o)) {
		if inner := decoded[object](o[name]); len(inner) > 0 {
			rows = append(rows, inner.rows(prefix+name+".")...)
		} else if name != "password_hash" {
			rows = append(rows, []string{prefix + name, plain(o[name])})
		}
	}
	return rows
}

// capitalize is for this package's own words, which are ASCII.
func capitalize(text string) string { return strings.ToUpper(text[:1]) + text[1:] }
