package queue_test

import (
	"bytes"
	"encoding/binary"
	"slices"
	"testing"

	"go.uber.org/zap"
	"pgregory.net/rapid"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

var (
	transient  = wire.Properties{0x00, 0x00}
	persistent = wire.Properties{0x10, 0x00, 2}
)

// modelMessage is one message in the plain list that the queue is compared with.
type modelMessage struct {
	id         uint32
	size       int
	persistent bool
	delivered  bool
	held       bool          // by the consumer
	offset     queue.Receipt // while held
}

func (m *modelMessage) body() []byte {
	return bytes.Repeat(binary.BigEndian.AppendUint32(nil, m.id), m.size/4)
}

type machine struct {
	fs    store.FS
	store *store.Store
	log   *store.Log
	queue *queue.Queue

	messages []*modelMessage
	nextID   uint32
}

func (m *machine) open(t *rapid.T) {
	var err error
	// The budget is tiny, so transient messages spill all the time.
	m.store, err = store.Open(store.Options{Dir: "data", FS: m.fs, TransientBytes: 20 << 10, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	if m.log == nil {
		m.log = m.store.NewLog(store.PersistentLog)
		m.store.Apply(store.Definition{Name: []byte("q"), Value: []byte("q")})
	} else if m.log, err = m.store.OpenLog(m.log.ID(), store.PersistentLog); err != nil {
		t.Fatal(err)
	}
	if m.queue, err = queue.Own([]*store.Log{m.log}, queue.Options{}); err != nil {
		t.Fatal(err)
	}
}

func (m *machine) close(t *rapid.T) {
	m.queue.Close()
	if err := m.store.Close(); err != nil {
		t.Fatal(err)
	}
}

func (m *machine) publish(t *rapid.T) {
	batch := m.store.NewBatch()
	var ticket store.Ticket
	for range rapid.IntRange(1, 3).Draw(t, "runs") {
		size := rapid.SampledFrom([]int{4, 4, 400, 30 << 10, 70 << 10}).Draw(t, "size")
		durable := rapid.Bool().Draw(t, "persistent")
		for range rapid.IntRange(1, min(700, (300<<10)/size)).Draw(t, "count") {
			m.nextID++
			next := &modelMessage{id: m.nextID, size: size, persistent: durable}
			published := message.Message{Properties: transient, Body: next.body()}
			if durable {
				published.Properties = persistent
			}
			batch.Add(&published, []*store.Log{m.log}, &ticket)
			m.messages = append(m.messages, next)
		}
	}
	batch.Submit()
	if err := m.store.Wait(ticket); err != nil {
		t.Fatal(err)
	}
}

func (m *machine) waiting() []*modelMessage {
	return slices.DeleteFunc(slices.Clone(m.messages), func(x *modelMessage) bool { return x.held })
}

func (m *machine) get(t *rapid.T, count int, autoAck bool) {
	waiting, gone := m.waiting(), map[*modelMessage]bool{}
	for i := range min(count, len(waiting)+1) {
		found, err := m.queue.Get(autoAck, func(_ *queue.Queue, record *queue.Delivery, _ uint64) {
			if i == len(waiting) {
				return
			}
			want := waiting[i]
			if !bytes.Equal(record.Body, want.body()) || record.Redelivered != want.delivered {
				t.Errorf("got message %x (redelivered %v), want %+v", record.Body[:4], record.Redelivered, want)
			}
			want.delivered, want.held, want.offset, gone[want] = true, true, record.Receipt, autoAck
		})
		if err != nil || found != (i < len(waiting)) {
			t.Fatalf("get %d of %d waiting: found %v, error %v", i, len(waiting), found, err)
		}
	}
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool { return gone[x] })
}

// answer settles or requeues every so many of the held messages, newest first.
func (m *machine) answer(t *rapid.T) {
	requeue, stride := rapid.Bool().Draw(t, "requeue"), rapid.Uint32Range(1, 4).Draw(t, "stride")
	var offsets []queue.Receipt
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool {
		if !x.held || x.id%stride != 0 {
			return false
		}
		offsets, x.held = append(offsets, x.offset), false
		return !requeue
	})
	if slices.Reverse(offsets); requeue {
		m.queue.Requeue(offsets, false, 0)
	} else {
		m.queue.Settle(offsets)
	}
}

func (m *machine) purge(t *rapid.T) {
	if purged, _ := m.queue.Purge(); purged != uint64(len(m.waiting())) {
		t.Fatalf("purged %d, want %d", purged, len(m.waiting()))
	}
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool { return !x.held })
}

func (m *machine) restart(t *rapid.T) {
	m.close(t)
	m.open(t)
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool {
		x.held = false
		return !x.persistent
	})
}

func TestQueueBehavesLikeAList(t *testing.T) {
	rapid.Check(t, func(t *rapid.T) {
		m := &machine{fs: store.MemoryFS()}
		m.open(t)
		defer m.close(t)
		get := func(t *rapid.T) {
			m.get(t, rapid.IntRange(1, 900).Draw(t, "count"), rapid.IntRange(0, 3).Draw(t, "auto") == 0)
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": m.publish, "publish more": m.publish, "get": get, "get more": get,
			"answer": m.answer, "answer more": m.answer, "purge": m.purge, "restart": m.restart,
			"": func(t *rapid.T) {
				if got, want := m.queue.Len(), len(m.waiting()); got != uint64(want) {
					t.Fatalf("length %d, want %d", got, want)
				}
			},
		})
		m.restart(t)
		m.get(t, len(m.messages)+1, true)
	})
}
