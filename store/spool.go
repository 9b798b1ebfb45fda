package store

import (
	"fmt"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2"

	"github.com/sluicemq/sluice/internal/message"
)

// Spool keeps what a client has sent, and not yet finished, on disk instead of
// in memory. A restart drops it. It belongs to one goroutine, which must Drop it.
type Spool struct {
	batch   *Batch
	id      uint64
	entries uint64
	bytes   int64
	ticket  Ticket // covers every entry
}

// NewSpool returns an empty spool.
func (s *Store) NewSpool() *Spool {
	s.mu.Lock()
	defer s.mu.Unlock()
	return &Spool{batch: s.NewBatch(), id: s.takeID()}
}

func (p *Spool) key(entry uint64) []byte { return numberedKey(spillSpace, spoolKind, p.id, entry) }

type spoolEntry write

func (e spoolEntry) apply(s *Store) bool {
	s.open.writes = append(s.open.writes, write(e))
	s.addBacklog(len(e.key) + len(e.value) + operationBytes)
	return true // so that there is a ticket
}

// Append stores a copy of m and a flag, and waits if it is too far ahead of the disk.
func (p *Spool) Append(m *message.Message, flag bool) error {
	value := appendHead(append(make([]byte, 0, 32+len(m.Body)), 0), m)
	if flag {
		value[0] = 1
	}
	for piece := range slices.Chunk(append(value, m.Body...), bodyPieceBytes) {
		p.batch.Include(spoolEntry{p.key(p.entries), piece})
		p.entries, p.bytes, p.ticket = p.entries+1, p.bytes+int64(len(piece)), p.batch.Submit()
		if err := p.batch.Throttle(); err != nil {
			return err
		}
	}
	return nil
}

// Each visits the messages in order. Each is valid as message.Message describes.
func (p *Spool) Each(visit func(m *message.Message, flag bool) error) error {
	s := p.batch.store
	if err := s.Wait(p.ticket); err != nil {
		return err
	}
	var m message.Message
	var head []byte
	var flag bool
	missing, entries := 0, uint64(0)
	err := s.scan(keyRange{p.key(0), p.key(math.MaxUint64)}, func(it *pebble.Iterator) (bool, error) {
		piece, err := it.ValueAndErr()
		if entries++; err != nil {
			return false, err
		}
		if missing == 0 {
			head, flag = append(head[:0], piece[1:]...), piece[0] == 1
			if piece, missing, err = cutHead(head, &m); err != nil {
				return false, err
			}
			m.Body = make([]byte, 0, missing)
		}
		if m.Body, missing = append(m.Body, piece...), missing-len(piece); missing > 0 {
			return true, nil
		}
		return true, visit(&m, flag)
	})
	if err == nil && entries != p.entries {
		err = fmt.Errorf("damaged: a spool has %d of its %d entries", entries, p.entries)
	}
	return err
}

// Drop deletes the spool.
func (p *Spool) Drop() { p.batch.store.Apply(spoolDrop{p}) }

type spoolDrop struct{ *Spool }

func (d spoolDrop) needsNewCommit() bool { return d.ticket == d.batch.store.open.ticket }

func (d spoolDrop) apply(s *Store) bool {
	s.open.dropped = append(s.open.dropped, d.key(0)[:numberedKeyBytes-8])
	s.deadBytes.Add(d.bytes)
	return true
}
