package store

import "github.com/cockroachdb/pebble/v2"

// Definition is a named value that the store keeps for its user: an exchange,
// a queue or a binding.
type Definition struct {
	Name  []byte
	Value []byte // nil deletes the definition
}

// Define stores or deletes definitions and drops a log, if one is given, all in
// one commit. It keeps the slices, and does not wait.
func (s *Store) Define(changes []Definition, drop *Log) Ticket {
	s.mu.Lock()
	defer s.mu.Unlock()
	if drop != nil {
		drop.drop()
	}
	if len(changes) == 0 && (drop == nil || drop.kind == TransientLog) {
		return 0
	}
	s.open.definitions = append(s.open.definitions, changes...)
	s.open.durable = true
	return s.hurry()
}

// Definitions visits the stored definitions in the order of their names. The
// slices are valid only during the visit.
func (s *Store) Definitions(visit func(Definition) error) error {
	all := keyRange{definitionKey(nil), []byte{byte(metaSpace), byte(definitionKind) + 1}}
	return s.scan(all, func(it *pebble.Iterator) (bool, error) {
		value, err := it.ValueAndErr()
		if err != nil {
			return false, err
		}
		return true, visit(Definition{Name: it.Key()[len(all.start):], Value: value})
	})
}
