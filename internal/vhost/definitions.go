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
//	v SIZE VHOST 1 NAME     {type, auto_delete, internal, arguments}
//	v SIZE VHOST 2 NAME     {log, auto_delete, arguments}
//	v SIZE VHOST 3 NUMBER   {source, destination, to_exchange, key, arguments}
//
// SIZE is one octet and NUMBER is eight, big-endian. Each value is an AMQP field
// table, in which arguments is an encoded table held as a string. Names sort so
// that bindings load last, and in the order made.
type definitionKind byte

const (
	exchangeDefinition definitionKind = '1'
	queueDefinition    definitionKind = '2'
	bindingDefinition  definitionKind = '3'
)

func (v *VHost) definitionPrefix() string { return string([]byte{'v', byte(len(v.name))}) + v.name }

func bindingName(number uint64) string { return string(binary.BigEndian.AppendUint64(nil, number)) }

// stage adds to the change in progress. Nil fields delete the definition.
func (v *VHost) stage(kind definitionKind, name string, fields wire.Table) {
	v.staged = append(v.staged, store.Definition{
		Name:  append(append([]byte(v.definitionPrefix()), byte(kind)), name...),
		Value: fields.Encode(),
	})
}

func (spec *ExchangeSpec) definition() wire.Table {
	return wire.Table{
		"type": spec.Type, "auto_delete": spec.AutoDelete, "internal": spec.Internal,
		"arguments": string(spec.Arguments.Encode()),
	}
}

func (q *queueNode) definition() wire.Table {
	return wire.Table{
		"log": int64(q.log.ID()), "auto_delete": q.spec.AutoDelete,
		"arguments": string(q.spec.Arguments.Encode()),
	}
}

func (spec *BindingSpec) definition() wire.Table {
	return wire.Table{
		"source": spec.Source, "destination": spec.Destination, "to_exchange": spec.ToExchange, "key": spec.Key,
		"arguments": string(spec.Arguments.Encode()),
	}
}

// storedFields reads a definition's value, and remembers the first fault in it.
type storedFields struct {
	table wire.Table
	err   error
}

func field[T string | bool | int64](f *storedFields, name string) T {
	value, ok := f.table[name].(T)
	if !ok && f.err == nil {
		f.err = fmt.Errorf("its %s is missing", name)
	}
	return value
}

func (f *storedFields) decode(raw wire.RawTable) wire.Table {
	if f.err == nil {
		f.err = raw.Validate()
	}
	if f.err != nil {
		return nil
	}
	return raw.Decode()
}

func (v *VHost) restore(definition store.Definition) error {
	name, ours := strings.CutPrefix(string(definition.Name), v.definitionPrefix())
	if !ours || name == "" {
		return nil
	}
	f := &storedFields{}
	f.table = f.decode(definition.Value)
	arguments := f.decode(wire.RawTable(field[string](f, "arguments")))
	var err error
	switch kind, name := definitionKind(name[0]), name[1:]; {
	case kind == exchangeDefinition:
		err = v.restoreExchange(name, f, arguments)
	case kind == queueDefinition:
		err = v.restoreQueue(name, f, arguments)
	case kind == bindingDefinition && len(name) == 8:
		err = v.restoreBinding(binary.BigEndian.Uint64([]byte(name)), f, arguments)
	default:
		err = fmt.Errorf("unknown kind %q", kind)
	}
	if err != nil {
		return fmt.Errorf("definition %q is damaged: %w", name, err)
	}
	return nil
}

func (v *VHost) restoreExchange(name string, f *storedFields, arguments wire.Table) error {
	spec := ExchangeSpec{
		Name: name, Type: field[string](f, "type"), Durable: true,
		AutoDelete: field[bool](f, "auto_delete"), Internal: field[bool](f, "internal"), Arguments: arguments,
	}
	if f.err != nil {
		return f.err
	}
	return v.addExchange(spec)
}

func (v *VHost) restoreQueue(name string, f *storedFields, arguments wire.Table) error {
	spec := QueueSpec{Name: name, Durable: true, AutoDelete: field[bool](f, "auto_delete"), Arguments: arguments}
	id := field[int64](f, "log")
	if f.err != nil {
		return f.err
	}
	log, err := v.store.OpenLog(uint64(id), spec.logKind())
	if err == nil {
		v.addQueue(spec, log)
	}
	return err
}

func (v *VHost) restoreBinding(number uint64, f *storedFields, arguments wire.Table) error {
	spec := BindingSpec{
		Source: field[string](f, "source"), Destination: field[string](f, "destination"),
		ToExchange: field[bool](f, "to_exchange"), Key: field[string](f, "key"), Arguments: arguments,
	}
	if f.err != nil {
		return f.err
	}
	b, err := v.resolveBinding(nil, spec)
	if err != nil {
		return err
	}
	b.number, v.lastNumber = number, max(v.lastNumber, number)
	return v.addBinding(b)
}
