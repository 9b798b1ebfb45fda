package queue_test

import (
	"slices"
	"testing"

	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// groupMachine compares a filtered, key-ordered group with a plain list. A key
// is one letter: the filter rejects x, and u is unordered.
type groupMachine struct {
	fs    store.FS
	store *store.Store
	log   *store.Log
	group *queue.Queue

	keys      []byte                   // of the whole stream
	unsettled []uint64                 // offsets that pass the filter
	held      map[uint64]queue.Receipt // by offset
	stale     map[queue.Receipt]byte   // held since before a rewind, with its key
}

func (m *groupMachine) open(t *rapid.T) {
	var err error
	if m.store, err = store.Open(store.Options{Dir: "data", FS: m.fs, Logger: zap.NewNop()}); err != nil {
		t.Fatal(err)
	}
	if m.log == nil {
		m.log = m.store.NewLog(store.StreamLog)
		err = m.store.Wait(m.store.Apply(m.log.NewBookmark(store.GroupBookmark, "g")))
	} else {
		m.log, err = m.store.OpenLog(m.log.ID(), store.StreamLog)
	}
	if err != nil {
		t.Fatal(err)
	}
	bookmark := m.log.NewBookmark(store.GroupBookmark, "g")
	pages, err := bookmark.Load()
	if err != nil {
		t.Fatal(err)
	}
	m.group = queue.FollowAsGroup(m.log, bookmark, pages, queue.Options{
		Filter:  func(m *message.Message) bool { return m.RoutingKey[0] != 'x' },
		OrderBy: func(m *message.Message) ([]byte, bool) { return m.RoutingKey, m.RoutingKey[0] != 'u' },
	})
	m.held, m.stale = map[uint64]queue.Receipt{}, map[queue.Receipt]byte{}
}

func (m *groupMachine) close(t *rapid.T) {
	m.group.Close()
	if err := m.store.Close(); err != nil {
		t.Fatal(err)
	}
}

func (m *groupMachine) expect(from int) {
	for offset := from; offset < len(m.keys); offset++ {
		if m.keys[offset] != 'x' {
			m.unsettled = append(m.unsettled, uint64(offset))
		}
	}
}

func (m *groupMachine) publish(t *rapid.T) {
	batch, from := m.store.NewBatch(), len(m.keys)
	for _, key := range rapid.SliceOfN(rapid.SampledFrom([]byte("abcdxu")), 1, 12).Draw(t, "keys") {
		for range rapid.SampledFrom([]int{1, 1, 2, 300}).Draw(t, "run") {
			batch.Add(&message.Message{RoutingKey: []byte{key}, Properties: transient}, []*store.Log{m.log}, new(store.Ticket))
			m.keys = append(m.keys, key)
		}
	}
	if err := m.store.Wait(batch.Submit()); err != nil {
		t.Fatal(err)
	}
	m.expect(from)
}

// next returns the oldest message that is not out, and has no older one of its key.
func (m *groupMachine) next() (uint64, bool) {
	var busy [256]bool
	for _, key := range m.stale {
		busy[key] = true
	}
	for _, offset := range m.unsettled {
		key := m.keys[offset]
		if _, out := m.held[offset]; !out && (key == 'u' || !busy[key]) {
			return offset, true
		}
		busy[key] = true
	}
	return 0, false
}

func (m *groupMachine) get(t *rapid.T) {
	for range rapid.IntRange(1, 20).Draw(t, "count") {
		want, exists := m.next()
		found, err := m.group.Get(false, nil, func(_ *queue.Queue, d *queue.Delivery, _ uint64) { m.held[d.Offset] = d.Receipt })
		if _, out := m.held[want]; err != nil || found != exists || (found && !out) {
			t.Fatalf("found %v, want %v at offset %d; holding %v: %v", found, exists, want, m.held, err)
		}
	}
}

func (m *groupMachine) answer(t *rapid.T) {
	m.unsettled = slices.DeleteFunc(m.unsettled, func(offset uint64) bool {
		receipt, out := m.held[offset]
		if !out || rapid.IntRange(0, 3).Draw(t, "keep") == 0 {
			return false
		}
		delete(m.held, offset)
		if rapid.IntRange(0, 3).Draw(t, "requeue") == 0 {
			m.group.Requeue([]queue.Receipt{receipt}, false, 0)
			return false
		}
		m.group.Settle([]queue.Receipt{receipt})
		return true
	})
}

func (m *groupMachine) rewind(t *rapid.T) {
	from := rapid.IntRange(0, len(m.keys)).Draw(t, "offset")
	m.group.MoveTo(uint64(from))
	for offset, receipt := range m.held {
		m.stale[receipt] = m.keys[offset]
	}
	m.unsettled, m.held = nil, map[uint64]queue.Receipt{}
	m.expect(from)
}

func TestGroupBehavesLikeAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &groupMachine{fs: store.MemoryFS()}
		m.open(t)
		defer m.close(t)
		t.Repeat(map[string]func(*rapid.T){
			"publish": m.publish, "get": m.get, "get more": m.get, "answer": m.answer, "answer more": m.answer, "rewind": m.rewind,
			"answer late": func(*rapid.T) {
				for receipt := range m.stale {
					m.group.Settle([]queue.Receipt{receipt})
				}
				clear(m.stale)
			},
			"purge": func(*rapid.T) {
				m.group.Purge()
				m.unsettled = slices.DeleteFunc(m.unsettled, func(offset uint64) bool {
					_, out := m.held[offset]
					return !out
				})
			},
			"restart": func(t *rapid.T) {
				m.close(t)
				m.open(t)
			},
			"": func(t *rapid.T) {
				if got, least := m.group.Len(), len(m.unsettled)-len(m.held); got < uint64(least) || got > uint64(len(m.keys)) {
					t.Fatalf("length %d with %d waiting", got, least)
				}
			},
		})
	})
}
