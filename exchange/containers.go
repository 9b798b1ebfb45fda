package exchange

import (
	"maps"
	"slices"
)

// Go's maps and slices keep their largest size for ever. The containers here
// move to smaller memory once they are down to a quarter of it, which the
// removals before have paid for. The zero value of each is empty.
const shrinkFactor = 4

// shrinkingMap is a map that gives memory back. Read entries directly.
type shrinkingMap[K, V comparable] struct {
	entries map[K]V
	peakLen int
}

func (m *shrinkingMap[K, V]) put(key K, value V) {
	if m.entries == nil {
		m.entries = map[K]V{}
	}
	m.entries[key] = value
	m.peakLen = max(m.peakLen, len(m.entries))
}

func (m *shrinkingMap[K, V]) remove(key K) {
	delete(m.entries, key)
	switch size := len(m.entries); {
	case size == 0:
		*m = shrinkingMap[K, V]{}
	case size*shrinkFactor < m.peakLen:
		smaller := make(map[K]V, size) // maps.Clone would keep the capacity
		maps.Copy(smaller, m.entries)
		m.entries, m.peakLen = smaller, size
	}
}

// nameIndex finds values by a name that is a view of a message. With only one
// name, as in most nodes of a trie, it needs neither a map nor a hash.
type nameIndex[V comparable] struct {
	soleName string
	sole     V // zero unless there is exactly one name
	several  shrinkingMap[string, V]
}

func (x *nameIndex[V]) isEmpty() bool {
	var none V
	return x.sole == none && x.several.entries == nil
}

// get returns the zero value for an unknown name.
func (x *nameIndex[V]) get(name []byte) (value V) {
	if x.several.entries != nil {
		return x.several.entries[string(name)]
	}
	if x.soleName == string(name) {
		return x.sole
	}
	return value
}

// add expects a new name and a value that is not zero.
func (x *nameIndex[V]) add(name string, value V) {
	if x.isEmpty() {
		x.soleName, x.sole = name, value
		return
	}
	if x.several.entries == nil {
		x.several.put(x.soleName, x.sole)
		*x = nameIndex[V]{several: x.several}
	}
	x.several.put(name, value)
}

// remove expects a name that was added.
func (x *nameIndex[V]) remove(name string) {
	x.several.remove(name)
	if len(x.several.entries) > 1 {
		return
	}
	remaining := x.several.entries
	*x = nameIndex[V]{}
	for name, value := range remaining {
		x.soleName, x.sole = name, value
	}
}

// maxSearchedLen is the longest bag that is searched instead of indexed.
const maxSearchedLen = 16

// bag keeps values side by side, in no order, for Route to run through, and
// removes one by its key in constant time.
type bag[K, V comparable] struct {
	values []V
	keys   []K                  // parallel to values
	slots  shrinkingMap[K, int] // complete, or empty while the bag is short
}

func (b *bag[K, V]) isEmpty() bool { return len(b.values) == 0 }

func (b *bag[K, V]) add(key K, value V) {
	b.keys, b.values = append(b.keys, key), append(b.values, value)
	if b.slots.entries == nil && len(b.keys) <= maxSearchedLen {
		return
	}
	for slot := len(b.slots.entries); slot < len(b.keys); slot++ {
		b.slots.put(b.keys[slot], slot)
	}
}

// remove expects a key that was added.
func (b *bag[K, V]) remove(key K) {
	slot, indexed := b.slots.entries[key]
	if indexed {
		b.slots.put(b.keys[len(b.keys)-1], slot)
		b.slots.remove(key)
	} else {
		slot = slices.Index(b.keys, key)
	}
	b.keys, b.values = replaceWithLast(b.keys, slot), replaceWithLast(b.values, slot)
}

func replaceWithLast[T comparable](items []T, slot int) []T {
	last := len(items) - 1
	items[slot] = items[last]
	clear(items[last:])
	if last*shrinkFactor < cap(items) {
		return append([]T(nil), items[:last]...)
	}
	return items[:last]
}
