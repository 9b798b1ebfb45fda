package catalog

import (
	"bytes"
	"cmp"
	"encoding/json/v2"
	"errors"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const (
	maxEntryBytes = 1 << 20
	maxTableBytes = 16 << 20
	rowBytes      = 128 // counted for each row, so that tiny ones are bounded too
)

// entry is a value that is stored as JSON. Nobody changes one that a table holds.
type entry interface {
	key() key
	// compile checks the entry, and derives what is not stored.
	compile() error
}

type row[T entry] struct {
	entry T
	text  []byte // nil in a staged deletion
}

// table holds the entries of one kind, and the changes that are staged to them.
// Catalog says which lock guards which.
type table[T entry] struct {
	rows   map[string]map[key]row[T] // by key.user
	bytes  int
	staged map[key]row[T]
}

// anyTable is what a commit needs of a table, whatever it holds.
type anyTable interface {
	load(k key, text []byte) error
	changes() (store.Changes, error)
	stagedKeys() iter.Seq[key]
	install()
	discard()
}

func (t *table[T]) get(k key) (T, bool) {
	r, found := t.rows[k.user][k]
	return r.entry, found
}

// latest is get as if the staged changes were made.
func (t *table[T]) latest(k key) (T, bool) {
	if r, staged := t.staged[k]; staged {
		return r.entry, r.text != nil
	}
	return t.get(k)
}

func (t *table[T]) ofUser(name string) iter.Seq[T] {
	return func(yield func(T) bool) {
		for _, r := range t.rows[name] {
			if !yield(r.entry) {
				return
			}
		}
	}
}

// sorted returns a part of each entry, in the order of their keys. It is never nil.
func sorted[T entry, Part any](t *table[T], part func(T) Part) []Part {
	parts := []Part{}
	for _, user := range slices.Sorted(maps.Keys(t.rows)) {
		for _, k := range slices.SortedFunc(maps.Keys(t.rows[user]), key.compare) {
			parts = append(parts, part(t.rows[user][k].entry))
		}
	}
	return parts
}

// put stages an entry, and reports whether it is a new one.
func (t *table[T]) put(e T) (created bool, err error) {
	k := e.key()
	if err := cmp.Or(k.check(), e.compile()); err != nil {
		return false, invalid(k, err)
	}
	text, err := json.Marshal(e, json.Deterministic(true))
	if err != nil {
		return false, invalid(k, errors.New("it holds text that is not UTF-8, or a value that is not JSON"))
	}
	if len(text) > maxEntryBytes {
		return false, invalid(k, fmt.Errorf("it is larger than the limit of %d MiB", maxEntryBytes>>20))
	}
	_, exists := t.latest(k)
	if bytes.Equal(text, t.rows[k.user][k].text) {
		delete(t.staged, k)
	} else {
		t.stage(k, row[T]{e, text})
	}
	return !exists, nil
}

// remove stages a deletion.
func (t *table[T]) remove(k key) error {
	if _, exists := t.latest(k); !exists {
		return notFound(k)
	}
	t.stage(k, row[T]{})
	return nil
}

// removeIf stages the deletion of stored entries, and reports whether there are any.
func (t *table[T]) removeIf(doomed func(key) bool) (found bool) {
	for _, rows := range t.rows {
		for k := range rows {
			if doomed(k) {
				t.stage(k, row[T]{})
				found = true
			}
		}
	}
	return found
}

func (t *table[T]) stage(k key, r row[T]) {
	if t.staged == nil {
		t.staged = map[key]row[T]{}
	}
	t.staged[k] = r
}

func (r row[T]) size() int {
	if r.text == nil {
		return 0
	}
	return rowBytes + len(r.text)
}

func (t *table[T]) load(k key, text []byte) error {
	var e T
	// The library's error may quote a password hash.
	if !bytes.HasPrefix(text, []byte("{")) || json.Unmarshal(text, &e) != nil {
		return errors.New("it is not the JSON that was stored")
	}
	if e.key() != k {
		return errors.New("it is stored under another's name")
	}
	if err := e.compile(); err != nil {
		return err
	}
	t.set(k, row[T]{e, bytes.Clone(text)})
	return nil
}

func (t *table[T]) changes() (all store.Changes, err error) {
	size, last := t.bytes, key{}
	for k, r := range t.staged {
		size, last = size+r.size()-t.rows[k.user][k].size(), k
		all = append(all, store.Definition{Name: k.encode(), Value: r.text})
	}
	if size > max(t.bytes, maxTableBytes) {
		return nil, wire.Errorf(wire.PreconditionFailed, "the %ss would take more than the limit of %d MiB", last.kind, maxTableBytes>>20)
	}
	return all, nil
}

func (t *table[T]) stagedKeys() iter.Seq[key] { return maps.Keys(t.staged) }

func (t *table[T]) install() {
	for k, r := range t.staged {
		t.set(k, r)
	}
}

func (t *table[T]) discard() { t.staged = nil }

func (t *table[T]) set(k key, r row[T]) {
	if t.rows == nil {
		t.rows = map[string]map[key]row[T]{}
	}
	rows := t.rows[k.user]
	if rows == nil {
		rows = map[key]row[T]{}
		t.rows[k.user] = rows
	}
	t.bytes += r.size() - rows[k].size()
	if rows[k] = r; r.text == nil {
		delete(rows, k)
	}
	if len(rows) == 0 {
		delete(t.rows, k.user)
	}
}
