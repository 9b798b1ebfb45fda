package vhost

import (
	"cmp"
	"encoding/binary"
	"errors"
	"fmt"
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// storedFields reads a definition's value, and remembers the first fault in it.
type storedFields struct {
	table wire.Table
	err   error
}

func field[T string | bool | int64 | []any | wire.Table](f *storedFields, name string) T {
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
func (s *Set) restore(definition store.Definition, damage error) error {
	if !isOurs(definition.Name) {
		return nil
	}
	vhost, kind, name, whole := parseDefinitionName(definition.Name)
	if !whole {
		return fmt.Errorf("definition %q cannot be loaded: its name is cut short", definition.Name)
	}
	v := s.restoreVHost(vhost)
	if damage == nil {
		damage = v.restoreKind(kind, name, definition.Value)
	}
	if damage != nil {
		return fmt.Errorf("%s cannot be loaded: %w", v.qualify(kind.title(name)), damage)
	}
	return nil
}

func (s *Set) restoreVHost(name string) *VHost {
	if s.vhosts[name] == nil {
		s.vhosts[name] = s.newVHost(name)
	}
	return s.vhosts[name]
}

func (v *VHost) restoreKind(kind definitionKind, name string, value []byte) error {
	if kind == windowDefinition {
		return v.restoreSegment(name, value)
	}
	f := &storedFields{}
	if f.table = f.decode(value); kind == settingDefinition && name == metadataName {
		return v.restoreMetadata(f)
	} else if kind == settingDefinition {
		return v.restorePolicy(name, f)
	}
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

func (v *VHost) restoreMetadata(f *storedFields) error {
	m := &Metadata{
		Description: field[string](f, "description"), DefaultQueueType: field[string](f, "default_queue_type"),
		Protected: field[bool](f, "protected"), Limits: map[string]int64{},
	}
	for _, tag := range field[[]any](f, "tags") {
		m.Tags = append(m.Tags, fmt.Sprint(tag))
	}
	limits := &storedFields{table: field[wire.Table](f, "limits")}
	for name := range limits.table {
		m.Limits[name] = field[int64](limits, name)
	}
	v.setMetadata(m)
	return errors.Join(f.err, limits.err)
}

func (v *VHost) restorePolicy(name string, f *storedFields) error {
	p, err := v.compilePolicy(Policy{
		Name: name[1:], Operator: name[:1] == operatorPolicyMark, Pattern: field[string](f, "pattern"), ApplyTo: field[string](f, "apply_to"),
		Priority: field[int64](f, "priority"), Definition: f.decode(wire.RawTable(field[string](f, "definition"))),
	})
	if err = cmp.Or(f.err, err); err != nil {
		return err
	}
	at, _ := slices.BinarySearchFunc(v.policies, p, byPrecedence)
	v.policies = slices.Insert(v.policies, at, p)
	v.footprint.add(p.bytes)
	return nil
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
	x, standard := v.exchanges[name]
	if !standard {
		if x, f.err = v.addExchange(spec); f.err != nil {
			return f.err
		}
	}
	if _, delays, _ := spec.routing(); delays || f.table["timeline"] != nil {
		v.addDelayer(x, v.store.OpenTimeline(uint64(field[int64](f, "timeline")), true))
	}
	return f.err
}

func (v *VHost) restoreQueue(name string, f *storedFields, arguments wire.Table) error {
	spec := QueueSpec{Name: name, Durable: true, AutoDelete: field[bool](f, "auto_delete"), Arguments: arguments}
	settings, err := v.parseQueueSpec(&spec)
	if err = errors.Join(f.err, err); err != nil {
		return err
	}
	q := v.newQueueNode(spec, settings)
	if settings.isGroup {
		return v.restoreGroup(q)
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
	if v.addQueue(q, logs); q.stream != nil {
		q.stream.RestorePositions()
	}
	return nil
}

func (v *VHost) restoreGroup(q *queueNode) error {
	settings := q.settings.Load()
	source, err := v.findStream(settings.source)
	if err != nil {
		return err
	}
	v.addGroup(q, source, source.stream.OpenGroup(q.name, v.queueOptions(q, settings)))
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
	b.number = number
	v.set.lastNumber.Store(max(v.set.lastNumber.Load(), number))
	return v.addBinding(b)
}
