package exchange

import (
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// maxIndexedAlternatives bounds an indexed "any" rule: each of its conditions
// that a message meets looks through the ones before it, which is quadratic.
const maxIndexedAlternatives = 64

// headersRouter matches a message's headers against each binding's arguments.
//
// A rule is filed under conditions of which a match must meet one: all of them
// for "any", and the least crowded for "all". Route then tries only the rules
// that are filed under the message's own headers.
type headersRouter[D Destination] struct {
	defaultMode matchMode
	rules       shrinkingMap[*Binding[D], *boundRule[D]]
	byName      nameIndex[*headerIndex[D]] // every name in any rule
	unfiled     bag[*boundRule[D], *boundRule[D]]
}

type boundRule[D Destination] struct {
	headerRule
	destination D
	filedUnder  []headerCondition // a part of conditions
}

// headerIndex holds the rules filed under one header name.
type headerIndex[D Destination] struct {
	mentions int // by rules, wherever they are filed
	byDigest shrinkingMap[valueDigest, *bag[*boundRule[D], filing[D]]]
}

// filing is a rule, and the index of the condition it is filed under.
type filing[D Destination] struct {
	rule      *boundRule[D]
	condition int
}

func newHeadersRouter[D Destination](arguments wire.Table) (Router[D], error) {
	mode, err := parseMatchMode(arguments, matchMode{})
	if err != nil {
		return nil, err
	}
	return &headersRouter[D]{defaultMode: mode}, nil
}

func (r *headersRouter[D]) Bind(b *Binding[D]) error {
	mode, err := parseMatchMode(b.Arguments, r.defaultMode)
	if err != nil {
		return err
	}
	rule := &boundRule[D]{headerRule: newHeaderRule(b.Arguments, mode), destination: b.Destination}
	r.rules.put(b, rule)
	for _, condition := range rule.conditions {
		index := r.byName.get(condition.name)
		if index == nil {
			index = &headerIndex[D]{}
			r.byName.add(string(condition.name), index)
		}
		index.mentions++
	}
	rule.filedUnder = r.chooseFiling(&rule.headerRule)
	if len(rule.filedUnder) == 0 {
		r.unfiled.add(rule, rule)
	}
	for i, condition := range rule.filedUnder {
		r.byName.get(condition.name).file(condition.digest, filing[D]{rule: rule, condition: i})
	}
	return nil
}

func (r *headersRouter[D]) chooseFiling(rule *headerRule) []headerCondition {
	if rule.oneSuffices {
		if len(rule.conditions) > maxIndexedAlternatives {
			return nil
		}
		return rule.conditions
	}
	var chosen []headerCondition
	var fewest int
	for i, condition := range rule.conditions {
		crowd := len(r.byName.get(condition.name).filedUnder(condition.digest))
		if chosen == nil || crowd < fewest {
			chosen, fewest = rule.conditions[i:i+1], crowd
		}
	}
	return chosen
}

func (r *headersRouter[D]) Unbind(b *Binding[D]) {
	rule := r.rules.entries[b]
	r.rules.remove(b)
	if len(rule.filedUnder) == 0 {
		r.unfiled.remove(rule)
	}
	for _, condition := range rule.filedUnder {
		r.byName.get(condition.name).unfile(condition.digest, rule)
	}
	for _, condition := range rule.conditions {
		index := r.byName.get(condition.name)
		if index.mentions--; index.mentions == 0 {
			r.byName.remove(string(condition.name))
		}
	}
}

func (r *headersRouter[D]) Route(m *message.Message, into []D) []D {
	headers := borrowHeaderList()
	defer headers.release()
	for name, value := range m.Properties.Headers().All() {
		if r.byName.get(name) != nil {
			headers.add(name, value)
		}
	}
	headers.sort()

	for _, rule := range r.unfiled.values {
		if rule.matches(headers) {
			into = append(into, rule.destination)
		}
	}
	for _, header := range headers.entries {
		index := r.byName.get(header.name)
		into = appendMatches(into, index.filedUnder(anyValue), headers)
		if digest := digestOf(header.value); digest != anyValue {
			into = appendMatches(into, index.filedUnder(digest), headers)
		}
	}
	return into
}

func (r *headersRouter[D]) ReadsProperties() bool { return true }

func appendMatches[D Destination](into []D, candidates []filing[D], headers *headerList) []D {
	for _, candidate := range candidates {
		rule := candidate.rule
		var matches bool
		if rule.oneSuffices {
			// It is found under each condition that is met; only the first counts.
			matches = rule.firstMet(headers) == candidate.condition
		} else {
			matches = rule.matches(headers)
		}
		if matches {
			into = append(into, rule.destination)
		}
	}
	return into
}

func (x *headerIndex[D]) filedUnder(digest valueDigest) []filing[D] {
	if filed := x.byDigest.entries[digest]; filed != nil {
		return filed.values
	}
	return nil
}

func (x *headerIndex[D]) file(digest valueDigest, entry filing[D]) {
	filed := x.byDigest.entries[digest]
	if filed == nil {
		filed = &bag[*boundRule[D], filing[D]]{}
		x.byDigest.put(digest, filed)
	}
	filed.add(entry.rule, entry)
}

func (x *headerIndex[D]) unfile(digest valueDigest, rule *boundRule[D]) {
	filed := x.byDigest.entries[digest]
	filed.remove(rule)
	if filed.isEmpty() {
		x.byDigest.remove(digest)
	}
}
