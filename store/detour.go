package store

import (
	"bytes"

	"github.com/cockroachdb/pebble/v2"
)

// detour leads an examination round the damage in tables. Pebble will not say
// what a key holds while a table that may have a newer value is unreadable, and
// one table can cover every key. So where the database fails, the detour reads it
// as it would be without its damaged tables. That may be out of date.
type detour struct {
	store *Store
	db    *pebble.DB // without those tables
	doubt error      // why the detour was last taken
}

// takeDoubt returns nil if all reads since its last call were exact.
func (d *detour) takeDoubt() (doubt error) {
	doubt, d.doubt = d.doubt, nil
	return doubt
}

func (d *detour) scan(keys keyRange, visit visitor) error {
	more, visitErr := true, error(nil)
	keys.start = bytes.Clone(keys.start)
	// upTo visits the keys that are left, and returns why db could go no further.
	upTo := func(db *pebble.DB, end []byte) error {
		if !more || visitErr != nil || bytes.Compare(keys.start, end) >= 0 {
			return visitErr
		}
		err := d.store.scanIn(db, keyRange{bytes.Clone(keys.start), end}, func(it *pebble.Iterator) (bool, error) {
			keys.start = append(append(keys.start[:0], it.Key()...), 0)
			more, visitErr = visit(it)
			return more, visitErr
		})
		if err == nil {
			keys.start = append(keys.start[:0], end...)
		}
		return err
	}
	damage := upTo(d.store.db, keys.end)
	if damage == nil || visitErr != nil {
		return damage
	}
	d.doubt = damage
	if err := upTo(d.db, d.soundFrom(keys)); err != nil {
		return err
	}
	if err := upTo(d.store.db, keys.end); err == nil || visitErr != nil {
		return err
	}
	return upTo(d.db, keys.end)
}

// soundFrom comes at the damage from the end of the range.
func (d *detour) soundFrom(keys keyRange) []byte {
	from := bytes.Clone(keys.end)
	iterator, err := d.store.db.NewIter(&pebble.IterOptions{LowerBound: keys.start, UpperBound: keys.end})
	if err != nil {
		return from
	}
	for more := iterator.Last(); more; more = iterator.Prev() {
		from = append(from[:0], iterator.Key()...)
	}
	_ = iterator.Close() // with the damage
	return from
}
