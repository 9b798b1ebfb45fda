package queue_test

import (
	"bytes"
	"encoding/binary"
	"maps"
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
	priority   int
	returns    uint64
	persistent bool
	delivered  bool
	held       bool          // by the consumer
	receipt    queue.Receipt // while held
}

func (m *modelMessage) body() []byte {
	return bytes.Repeat(binary.BigEndian.AppendUint32(nil, m.id), m.size/4)
}

type machine struct {
	fs      store.FS
	store   *store.Store
	logs    []*store.Log
	options queue.Options
	queue   *queue.Queue

	messages []*modelMessage        // in the order of delivery
	dead     map[uint32]queue.Cause // since the last check
	nextID   uint32
}

func (m *machine) open(t *rapid.T) {
	var err error
	// The budget is tiny, so transient messages spill all the time.
	m.store, err = store.Open(store.Options{Dir: "data", FS: m.fs, TransientBytes: 20 << 10, Logger: zap.NewNop()})
	if err != nil {
		t.Fatal(err)
	}
	for level, log := range m.logs {
		if log == nil {
			m.logs[level] = m.store.NewLog(store.PersistentLog)
			m.store.Apply(m.logs[level].Create())
		} else if m.logs[level], err = m.store.OpenLog(log.ID(), store.PersistentLog); err != nil {
			t.Fatal(err)
		}
	}
	m.queue = queue.Own(m.logs, m.options)
}

// Summon implements queue.Undertaker. The dead are collected by check.
func (*machine) Summon() {}

// check drops what is over the limits from the model, and compares the two.
func (m *machine) check(t *rapid.T) {
	waiting, bytes := m.waiting(), 0
	for _, x := range waiting {
		bytes += x.size
	}
	over := func(limit queue.Limit, value int) bool { return limit.Set && uint64(value) > limit.Value }
	for ; over(m.options.MaxMessages, len(waiting)) || over(m.options.MaxBodyBytes, bytes); waiting = waiting[1:] {
		m.dead[waiting[0].id], bytes = queue.Overflowed, bytes-waiting[0].size
	}
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool { return m.dead[x.id] != "" })
	if got := m.queue.Len(); got != uint64(len(waiting)) {
		t.Fatalf("length %d, want %d", got, len(waiting))
	}

	died := map[uint32]queue.Cause{}
	for all := m.queue.TakeDead(); len(all) > 0; all = m.queue.TakeDead() {
		for _, dead := range all {
			died[binary.BigEndian.Uint32(dead.Message.Body)] = dead.Cause
			m.queue.Settle([]queue.Receipt{dead.Receipt})
		}
	}
	if !maps.Equal(died, m.dead) {
		t.Fatalf("these died: %v, want %v", died, m.dead)
	}
	clear(m.dead)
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
	priority := rapid.IntRange(0, len(m.logs)-1).Draw(t, "priority")
	for range rapid.IntRange(1, 3).Draw(t, "runs") {
		size := rapid.SampledFrom([]int{4, 4, 400, 30 << 10, 70 << 10}).Draw(t, "size")
		durable := rapid.Bool().Draw(t, "persistent")
		for range rapid.IntRange(1, min(700, (300<<10)/size)).Draw(t, "count") {
			m.nextID++
			next := &modelMessage{id: m.nextID, size: size, priority: priority, persistent: durable}
			published := message.Message{Properties: transient, Body: next.body()}
			if durable {
				published.Properties = persistent
			}
			batch.Add(&published, m.logs[priority:priority+1], &ticket)
			m.messages = append(m.messages, next)
		}
	}
	slices.SortStableFunc(m.messages, func(a, b *modelMessage) int { return b.priority - a.priority })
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
		found, err := m.queue.Get(autoAck, nil, func(_ *queue.Queue, record *queue.Delivery, _ uint64) {
			if i == len(waiting) {
				return
			}
			want := waiting[i]
			if !bytes.Equal(record.Body, want.body()) || record.Redelivered != want.delivered || record.Returns != want.returns {
				t.Errorf("got message %x (redelivered %v), want %+v", record.Body[:4], record.Redelivered, want)
			}
			want.delivered, want.held, want.receipt, gone[want] = true, true, record.Receipt, autoAck
		})
		if err != nil || found != (i < len(waiting)) {
			t.Fatalf("get %d of %d waiting: found %v, error %v", i, len(waiting), found, err)
		}
	}
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool { return gone[x] })
}

