package vhost

import (
	"encoding/binary"
	"fmt"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// A vhost, a policy, and a durable exchange, queue or binding is one store.Definition:
//
//	v SIZE VHOST 0          {description, tags, default_queue_type, protected, limits}
//	v SIZE VHOST 0 p|o NAME {pattern, apply_to, priority, definition}: a policy or an operator policy
//	v SIZE VHOST 1 NAME     {type, auto_delete, internal, arguments}, and timeline if it has ever delayed
//	v SIZE VHOST 2 NAME     {logs, auto_delete, arguments}; logs is a NUMBER for each priority
//	v SIZE VHOST 3 NUMBER   {source, destination, to_exchange, key, arguments}
//	v SIZE VHOST 4 NAME     {auto_delete, arguments}: a consumer group
//
// SIZE is one octet and NUMBER is eight, big-endian. Each value is an AMQP field
// table, in which arguments and definition are encoded tables held as strings.
// Names sort so that each loads after what it refers to, and bindings in the
// order made. A vhost exists if any name has its prefix, and a standard exchange
// is stored only for its timeline.
//
// The keys that an exchange (e) or a queue (q) deduplicates by come last:
//
//	v SIZE VHOST 5 e|q SIZE NAME NUMBER   a segment; see dedup.go
type definitionKind byte

const (
	settingDefinition  definitionKind = '0'
	exchangeDefinition definitionKind = '1'
	queueDefinition    definitionKind = '2'
	bindingDefinition  definitionKind = '3'
	groupDefinition    definitionKind = '4'
	windowDefinition   definitionKind = '5'
)

const (
	definitionMark = 'v'
	metadataName   = ""

	policyMark         = "p"
	operatorPolicyMark = "o"
)

func (v *VHost) definitionPrefix() string {
	return string([]byte{definitionMark, byte(len(v.name))}) + v.name
}

func bindingName(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

func windowName(n *node) string { return string([]byte{n.kind()[0], byte(len(n.name))}) + n.name }

func (v *VHost) definitionName(kind definitionKind, name string) []byte {
	return append(append([]byte(v.definitionPrefix()), byte(kind)), name...)
}

func isOurs(stored []byte) bool { return len(stored) > 0 && stored[0] == definitionMark }

func parseDefinitionName(stored []byte) (vhost string, kind definitionKind, name string, whole bool) {
	if len(stored) < 3 || len(stored) < 3+int(stored[1]) {
		return "", 0, "", false
	}
	end := 2 + int(stored[1])
	return string(stored[2:end]), definitionKind(stored[end]), string(stored[end+1:]), true
}

// qualify says in a report of damage which vhost something is in.
func (v *VHost) qualify(title string) string {
	if v.name == DefaultName {
		return title
	}
	return fmt.Sprintf("%s in vhost %q", title, v.name)
}

// title is what a report of damage calls a definition.
func (kind definitionKind) title(name string) string {
	switch {
	case kind == settingDefinition && name == metadataName:
		return "the vhost's description and limits"
	case kind == settingDefinition:
		return fmt.Sprintf("policy %q", name[1:])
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

func (m *Metadata) definition() wire.Table {
	var tags []any
	for _, tag := range m.Tags {
		tags = append(tags, tag)
	}
	limits := wire.Table{}
	for name, limit := range m.Limits {
		limits[name] = limit
	}
	return wire.Table{"description": m.Description, "tags": tags, "default_queue_type": m.DefaultQueueType, "protected": m.Protected, "limits": limits}
}

func (p *Policy) definitionName() string {
	if p.Operator {
		return operatorPolicyMark + p.Name
	}
	return policyMark + p.Name
}

func (p *Policy) definition() wire.Table {
	return wire.Table{"pattern": p.Pattern, "apply_to": p.ApplyTo, "priority": p.Priority, "definition": string(p.Definition.Encode())}
}

func (v *VHost) stageExchange(x *exchangeNode) {
	fields := x.spec.definition()
	if x.delayer != nil {
		fields["timeline"] = int64(x.delayer.timeline.ID())
	}
	if x.durable {
		v.stage(exchangeDefinition, x.name, fields)
	}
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
