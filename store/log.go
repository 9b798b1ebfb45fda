package store

import (
	"errors"
	"math"
	"sync/atomic"

	"github.com/cockroachdb/pebble/v2"
)

// LogKind says which of a log's messages are durable.
type LogKind int

const (
	// TransientLog keeps nothing across a restart.
	TransientLog LogKind = iota
	// PersistentLog keeps the messages whose delivery mode is persistent.
	PersistentLog
	// DurableLog keeps every message.
	DurableLog
	// StreamLog keeps every message, and has no gaps between its head and its
	// end, because nothing in it is ever settled.
	StreamLog
)

// Log is a sequence of messages addressed by offset. Messages become readable
// in order: a durable one once it is synced, a transient one as soon as those
// before it are.
type Log struct {
	store *Store
	id    uint64
	kind  LogKind
	name  string
	gaps  []gap // by offset

	retention atomic.Pointer[retention] // nil without limits

	head     atomic.Uint64 // follows state.head
	readable atomic.Uint64 // the end of what readers may see

	restoredPages map[uint64]Page // by last offset; the log's one owner only
	pagesErr      error           // why they could not be read

	// Guarded by Store.mu.
	state                 logRecord
	building              *chunk // takes appends; not resident yet
	headsHint, bodiesHint int    // the sizes in the last chunk built
	resident              residentChunks
	unsynced              []unsyncedRange // one for each unfinished commit with messages of this log
	readers               []*Reader
	changedIn             Ticket // the last commit that lists this log
	inBatch               bool   // the batch being submitted has appended to it
	spilled               bool   // the spill space may hold chunks of it
	dropped               bool
}

type unsyncedRange struct {
	ticket          Ticket
	first           uint64
	bodyBytesBefore uint64
	durable         Amount
}

// NewLog returns an empty log. To find it after a restart, apply Create with
// a definition that holds its ID, before appending to it.
func (s *Store) NewLog(kind LogKind) *Log {
	s.mu.Lock()
	defer s.mu.Unlock()
	l := s.newLog(s.takeID(), kind)
	if kind == StreamLog {
		l.setHead(s.firstOffset)
		l.state.end = s.firstOffset
		l.readable.Store(s.firstOffset)
	}
	return l
}

func (s *Store) newLog(id uint64, kind LogKind) *Log {
	return &Log{store: s, id: id, kind: kind, name: "a log"}
}

func (l *Log) recordKey() []byte { return numberedKey(metaSpace, logKind, l.id, 0) }

func (s *Store) takeID() uint64 {
	s.nextID++
	return s.nextID - 1
}

var errNoLogRecord = errors.New("the record of where its messages begin and end is missing")

// OpenLog returns a log as the last run left it. Call it once for each log.
func (s *Store) OpenLog(id uint64, kind LogKind) (*Log, error) {
	l := s.newLog(id, kind)
	found, err := s.findRecord(l.recordKey(), l.state.fields())
	if err == nil && !found && s.detour == nil {
		err = errNoLogRecord
	}
	if err == nil && l.state.gaps > 0 {
		err = l.restoreGaps()
	}
	if err != nil {
		return nil, err
	}
	if l.state.live > 0 && kind != StreamLog {
		l.pagesErr = l.restorePages()
	}
	l.head.Store(l.state.head)
	l.readable.Store(l.state.end)
	return l, nil
}

func (l *Log) restorePages() error {
	l.restoredPages = map[uint64]Page{}
	pages := numberedRange(metaSpace, pageKind, l.id, l.state.head, math.MaxUint64)
	return l.store.scan(pages, func(it *pebble.Iterator) (bool, error) {
		var settled Page
		err := decodeCurrent(it, settled.fields())
		l.restoredPages[keyNumber(it.Key())] = settled
		return true, err
	})
}

// ID returns the number that OpenLog finds the log by.
func (l *Log) ID() uint64 { return l.id }

// Store returns the store that the log is in.
func (l *Log) Store() *Store { return l.store }

// Head returns an offset before which no message is left.
func (l *Log) Head() uint64 { return l.head.Load() }

// End returns the offset after the last readable message.
func (l *Log) End() uint64 { return l.readable.Load() }

// Amount is some messages and the bytes in their bodies. As the amount since a
// log began, its Messages is an offset.
type Amount struct{ Messages, BodyBytes uint64 }

// Readable returns all that has become readable since the log began.
func (l *Log) Readable() Amount {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return l.readableAmount()
}

