package store

import "math"

// Change is something other than a publish that a commit can hold.
type Change interface {
	// apply runs under Store.mu, and reports whether the change is durable.
	apply(s *Store) (durable bool)
}

// Changes is several changes, none of them a Drop, as one.
type Changes []Change

func (all Changes) apply(s *Store) bool { return s.applyAll(all) }

// deletion is a Change whose keys the committer finds in what earlier commits
// wrote, so it may need a commit that holds none of them.
type deletion interface {
	Change
	needsNewCommit() bool
}

// Apply makes changes in one commit, and returns its ticket, or 0 if none of
// them is durable. It does not wait.
func (s *Store) Apply(changes ...Change) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	for _, change := range changes {
		if d, deletes := change.(deletion); deletes && d.needsNewCommit() {
			s.closeOpenCommit()
			break
		}
	}
	if !s.applyAll(changes) {
		return 0
	}
	s.countBacklog()
	return s.hurry()
}

func (s *Store) applyAll(changes []Change) (durable bool) {
	for _, change := range changes {
		durable = change.apply(s) || durable
	}
	return durable
}

// ApplyLazily makes a change that nobody waits for. It must not be a Drop.
func (s *Store) ApplyLazily(change Change) {
	s.mu.Lock()
	defer s.mu.Unlock()
	if change.apply(s) {
		s.commitLazily()
	}
}

// Definition is a named value that the store keeps for its user, such as an
// exchange, a queue or a binding. Applying it stores it, and keeps the slices.
type Definition struct {
	Name  []byte
	Value []byte // nil deletes the definition
}

func (d Definition) apply(s *Store) bool {
	s.open.writes = append(s.open.writes, write{definitionKey(d.Name), d.Value})
	s.open.durable = true
	return true
}

// Definitions visits the stored definitions in the order of their names. One
// whose value cannot be read comes with the reason. The slices are valid only
// during the visit.
func (s *Store) Definitions(visit func(definition Definition, damage error) error) error {
	all := prefixRange(definitionKey(nil))
	return s.walk(all, func(key, value []byte, damage error) error {
		return visit(Definition{Name: key[len(all.start):], Value: value}, damage)
	})
}

type logCreation struct{ *Log }

// Create returns the change that stores a new log, so that OpenLog can tell an
// empty one from one that is lost.
func (l *Log) Create() Change { return logCreation{l} }

func (c logCreation) apply(s *Store) bool {
	s.change(c.Log)
	return true
}

type logDrop struct{ *Log }

// Drop returns the change that deletes the whole log, with its bookmarks. Its
// readers find nothing more.
func (l *Log) Drop() Change { return logDrop{l} }

func (l *Log) needsNewCommit() bool { return l.changedIn == l.store.open.ticket || l.spilled }

func (d logDrop) apply(s *Store) bool {
	d.cut(d.state.head, math.MaxUint64)
	d.setHead(math.MaxUint64)
	d.dropped = true
	delete(s.limited, d.Log)
	if d.kind == TransientLog {
		return false
	}
	s.change(d.Log)
	s.open.dropped = append(s.open.dropped, bookmarkPrefix(d.id))
	if d.state.gaps > 0 {
		s.open.dropped = append(s.open.dropped, numberedPrefix(metaSpace, gapKind, d.id))
	}
	return true
}

// cut deletes the chunks whose last offset is in the range. They must all be in
// earlier commits.
func (l *Log) cut(from, to uint64) {
	s := l.store
	l.resident.evict(from, to)
	end := min(to, l.state.end)
	if from >= end {
		return
	}
	l.freeDiskBytes(uint64(float64(l.state.diskBytes) * float64(end-from) / float64(l.state.end-from)))
	if l.kind != TransientLog {
		s.open.cuts = append(s.open.cuts, cut{durableSpace, l.id, from, to})
	}
	if l.spilled {
		s.open.cuts = append(s.open.cuts, cut{spillSpace, l.id, from, to})
		s.commitLazily()
	}
}