// answer settles, rejects or requeues every so many of the held messages, newest first.
func (m *machine) answer(t *rapid.T) {
	how, stride := rapid.SampledFrom([]string{"settle", "requeue", "requeue", "reject"}).Draw(t, "how"), rapid.Uint32Range(1, 4).Draw(t, "stride")
	var receipts []queue.Receipt
	m.messages = slices.DeleteFunc(m.messages, func(x *modelMessage) bool {
		if !x.held || x.id%stride != 0 {
			return false
		}
		receipts, x.held = append(receipts, x.receipt), false
		if how == "reject" {
			m.dead[x.id] = queue.Rejected
		} else if limit := m.options.MaxReturns; how == "requeue" && limit.Set {
			if x.returns++; x.returns > limit.Value {
				m.dead[x.id] = queue.OverDelivered
			}
		}
		return how == "settle" || m.dead[x.id] != ""
	})
	switch slices.Reverse(receipts); how {
	case "settle":
		m.queue.Settle(receipts)
	case "reject":
		m.queue.Reject(receipts, queue.Rejected)
	default:
		m.queue.Requeue(receipts, false, 0)
	}
}

func (m *machine) measure(t *rapid.T) {
	var want queue.Depth
	for _, x := range m.messages {
		if x.held {
			want.Unacked, want.UnackedBytes = want.Unacked+1, want.UnackedBytes+uint64(x.size)
		} else {
			want.Ready, want.ReadyBytes = want.Ready+1, want.ReadyBytes+uint64(x.size)
		}
		if !x.persistent {
			want.AtRisk++
		}
	}
	if got := m.queue.Depth(); got != want {
		t.Fatalf("depth %+v, want %+v", got, want)
	}
}

// browse must change nothing, which the other actions then find.
func (m *machine) browse(t *rapid.T) {
	waiting, skip, count := m.waiting(), rapid.IntRange(0, 50).Draw(t, "skip"), rapid.IntRange(1, 900).Draw(t, "count")
	waiting = waiting[min(skip, len(waiting)):]
	waiting = waiting[:min(count, len(waiting))]
	err := m.queue.Browse(uint64(skip), func(seen *queue.Seen) bool {
		if len(waiting) == 0 || !bytes.Equal(seen.Body, waiting[0].body()) || seen.Redelivered != waiting[0].delivered {
			t.Fatalf("saw message %x (redelivered %v) with %d to come", seen.Body[:4], seen.Redelivered, len(waiting))
		}
		waiting, count = waiting[1:], count-1
		return count > 0
	})
	if err != nil || len(waiting) > 0 {
		t.Fatalf("did not see %d messages: %v", len(waiting), err)
	}
}

func drawLimit(t *rapid.T, name string, most uint64) queue.Limit {
	return queue.Limit{Set: rapid.IntRange(0, 2).Draw(t, "no "+name) == 0, Value: rapid.Uint64Range(0, most).Draw(t, name)}
}

func (m *machine) reconfigure(t *rapid.T) {
	m.options.MaxMessages, m.options.MaxBodyBytes = drawLimit(t, "length", 2000), drawLimit(t, "bytes", 1<<20)
	m.queue.Reconfigure(m.options)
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
		m := &machine{fs: store.MemoryFS(), logs: make([]*store.Log, rapid.IntRange(1, 3).Draw(t, "levels")), dead: map[uint32]queue.Cause{}}
		m.options = queue.Options{MaxMessages: drawLimit(t, "length", 2000), MaxBodyBytes: drawLimit(t, "bytes", 1<<20), MaxReturns: drawLimit(t, "returns", 2), Undertaker: m}
		m.options.ShowsReturns = m.options.MaxReturns.Set
		m.open(t)
		defer m.close(t)
		get := func(t *rapid.T) {
			m.get(t, rapid.IntRange(1, 900).Draw(t, "count"), rapid.IntRange(0, 3).Draw(t, "auto") == 0)
		}
		t.Repeat(map[string]func(*rapid.T){
			"publish": m.publish, "publish more": m.publish, "get": get, "get more": get,
			"answer": m.answer, "answer more": m.answer, "purge": m.purge, "restart": m.restart,
			"measure": m.measure, "browse": m.browse, "reconfigure": m.reconfigure,
			"": m.check,
		})
		m.restart(t)
		m.check(t)
		m.get(t, len(m.messages)+1, true)
	})
}