// ReadableAndStored is Readable, and how many of those messages are durable and
// not settled.
func (l *Log) ReadableAndStored() (end Amount, stored uint64) {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	stored = l.state.live
	for _, pending := range l.unsynced {
		stored -= pending.durable.Messages
	}
	return l.readableAmount(), stored
}

func (l *Log) readableAmount() Amount {
	if len(l.unsynced) > 0 {
		return Amount{l.unsynced[0].first, l.unsynced[0].bodyBytesBefore}
	}
	return Amount{l.state.end, l.state.bodyBytes}
}

// Appended is Readable with what is still waiting for a sync.
func (l *Log) Appended() Amount {
	l.store.mu.Lock()
	defer l.store.mu.Unlock()
	return Amount{l.state.end, l.state.bodyBytes}
}

// Keeps reports whether a message with that delivery mode is durable in the log.
func (l *Log) Keeps(persistent bool) bool {
	return l.kind >= DurableLog || (l.kind == PersistentLog && persistent)
}

func (l *Log) setHead(head uint64) {
	l.state.head = head
	l.head.Store(head)
}

// append adds one staged message, and returns the commit that must be done
// before the message is readable, or 0.
func (l *Log) append(head, body []byte, op *operation, nowMillis uint64) Ticket {
	durable := l.Keeps(op.persistent)
	c := l.building
	if c == nil || c.Durable != durable || op.shared != nil || !c.hasRoomFor(len(head)+len(body)) {
		c = l.startChunk(durable, op)
	} else if l.kind == StreamLog {
		c.endFullBlock()
	}
	if len(head) > cap(c.heads)-len(c.heads) {
		c.heads = growPooled(c.heads, len(head), l.headsHint)
	}
	if len(body) > cap(c.bodies)-len(c.bodies) {
		c.bodies = growPooled(c.bodies, len(body), l.bodiesHint)
	}
	c.heads = append(c.heads, head...)
	c.bodies = append(c.bodies, body...)
	c.Count++
	l.state.end++
	l.state.bodyBytes += uint64(op.bodySize)
	l.state.timeMillis = max(l.state.timeMillis, nowMillis)
	c.timeMillis = l.state.timeMillis
	if len(l.unsynced) == 0 {
		return 0
	}
	latest := &l.unsynced[len(l.unsynced)-1]
	if durable {
		l.state.live++
		l.state.liveBytes += uint64(op.bodySize)
		latest.durable.BodyBytes += uint64(op.bodySize)
		if op.expiring {
			l.state.expiring = 1
		}
		latest.durable.Messages++
		l.store.addBacklog(len(head) + len(body))
	}
	return latest.ticket
}

func (l *Log) startChunk(durable bool, op *operation) *chunk {
	l.seal()
	c := newChunk(l)
	c.First, c.Durable, c.bodyBytesBefore = l.state.end, durable, l.state.bodyBytes
	if op.shared != nil {
		c.bodyID, c.sharedBody = op.shared.id, op.shared.data
	}
	l.building = c
	if durable {
		open := l.store.change(l)
		open.urgent = true
		l.store.addBacklog(len(c.sharedBody))
		if n := len(l.unsynced); n == 0 || l.unsynced[n-1].ticket != open.ticket {
			l.unsynced = append(l.unsynced, unsyncedRange{ticket: open.ticket, first: c.First, bodyBytesBefore: c.bodyBytesBefore})
		}
	}
	return c
}

// seal ends the chunk being built. A durable one is always sealed before its
// commit closes, and a transient one before Store.mu is released.
func (l *Log) seal() {
	c := l.building
	if c == nil {
		return
	}
	l.building, l.headsHint, l.bodiesHint = nil, min(len(c.heads), maxChunkBytes), len(c.bodies)
	c.headBytes, c.BodyBytes = len(c.heads), len(c.bodies)+len(c.sharedBody)
	l.resident.add(c)
	if c.Durable {
		l.store.schedule(c)
	} else {
		l.store.transient.push(c)
	}
}

// advance makes readable whatever no longer waits for a sync, and appends the
// readers that were waiting for it to wakes.
func (l *Log) advance(wakes []func()) []func() {
	end := l.state.end
	if len(l.unsynced) > 0 {
		end = l.unsynced[0].first
	}
	if l.readable.Swap(end) == end {
		return wakes
	}
	for _, r := range l.readers {
		if r.waiting {
			r.waiting = false
			wakes = append(wakes, r.wake)
		}
	}
	return wakes
}
