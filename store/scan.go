package store

import (
	"bytes"
	"cmp"
	"errors"

	"github.com/cockroachdb/pebble/v2"
)

type visitor func(*pebble.Iterator) (more bool, err error)

// scan visits the keys of a range in order, for as long as visit asks for more.
func (s *Store) scan(keys keyRange, visit visitor) error {
	if s.detour != nil {
		return s.detour.scan(keys, visit)
	}
	return s.scanIn(s.db, keys, visit)
}

func (s *Store) scanIn(db *pebble.DB, keys keyRange, visit visitor) error {
	iterator, err := db.NewIter(&pebble.IterOptions{LowerBound: keys.start, UpperBound: keys.end})
	if err != nil {
		return err
	}
	for more := iterator.First(); more; more = more && err == nil && iterator.Next() {
		more, err = visit(iterator)
	}
	// An iterator that has failed to read a value returns that error once more.
	closeErr := iterator.Close()
	if err == nil || errors.Is(closeErr, err) {
		return s.explain(closeErr)
	}
	return err
}

// walk visits every key of a range, with its value or the reason that it cannot
// be read. The slices are valid only during the visit.
func (s *Store) walk(keys keyRange, visit func(key, value []byte, damage error) error) (err error) {
	for again := true; again && err == nil; {
		again = false
		var key []byte
		var damage error
		err = s.scan(keys, func(it *pebble.Iterator) (bool, error) {
			var value []byte
			key = append(key[:0], it.Key()...)
			if value, damage = it.ValueAndErr(); damage != nil {
				return false, damage
			}
			return true, visit(key, value, nil)
		})
		if damage != nil {
			// The iterator is spent, so another carries on.
			again, err, keys.start = true, visit(key, nil, s.explain(damage)), keyAfter(key)
		}
	}
	return err
}

func keyAfter(key []byte) []byte { return append(bytes.Clone(key), 0) }

// findRecord leaves into as it is if the key is missing.
func (s *Store) findRecord(key []byte, into record) (found bool, err error) {
	found, err = s.findRecordIn(s.db, key, into)
	if err != nil && s.detour != nil {
		s.detour.doubt = err
		return s.findRecordIn(s.detour.db, key, into)
	}
	return found, err
}

func (s *Store) findRecordIn(db *pebble.DB, key []byte, into record) (found bool, err error) {
	value, closer, err := db.Get(key)
	if errors.Is(err, pebble.ErrNotFound) {
		return false, nil
	} else if err != nil {
		return false, s.explain(err)
	}
	return true, cmp.Or(into.decode(value), closer.Close())
}

func (s *Store) getRecord(key []byte, into record) error {
	_, err := s.findRecord(key, into)
	return err
}

// decodeCurrent reads the record that an iterator is at.
func decodeCurrent(it *pebble.Iterator, into record) error {
	value, err := it.ValueAndErr()
	if err != nil {
		return err
	}
	return into.decode(value)
}
