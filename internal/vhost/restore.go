package vhost

import (
	"encoding/binary"
	"errors"
	"fmt"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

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

// restore returns an error only for what no queue can do without, or what would
// let a queue take a message wrongly. Other damage stops only those who meet it.
func (v *VHost) restore(definition store.Definition, damage error) error {
	kind, name, ours := v.parseDefinitionName(definition.Name)
	if !ours {
		return nil
	}
	if damage == nil {
		damage = v.restoreKind(kind, name, definition.Value)
	}
	if damage != nil {
		return fmt.Errorf("%s cannot be loaded: %w", kind.title(name), damage)
	}
	return nil
}

func (v *VHost) restoreKind(kind definitionKind, name string, value []byte) error {
	if kind == windowDefinition {
		return v.restoreSegment(name, value)
	}
	f := &storedFields{}
	f.table = f.decode(value)
	arguments := f.decode(wire.RawTable(field[string](f, "arguments")))
	switch {
	case kind == exchangeDefinition:
		return v.restoreExchange(name, f, arguments)
	case kind == queueDefinition || kind == groupDefinition:
		return v.restoreQueue(name, f, arguments)
	case kind == bindingDefinition && len(name) == 8:
		return v.restoreBinding(binary.BigEndian.Uint64([]byte(name)), f, arguments)
	}
	return fmt.Errorf("unknown kind %q", kind)
}

func (v *VHost) restoreSegment(name string, entries []byte) error {
	var w *window
	if end := len(name) - 8; end >= 2 {
		if x := v.exchanges[name[2:end]]; x != nil && windowName(&x.node) == name[:end] {
			w = x.window
		} else if q := v.queues[name[2:end]]; q != nil {
			w = q.window
		}
	}
	if w == nil {
		return errors.New("nothing deduplicates by these keys")
	}
	return w.restore(binary.BigEndian.Uint64([]byte(name[len(name)-8:])), entries)
}

func (v *VHost) restoreExchange(name string, f *storedFields, arguments wire.Table) error {
	spec := ExchangeSpec{
		Name: name, Type: field[string](f, "type"), Durable: true,
		AutoDelete: field[bool](f, "auto_delete"), Internal: field[bool](f, "internal"), Arguments: arguments,
	}
	if f.err != nil {
		return f.err
	}
	err := v.addExchange(spec)
	if _, delays, _ := spec.routing(); delays && err == nil {
		v.addDelayer(v.exchanges[name], v.store.OpenTimeline(uint64(field[int64](f, "timeline")), true))
	}
	return errors.Join(err, f.err)
}

func (v *VHost) restoreQueue(name string, f *storedFields, arguments wire.Table) error {
	spec := QueueSpec{Name: name, Durable: true, AutoDelete: field[bool](f, "auto_delete"), Arguments: arguments}
	settings, err := v.parseQueueSpec(&spec)
	if err = errors.Join(f.err, err); err != nil {
		return err
	}
	if settings.isGroup {
		return v.restoreGroup(spec, settings)
	}
	ids, logs := []byte(field[string](f, "logs")), make([]*store.Log, settings.maxPriority+1)
	if len(ids) != 8*len(logs) {
		return errors.New("its logs are missing")
	}
	for level := 0; level < len(logs) && err == nil; level++ {
		logs[level], err = v.store.OpenLog(binary.BigEndian.Uint64(ids[8*level:]), spec.logKind())
	}
	if err != nil {
		return err
	}
	if q := v.addQueue(spec, settings, logs); q.stream != nil {
		q.stream.RestorePositions()
	}
	return nil
}

func (v *VHost) restoreGroup(spec QueueSpec, settings *queueSettings) error {
	source, err := v.findStream(settings.source)
	if err != nil {
		return err
	}
	v.addGroup(spec, settings, source, source.stream.OpenGroup(spec.Name, v.queueOptions(spec.Name, settings)))
	return nil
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
