package store

import (
	"encoding/hex"
	"sync"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// Pebble cannot tell a damaged write-ahead log or manifest from one torn by a
// crash: it stops reading in silence, and deletes what the rest referred to.
// SYNCED is how Sluice notices. It is one sealed line, with this record in hex:
//
//	{commit number, manifest number, manifest bytes, CRC-32C of those bytes}
//
// It is overwritten after each sync that it speaks of, and before anyone acts on
// that sync. So it is exact after a kill, and a power cut can only make it older,
// which is also true. The line lies within one sector, which a disk writes whole.
type syncedRecord struct {
	commit   uint64
	manifest manifestMark // zero until there is a database
}

// manifestMark is the start of a manifest, which only ever grows.
type manifestMark struct{ number, bytes, sum uint64 }

func (r *syncedRecord) fields() record {
	return record{&r.commit, &r.manifest.number, &r.manifest.bytes, &r.manifest.sum}
}

func (r *syncedRecord) appendLine(dst []byte) []byte {
	var scratch [32]byte
	return seal(hex.AppendEncode(dst, r.fields().append(scratch[:0])))
}

func (r *syncedRecord) decode(text []byte) error {
	value, err := hex.AppendDecode(nil, text)
	if err != nil {
		return err
	}
	return r.fields().decode(value)
}

// syncedNote keeps SYNCED up to date. A full disk only leaves it older.
type syncedNote struct {
	guard *guard
	path  string
	file  vfs.File

	mu               sync.Mutex // guards the rest, and is not held across a sync
	record           syncedRecord
	line             []byte // scratch
	unwritten, dirty bool
}

func (n *syncedNote) commit() uint64 {
	n.mu.Lock()
	defer n.mu.Unlock()
	return n.record.commit
}

func (n *syncedNote) setCommit(number uint64) {
	n.mu.Lock()
	defer n.mu.Unlock()
	n.record.commit = number
	n.write()
}

func (n *syncedNote) setManifest(mark manifestMark) {
	n.mu.Lock()
	n.record.manifest = mark
	n.write()
	n.mu.Unlock()
	n.sync()
}

func (n *syncedNote) write() {
	n.line, n.dirty = n.record.appendLine(n.line[:0]), true
	n.unwritten = n.guard.attempt(n.path, isShortage, func() error {
		_, err := n.file.WriteAt(n.line, 0)
		return err
	}) != nil
}

func (n *syncedNote) sync() {
	n.mu.Lock()
	if n.unwritten {
		n.write()
	}
	dirty := n.dirty
	n.dirty = false
	n.mu.Unlock()
	if dirty && n.guard.attempt(n.path, isShortage, n.file.SyncData) != nil {
		n.mu.Lock()
		defer n.mu.Unlock()
		n.unwritten = true
	}
}

func (n *syncedNote) close() error {
	n.sync()
	return n.file.Close()
}
