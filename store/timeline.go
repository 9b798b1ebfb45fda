package store

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/cockroachdb/pebble/v2"

	"github.com/sluicemq/sluice/internal/message"
)

// dueBatchBytes is about how much one call of Due returns.
const dueBatchBytes = 1 << 20

// Timeline holds messages on disk in the order of the times they are due, and
// nothing in memory. Hold and Drop are safe for concurrent use; the rest belongs
// to one goroutine at a time.
type Timeline struct {
	store   *Store
	id      uint64
	space   space
	name    string
	dropped bool   // Store.mu
	from    []byte // every key before it has been released
}

// NewTimeline returns an empty timeline. To find a durable one after a restart,
// store its ID in a definition before holding anything.
func (s *Store) NewTimeline(durable bool) *Timeline {
	s.mu.Lock()
	defer s.mu.Unlock()
	return s.OpenTimeline(s.takeID(), durable)
}

// OpenTimeline returns a timeline as the last run left it.
func (s *Store) OpenTimeline(id uint64, durable bool) *Timeline {
	t := &Timeline{store: s, id: id, space: spillSpace, name: "a timeline"}
	if durable {
		t.space = durableSpace
	}
	t.from = t.key(0)
	return t
}

// SetName says what errors call the timeline. It must come before any other use.
func (t *Timeline) SetName(name string) { t.name = name }

// ID returns the number that OpenTimeline finds it by.
func (t *Timeline) ID() uint64 { return t.id }

func (t *Timeline) key(dueMillis uint64) []byte {
	return numberedKey(t.space, timelineKind, t.id, dueMillis)
}

func (t *Timeline) prefix() []byte { return numberedPrefix(t.space, timelineKind, t.id) }

// write reports true even if nothing is durable, as the ticket says when Due
// sees the change.
func (t *Timeline) write(key, value []byte) bool {
	if open := t.store.open; !t.dropped {
		open.writes = append(open.writes, write{key, value})
		open.durable = open.durable || t.space == durableSpace
		t.store.addBacklog(len(key) + len(value))
	}
	return true
}

type hold struct {
	timeline  *Timeline
	dueMillis uint64
	value     []byte
}

// Hold returns the change that stores a copy of m.
func (t *Timeline) Hold(m *message.Message, dueMillis uint64) Change {
	size := 16 + len(m.Exchange) + len(m.RoutingKey) + len(m.Properties) + len(m.Body)
	return &hold{t, dueMillis, append(appendHead(make([]byte, 0, size), m), m.Body...)}
}

func (h *hold) apply(s *Store) bool {
	return h.timeline.write(binary.BigEndian.AppendUint64(h.timeline.key(h.dueMillis), s.takeID()), h.value)
}

// Rewind makes Due see a message that was stored after its time had passed.
func (t *Timeline) Rewind(dueMillis uint64) {
	if keyNumber(t.from) > dueMillis {
		t.from = t.key(dueMillis)
	}
}

// Due is some of the messages whose time has come. They must all be released, and
// that commit be done, before the next call of Timeline.Due.
type Due struct {
	Messages   []message.Message
	NextMillis uint64 // when the first of the others is due; 0 if there are none

	timeline *Timeline
	keys     [][]byte
	bytes    int
}

// Due returns the earliest messages that are due by now.
func (t *Timeline) Due(nowMillis uint64) (*Due, error) {
	due := &Due{timeline: t}
	err := t.store.scan(keyRange{t.from, prefixRange(t.prefix()).end}, func(it *pebble.Iterator) (bool, error) {
		if at := keyNumber(it.Key()); at > nowMillis || due.bytes >= dueBatchBytes {
			due.NextMillis = at
			return false, nil
		}
		value, err := it.ValueAndErr()
		if err != nil {
			return false, err
		}
		m, err := decodeHeld(bytes.Clone(value))
		if err != nil {
			return false, err
		}
		due.Messages, due.keys = append(due.Messages, m), append(due.keys, bytes.Clone(it.Key()))
		due.bytes += len(value) + operationBytes
		return true, nil
	})
	// Damage is an error only when it is next.
	if err != nil && len(due.keys) == 0 {
		err = fmt.Errorf("%s cannot be read at its delayed messages: %w", t.name, err)
		t.store.reportDamage(t.name, err)
		return nil, err
	}
	if n := len(due.keys); n > 0 {
		t.from = keyAfter(due.keys[n-1])
	}
	return due, nil
}

func heldID(key []byte) uint64 { return binary.BigEndian.Uint64(key[numberedKeyBytes:]) }

func decodeHeld(value []byte) (m message.Message, err error) {
	var size int
	if m.Body, size, err = cutHead(value, &m); err == nil && size != len(m.Body) {
		err = errBadChunk
	}
	return m, err
}

type released struct {
	timeline *Timeline
	keys     [][]byte
	bytes    int
}

// Release returns the change that deletes Messages[from:to].
func (d *Due) Release(from, to int) Change {
	return released{d.timeline, d.keys[from:to], d.bytes * (to - from) / len(d.keys)}
}

func (r released) apply(s *Store) bool {
	for _, key := range r.keys {
		r.timeline.write(key, nil)
	}
	s.deadBytes.Add(int64(r.bytes))
	return true
}

type timelineDrop struct{ timeline *Timeline }

// Drop returns the change that deletes the timeline's messages.
func (t *Timeline) Drop() Change { return timelineDrop{t} }

func (timelineDrop) needsNewCommit() bool { return true }

func (d timelineDrop) apply(s *Store) bool {
	d.timeline.dropped = true
	s.open.dropped = append(s.open.dropped, d.timeline.prefix())
	s.deadBytes.Add(minReclaimBytes / 8) // a guess, as nothing counts what is held
	return true
}
