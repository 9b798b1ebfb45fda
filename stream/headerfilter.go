package stream

import (
	"bytes"
	"slices"
	"strconv"
	"strings"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// filterValueName is the header that the strings of x-stream-filter are compared with.
const filterValueName = "x-stream-filter-value"

// With more texts than this to look for, parsing the headers is quicker.
const maxNeedles = 3

// LavinMQ takes these keys of a filter table as shapes on a map.
var geoFilterNames = []string{"geo-within-radius", "geo-bbox", "geo-polygon"}

type matchMode bool

const (
	matchAll matchMode = true
	matchAny matchMode = false
)

// holds reports whether all, or any, of the terms pass.
func holds[T any](mode matchMode, terms []T, passes func(*T) bool) bool {
	for i := range terms {
		if passes(&terms[i]) != bool(mode) {
			return !bool(mode)
		}
	}
	return bool(mode)
}

// headerFilter is x-stream-filter: strings for the filter value, and tables of
// other headers. Unless x-filter-match-type says otherwise, any string and all
// headers must match, which is what RabbitMQ and LavinMQ each do with the form
// that is theirs.
type headerFilter struct {
	values                  []valueTerm
	headers                 []headerTerm
	valuesMode, headersMode matchMode
	matchUnfiltered         bool
}

// valueTerm matches as a whole, as in RabbitMQ, or by the values that commas
// separate, as in LavinMQ.
type valueTerm struct {
	whole string
	parts []string // nil without a comma
}

type headerTerm struct{ name, text string }

func parseHeaderFilter(arguments wire.Table) (Filter, error) {
	f := &headerFilter{matchUnfiltered: arguments[MatchUnfilteredName] == true}
	var err error
	if f.valuesMode, f.headersMode, err = parseMatchType(arguments); err != nil {
		return nil, err
	}
	for _, item := range itemsOf(arguments[FilterName]) {
		switch term := item.(type) {
		case string:
			f.addValue(term)
		case wire.Table:
			for name, field := range term.Encode().All() {
				if slices.Contains(geoFilterNames, string(name)) {
					return nil, wire.BadArgument(FilterName, "Sluice does not support %s", name)
				}
				f.headers = append(f.headers, headerTerm{string(name), string(field.AsText())})
			}
		}
	}
	if len(f.values)+len(f.headers) == 0 {
		return nil, nil
	}
	if needles := f.needles(); needles != nil {
		return func(m *message.Message) bool {
			return holds(matchAny, needles, func(needle *[]byte) bool { return bytes.Contains(m.Properties, *needle) }) && f.wants(m)
		}, nil
	}
	return f.wants, nil
}

// needles returns texts of which a wanted message's properties must contain one,
// or nil if there are none such. Looking for them is much quicker than parsing.
func (f *headerFilter) needles() (needles [][]byte) {
	for _, term := range f.values {
		for _, text := range append(term.parts, term.whole) {
			if _, err := strconv.ParseFloat(text, 64); err == nil || text == "true" || text == "false" {
				return nil // the header may hold it in binary
			}
			needles = append(needles, []byte(text))
		}
	}
	if f.matchUnfiltered || len(f.headers) > 0 || len(needles) > maxNeedles {
		return nil
	}
	return needles
}

func (f *headerFilter) addValue(value string) {
	term := valueTerm{whole: value}
	if strings.Contains(value, ",") {
		for part := range strings.SplitSeq(value, ",") {
			if part = strings.TrimSpace(part); part != "" {
				term.parts = append(term.parts, part)
			}
		}
	}
	f.values = append(f.values, term)
}

func (f *headerFilter) wants(m *message.Message) bool {
	headers := m.Properties.Headers()
	label, labelled := headers.Text(filterValueName)
	if !labelled && f.matchUnfiltered {
		return true
	}
	byValues := labelled && f.wantsValue(label)
	if len(f.headers) == 0 {
		return byValues
	}
	byHeaders := holds(f.headersMode, f.headers, func(term *headerTerm) bool {
		text, found := headers.Text(term.name)
		return found && string(text) == term.text
	})
	if len(f.values) == 0 {
		return byHeaders
	}
	return holds(f.headersMode, []bool{byValues, byHeaders}, func(passed *bool) bool { return *passed })
}

func (f *headerFilter) wantsValue(label []byte) bool {
	separated := bytes.IndexByte(label, ',') >= 0
	has := func(value *string) bool {
		return string(label) == *value || (separated && hasPart(label, *value))
	}
	return holds(f.valuesMode, f.values, func(term *valueTerm) bool {
		return has(&term.whole) || (term.parts != nil && holds(f.valuesMode, term.parts, has))
	})
}

func hasPart(label []byte, value string) bool {
	for part := range bytes.SplitSeq(label, []byte{','}) {
		if string(bytes.TrimSpace(part)) == value {
			return true
		}
	}
	return false
}
