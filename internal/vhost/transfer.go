package vhost

import (
	"cmp"
	"maps"
	"slices"
	"strings"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// Definitions is the topology of one vhost.
type Definitions struct {
	Name      string
	Edit      func(*Metadata) // may be nil
	Policies  []Policy
	Exchanges []ExchangeSpec
	Queues    []QueueSpec
	Bindings  []BindingSpec // in the order they were made, which hashing depends on
}

// Export leaves out the metadata, what every vhost has, and what belongs to a connection.
func (v *VHost) Export() Definitions {
	v.mu.RLock()
	defer v.mu.RUnlock()
	d := Definitions{Name: v.name}
	for _, p := range slices.SortedFunc(slices.Values(v.policies), byPolicyName) {
		d.Policies = append(d.Policies, p.Policy)
	}
	for _, name := range slices.Sorted(maps.Keys(v.exchanges)) {
		if !strings.HasPrefix(name, reservedPrefix) {
			d.Exchanges = append(d.Exchanges, v.exchanges[name].spec)
		}
	}
	for _, name := range slices.Sorted(maps.Keys(v.queues)) {
		spec := v.queues[name].spec
		if v.typeFor(&spec) != spec.queueType() {
			spec.setType(spec.queueType()) // or an import would give it the default
		}
		if v.queues[name].source != nil {
			spec.writeStartTime()
		}
		if !spec.Exclusive {
			d.Queues = append(d.Queues, spec)
		}
	}
	d.Bindings = bindingSpecs(slices.DeleteFunc(v.allBindings(), func(b *binding) bool {
		return b.Destination.queue != nil && b.Destination.queue.spec.Exclusive
	}))
	return d
}

// Import adds to the vhosts, and creates those that are missing. All of it is one
// commit with also, or nothing changes. A policy replaces the one of its name; an
// exchange or a queue that exists must be as described.
func (s *Set) Import(all []Definitions, also ...store.Change) error {
	_, ticket, err := s.merge(all, also)
	if err != nil {
		return err
	}
	return s.store.Wait(ticket)
}

// merger is an import in progress. It holds the lock of each vhost that it has
// touched, so nobody sees what it may have to undo.
type merger struct {
	set     *Set
	locked  map[string]*VHost
	created int
	undo    []func() // run last to first
}

func (s *Set) merge(all []Definitions, also []store.Change) (created int, ticket store.Ticket, err error) {
	s.changing.Lock()
	defer s.changing.Unlock()
	m := &merger{set: s, locked: map[string]*VHost{}}
	defer m.unlock()
	for i := range all {
		if err := m.add(&all[i]); err != nil {
			m.rollBack()
			return 0, 0, err
		}
	}
	return m.created, m.commit(also), nil
}

func (m *merger) unlock() {
	for _, v := range m.locked {
		v.mu.Unlock()
	}
}

func (m *merger) rollBack() {
	for _, undo := range slices.Backward(m.undo) {
		undo()
	}
	for _, v := range m.locked {
		v.staged, v.starts = nil, nil
	}
}

func (m *merger) commit(also []store.Change) store.Ticket {
	var staged []store.Change
	for _, v := range m.locked {
		v.applyPolicies()
		staged, v.staged = append(staged, v.staged...), nil
	}
	ticket := m.set.store.Apply(append(staged, also...)...)
	for _, v := range m.locked {
		v.lastDefined = ticket
		v.define()
		m.set.add(v)
	}
	return ticket
}

func (m *merger) lock(name string) (*VHost, error) {
	if v := m.locked[name]; v != nil {
		return v, nil
	}
	v, err := m.set.Get(name)
	if err != nil {
		if err := cmp.Or(checkName("vhost", name), m.set.footprint.checkRoom("a vhost")); err != nil {
			return nil, err
		}
		v = m.set.newVHost(name)
		m.created, m.undo = m.created+1, append(m.undo, v.removeAll)
	}
	v.mu.Lock()
	m.locked[name] = v
	return v, nil
}

func (m *merger) add(d *Definitions) error {
	v, err := m.lock(d.Name)
	if err != nil {
		return err
	}
	metadata, policies := v.metadata.Load(), v.policies
	m.undo = append(m.undo, func() {
		v.setMetadata(metadata)
		v.setPolicies(policies)
	})
	if err := v.editMetadata(d.Edit); err != nil {
		return err
	}
	if _, err := v.putPolicies(d.Policies); err != nil {
		return err
	}
	for _, spec := range d.Exchanges {
		if err := m.addExchange(v, spec); err != nil {
			return err
		}
	}
	for _, groups := range []bool{false, true} { // a group needs its stream
		for _, spec := range d.Queues {
			if isGroup := spec.Arguments[sourceArgument] != nil; isGroup != groups {
				continue
			}
			if err := m.addQueue(v, spec); err != nil {
				return err
			}
		}
	}
	for _, spec := range d.Bindings {
		if err := m.addBinding(v, spec); err != nil {
			return err
		}
	}
	return nil
}

func (m *merger) addExchange(v *VHost, spec ExchangeSpec) error {
	if err := v.checkSpeedOf(kindExchange, spec.Name); err != nil {
		return err
	}
	existed := v.exchanges[spec.Name] != nil
	err := v.declareExchange(spec)
	if x := v.exchanges[spec.Name]; x != nil && !existed {
		m.undo = append(m.undo, func() { v.removeExchange(x) })
	}
	return err
}

// addQueue accepts a name that a broker has chosen.
func (m *merger) addQueue(v *VHost, spec QueueSpec) error {
	if spec.Exclusive || isReplyQueue(spec.Name) {
		return wire.Errorf(wire.PreconditionFailed, "%s belongs to a connection, and cannot be imported", v.describe(kindQueue, spec.Name))
	}
	if err := v.checkSpeedOf(kindQueue, spec.Name); err != nil {
		return err
	}
	existed := v.queues[spec.Name] != nil
	q, err := v.declareQueue(nil, spec)
	if err == nil && !existed {
		m.undo = append(m.undo, func() {
			if v.removeQueue(q); q.stream != nil {
				q.logs[0].SetLimits(store.Unlimited()) // the store is never told to drop it
			}
		})
	}
	return err
}

func (m *merger) addBinding(v *VHost, spec BindingSpec) error {
	added, err := v.bind(nil, spec)
	if added != nil {
		m.undo = append(m.undo, func() { v.detach(added) })
	}
	return err
}
