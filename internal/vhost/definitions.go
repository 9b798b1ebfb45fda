package vhost

import (
	"encoding/binary"
	"fmt"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// A durable exchange, queue or binding is one store.Definition:
//
//	v SIZE VHOST 1 NAME     {type, auto_delete, internal, arguments}, and timeline if it delays
//	v SIZE VHOST 2 NAME     {logs, auto_delete, arguments}; logs is a NUMBER for each priority
//	v SIZE VHOST 3 NUMBER   {source, destination, to_exchange, key, arguments}
//	v SIZE VHOST 4 NAME     {auto_delete, arguments}: a consumer group
//
// SIZE is one octet and NUMBER is eight, big-endian. Each value is an AMQP field
// table, in which arguments is an encoded table held as a string. Names sort so
// that each loads after what it refers to, and bindings in the order made.
//
// The keys that an exchange (e) or a queue (q) deduplicates by come last:
//
//	v SIZE VHOST 5 e|q SIZE NAME NUMBER   a segment; see dedup.go
type definitionKind byte

const (
	exchangeDefinition definitionKind = '1'
	queueDefinition    definitionKind = '2'
	bindingDefinition  definitionKind = '3'
	groupDefinition    definitionKind = '4'
	windowDefinition   definitionKind = '5'
)

func (v *VHost) definitionPrefix() string { return string([]byte{'v', byte(len(v.name))}) + v.name }

func bindingName(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

func windowName(n *node) string { return string([]byte{n.kind()[0], byte(len(n.name))}) + n.name }

func (v *VHost) definitionName(kind definitionKind, name string) []byte {
	return append(append([]byte(v.definitionPrefix()), byte(kind)), name...)
}

func (v *VHost) parseDefinitionName(stored []byte) (kind definitionKind, name string, ours bool) {
	if name, ours = strings.CutPrefix(string(stored), v.definitionPrefix()); !ours || name == "" {
		return 0, "", false
	}
	return definitionKind(name[0]), name[1:], true
}

// title is what a report of damage calls a definition.
func (kind definitionKind) title(name string) string {
	switch {
	case kind == exchangeDefinition:
		return fmt.Sprintf("exchange %q", name)
	case kind == queueDefinition:
		return fmt.Sprintf("queue %q", name)
	case kind == groupDefinition:
		return fmt.Sprintf("group %q", name)
	case kind == bindingDefinition:
		return "a binding"
	case kind == windowDefinition && len(name) >= 10:
		return fmt.Sprintf("some deduplication keys of %q", name[2:len(name)-8])
	}
	return fmt.Sprintf("definition %q", name)
}

// stage adds to the change in progress. Nil fields delete the definition.
func (v *VHost) stage(kind definitionKind, name string, fields wire.Table) {
	v.staged = append(v.staged, store.Definition{Name: v.definitionName(kind, name), Value: fields.Encode()})
}

func (spec *ExchangeSpec) definition() wire.Table {
	return wire.Table{
		"type": spec.Type, "auto_delete": spec.AutoDelete, "internal": spec.Internal,
		"arguments": string(spec.Arguments.Encode()),
	}
}

func (q *queueNode) definitionKind() definitionKind {
	if q.source != nil {
		return groupDefinition
	}
	return queueDefinition
}

func (q *queueNode) definition() wire.Table {
	fields := wire.Table{"auto_delete": q.spec.AutoDelete, "arguments": string(q.spec.Arguments.Encode())}
	var ids []byte
	for _, log := range q.logs {
		ids = binary.BigEndian.AppendUint64(ids, log.ID())
		fields["logs"] = string(ids)
	}
	return fields
}

func (spec *BindingSpec) definition() wire.Table {
	return wire.Table{
		"source": spec.Source, "destination": spec.Destination, "to_exchange": spec.ToExchange, "key": spec.Key,
		"arguments": string(spec.Arguments.Encode()),
	}
}
