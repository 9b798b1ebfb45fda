package exchange

import (
	"bytes"
	"fmt"
	"slices"
	"strings"
	"sync"

	"github.com/sluicemq/sluice/internal/wire"
)

const matchArgument = "x-match"

// matchMode is a value of x-match. The zero value is "all".
type matchMode struct {
	oneSuffices bool
	comparesX   bool // names that start with "x-" are conditions too
}

func parseMatchMode(arguments wire.Table, fallback matchMode) (matchMode, error) {
	name, given, err := stringArgument(arguments, matchArgument)
	if err != nil || !given {
		return fallback, err
	}
	quantifier, comparesX := strings.CutSuffix(name, "-with-x")
	if quantifier != "all" && quantifier != "any" {
		return matchMode{}, fmt.Errorf(
			"argument '%s' must be all, any, all-with-x or any-with-x, not '%s'", matchArgument, name)
	}
	return matchMode{oneSuffices: quantifier == "any", comparesX: comparesX}, nil
}

// headerRule is what the arguments of one binding ask of a message.
type headerRule struct {
	oneSuffices bool
	conditions  []headerCondition
}

// headerCondition asks for one header. If value is void, any value will do.
type headerCondition struct {
	name   []byte
	value  wire.Field
	digest valueDigest
}

func newHeaderRule(arguments wire.Table, mode matchMode) headerRule {
	rule := headerRule{oneSuffices: mode.oneSuffices}
	for name, value := range arguments.Encode().All() {
		if string(name) == matchArgument || !mode.comparesX && bytes.HasPrefix(name, []byte("x-")) {
			continue
		}
		rule.conditions = append(rule.conditions, headerCondition{name: name, value: value, digest: digestOf(value)})
	}
	return rule
}

func (r *headerRule) matches(headers *headerList) bool {
	if r.oneSuffices {
		return r.firstMet(headers) >= 0
	}
	for i := range r.conditions {
		if !r.conditions[i].isMet(headers) {
			return false
		}
	}
	return true
}

// firstMet returns the index of the first condition that is met, or -1.
func (r *headerRule) firstMet(headers *headerList) int {
	for i := range r.conditions {
		if r.conditions[i].isMet(headers) {
			return i
		}
	}
	return -1
}

func (c *headerCondition) isMet(headers *headerList) bool {
	value, present := headers.get(c.name)
	return present && (c.value.Type == voidField || sameValue(c.value, value))
}

// headerList holds views of a table's entries, for lookups that do not read the
// table again. Without it, large tables would take quadratic time to compare.
type headerList struct {
	entries []header
}

type header struct {
	name  []byte
	value wire.Field
}

// A table may have thousands of entries, so lists cannot live on the stack.
var spareHeaderLists sync.Pool

func borrowHeaderList() *headerList {
	if list, ok := spareHeaderLists.Get().(*headerList); ok {
		return list
	}
	return &headerList{}
}

func (l *headerList) release() {
	clear(l.entries) // or a spare list would keep the message alive
	l.entries = l.entries[:0]
	spareHeaderLists.Put(l)
}

func (l *headerList) add(name []byte, value wire.Field) {
	l.entries = append(l.entries, header{name: name, value: value})
}

// sort readies the list for get. Of two entries with one name the first stays.
func (l *headerList) sort() {
	slices.SortStableFunc(l.entries, func(a, b header) int { return bytes.Compare(a.name, b.name) })
	l.entries = slices.CompactFunc(l.entries, func(a, b header) bool { return bytes.Equal(a.name, b.name) })
}

func (l *headerList) get(name []byte) (wire.Field, bool) {
	index, found := slices.BinarySearchFunc(l.entries, name, func(h header, name []byte) int {
		return bytes.Compare(h.name, name)
	})
	if !found {
		return wire.Field{}, false
	}
	return l.entries[index].value, true
}
