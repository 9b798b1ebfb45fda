package store

import (
	"errors"
	"fmt"
	"math"
	"runtime"
	"slices"
	"sync"
	"unsafe"
	"weak"

	"github.com/cockroachdb/pebble/v2"
)

// A shared body is stored once, however many logs hold its message, and deleted
// with the last chunk that refers to it.
const (
	maxBodyBytes   = math.MaxInt32
	bodyPieceBytes = 256 << 10
)

type bodyID struct {
	space space
	id    uint64
}

func (b bodyID) key(piece uint64) []byte { return numberedKey(b.space, bodyKind, b.id, piece) }

func (w *commitWriter) bodyRecord(id bodyID) *bodyRecord {
	body := w.bodies[id]
	if body == nil {
		body = new(bodyRecord)
		w.readBodyRecord(id, body)
		if w.bodies == nil {
			w.bodies = map[bodyID]*bodyRecord{}
		}
		w.bodies[id] = body
	}
	return body
}

// retainBody writes the pieces ahead of the commit, each as a batch of its own,
// so that no batch is huge. The commit's sync covers them.
func (w *commitWriter) retainBody(id bodyID, data []byte) {
	body := w.bodyRecord(id)
	if body.references++; body.pieces > 0 {
		return
	}
	for piece := range slices.Chunk(data, bodyPieceBytes) {
		body.pieces++
		w.value = appendSection(w.value[:0], piece)
		w.check(w.store.db.Set(id.key(body.pieces), w.value, pebble.NoSync))
	}
}

func (w *commitWriter) releaseBody(id bodyID) { w.bodyRecord(id).references-- }

func (w *commitWriter) addBodyRecords() {
	for id, body := range w.bodies {
		if body.references > 0 {
			w.setRecord(id.key(0), body.fields())
			continue
		}
		for piece := range body.pieces + 1 {
			w.delete(id.key(piece))
		}
	}
	w.bodies = nil
}

// loadedBodies lets readers share a body for as long as any of them, or a socket
// that it is waiting for, still has it.
type loadedBodies struct {
	mu     sync.Mutex
	bodies map[bodyID]*loadedBody
}

type loadedBody struct {
	mu    sync.Mutex // held while it is read, so that it is read once
	first weak.Pointer[byte]
}

func (s *Store) loadBody(id bodyID, size int) ([]byte, error) {
	loaded := s.loaded.entry(id)
	loaded.mu.Lock()
	defer loaded.mu.Unlock()
	if first := loaded.first.Value(); first != nil {
		return unsafe.Slice(first, size), nil
	}
	body, err := s.readBody(id, size)
	if err != nil || size == 0 {
		s.loaded.forget(id)
		return body, err
	}
	loaded.first = weak.Make(&body[0])
	runtime.AddCleanup(&body[0], s.loaded.forget, id)
	return body, nil
}

func (l *loadedBodies) entry(id bodyID) *loadedBody {
	l.mu.Lock()
	defer l.mu.Unlock()
	if l.bodies[id] == nil {
		l.bodies[id] = new(loadedBody)
	}
	return l.bodies[id]
}

func (l *loadedBodies) forget(id bodyID) {
	l.mu.Lock()
	defer l.mu.Unlock()
	delete(l.bodies, id)
}

func (s *Store) readBody(id bodyID, size int) ([]byte, error) {
	body := make([]byte, 0, size)
	err := s.scan(keyRange{id.key(1), id.key(math.MaxUint64)}, func(it *pebble.Iterator) (bool, error) {
		value, err := it.ValueAndErr()
		if err != nil {
			return false, err
		}
		piece, _, err := cutSection(value)
		if err != nil || piece.size > size-len(body) {
			return false, errors.New("a piece of a body does not decode")
		}
		body = body[:len(body)+piece.size]
		return true, piece.unpack(body[len(body)-piece.size:])
	})
	if err == nil && len(body) != size {
		err = fmt.Errorf("a body of %d bytes has only %d stored", size, len(body))
	}
	if err != nil {
		return nil, err
	}
	return body, nil
}
