package store

import (
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"
)

// gap is a run of a stream's offsets whose messages were lost to damage. Only a
// salvage makes one, so that the offsets never name other messages. Gaps do not
// touch each other, and do not change while the store is open.
type gap struct{ first, end uint64 }

func (l *Log) restoreGaps() error {
	return l.store.scan(numberedRange(metaSpace, gapKind, l.id, l.state.head, math.MaxUint64), func(it *pebble.Iterator) (bool, error) {
		g := gap{end: keyNumber(it.Key()) + 1}
		err := decodeCurrent(it, record{&g.first})
		l.gaps = append(l.gaps, g)
		return true, err
	})
}

// gapAt returns an empty gap at offset if there is none.
func (l *Log) gapAt(offset uint64) gap {
	for _, g := range l.gaps {
		if g.first <= offset && offset < g.end {
			return g
		}
	}
	return gap{offset, offset}
}

// PastGap returns the first offset from that one on whose message was not lost.
func (l *Log) PastGap(offset uint64) uint64 { return l.gapAt(offset).end }

// Lost returns how many offsets from one up to another are in gaps.
func (l *Log) Lost(from, to uint64) (offsets uint64) {
	for _, g := range l.gaps {
		first := max(g.first, from)
		offsets += max(min(g.end, to), first) - first
	}
	return offsets
}

// Back returns the offset that has so many messages between it and end, or 0.
func (l *Log) Back(end, messages uint64) uint64 {
	offset := end - min(end, messages)
	for _, g := range slices.Backward(l.gaps) {
		if g.end > offset {
			offset -= min(offset, g.end-g.first)
		}
	}
	return offset
}
