package store

import (
	"fmt"
	"time"

	"github.com/cockroachdb/pebble/v2"
)

// maxKeyDeletes is how many keys of a range are deleted one by one. Range
// tombstones slow every read, so they are kept for the long ranges.
const maxKeyDeletes = 256

// commitWriter turns commits into Pebble batches. It is the only writer, so it
// reads back whatever the commits before the current one wrote.
type commitWriter struct {
	store    *Store
	previous uint64 // the last durable commit
	batch    *pebble.Batch
	value    []byte                 // scratch
	bodies   map[bodyID]*bodyRecord // those whose references this commit changes
	err      error                  // the first, checked before the batch is applied
}

func (w *commitWriter) write(c *commit) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			w.store.gaveUp, err = true, fmt.Errorf("the database gave up: %v", cause)
		}
	}()
	db := w.store.db
	w.batch = db.NewBatch(pebble.WithMaxRetainedSizeBytes(2 * fullCommitBytes))
	w.addChanges(c)
	if w.err != nil {
		return w.err
	}
	if !c.durable {
		if err := db.Apply(w.batch, pebble.NoSync); err != nil {
			return err
		}
		return w.batch.Close()
	}
	c.pending = pendingSync{batch: w.batch, since: time.Now()}
	return db.ApplyNoSyncWait(w.batch, pebble.Sync)
}

// addChanges writes before it deletes, as one commit may do both to a chunk.
func (w *commitWriter) addChanges(c *commit) {
	for _, chunk := range c.chunks {
		w.addChunk(chunk)
	}
	for id, settled := range c.pages {
		w.setRecord(numberedKey(metaSpace, pageKind, id.log, id.last), settled.fields())
	}
	for i := range c.releases {
		w.addRelease(&c.releases[i])
	}
	for _, cut := range c.cuts {
		w.addCut(cut)
	}
	w.addBodyRecords()
	w.addBookmarks(c)
	for i := range c.logs {
		changed := &c.logs[i]
		if key := changed.log.recordKey(); changed.dropped {
			w.delete(key)
		} else {
			w.setRecord(key, changed.state.fields())
		}
	}
	for _, write := range c.writes {
		if write.value == nil {
			w.delete(write.key)
		} else {
			w.check(w.batch.Set(write.key, write.value, nil))
		}
	}
	if c.durable {
		last := commitRecord{
			number: uint64(c.ticket), previous: w.previous, nextID: c.nextID,
			deadBytes: uint64(w.store.deadBytes.Load()), firstOffset: w.store.firstOffset,
		}
		w.setRecord(commitKey, last.fields())
		w.previous = last.number
	}
}

// addBookmarks deletes first, as one commit may drop a name and use it again.
func (w *commitWriter) addBookmarks(c *commit) {
	for _, prefix := range c.dropped {
		w.deleteRange(prefixRange(prefix))
	}
	for bookmark, place := range c.places {
		w.setRecord(bookmark.key, place.fields())
	}
	for id, page := range c.bookmarkPages {
		if page == (Page{}) {
			w.delete(id.key())
		} else {
			w.setRecord(id.key(), page.fields())
		}
	}
}

func (w *commitWriter) addChunk(c *chunk) {
	w.value = c.appendValue(w.value[:0])
	w.check(w.batch.Set(numberedKey(c.space(), chunkKind, c.log.id, c.End()-1), w.value, nil))
	if c.bodyID != 0 {
		w.addReference(c)
	}
}

func (w *commitWriter) addReference(c *chunk) {
	w.setRecord(numberedKey(c.space(), referenceKind, c.log.id, c.First), record{&c.bodyID})
	w.retainBody(bodyID{c.space(), c.bodyID}, c.sharedBody)
}

func (w *commitWriter) addRelease(r *release) {
	last := r.End() - 1
	w.delete(numberedKey(r.space(), chunkKind, r.log, last))
	if r.hasPage {
		w.delete(numberedKey(metaSpace, pageKind, r.log, last))
	}
	if r.bodyID != 0 {
		w.delete(numberedKey(r.space(), referenceKind, r.log, last))
		w.releaseBody(bodyID{r.space(), r.bodyID})
	}
}

func (w *commitWriter) addCut(c cut) {
	references := numberedRange(c.space, referenceKind, c.log, c.from, c.to)
	// Behind damage, the bodies stay until a salvage.
	w.store.reportFileDamage(w.store.scan(references, func(it *pebble.Iterator) (bool, error) {
		body := bodyID{space: c.space}
		err := decodeCurrent(it, record{&body.id})
		if err == nil {
			w.releaseBody(body)
		}
		return true, err
	}))
	w.deleteRange(references)
	w.deleteRange(numberedRange(c.space, chunkKind, c.log, c.from, c.to))
	if c.space == durableSpace {
		w.deleteRange(numberedRange(metaSpace, pageKind, c.log, c.from, c.to))
	}
}

// deleteRange needs to read no key, so damage cannot stop it.
func (w *commitWriter) deleteRange(keys keyRange) {
	deleted := 0
	err := w.store.scan(keys, func(it *pebble.Iterator) (bool, error) {
		w.delete(it.Key())
		deleted++
		return deleted < maxKeyDeletes, nil
	})
	if w.store.reportFileDamage(err); err != nil || deleted == maxKeyDeletes {
		w.check(w.batch.DeleteRange(keys.start, keys.end, nil))
	}
}

// pinnedReferences keeps a body whose count is not known until a salvage.
const pinnedReferences = 1 << 62

func (w *commitWriter) readBodyRecord(id bodyID, into *bodyRecord) {
	if err := w.store.getRecord(id.key(0), into.fields()); err != nil {
		w.store.reportFileDamage(err)
		into.references = pinnedReferences
	}
}

func (w *commitWriter) setRecord(key []byte, fields record) {
	w.value = fields.append(w.value[:0])
	w.check(w.batch.Set(key, w.value, nil))
}

func (w *commitWriter) delete(key []byte) { w.check(w.batch.Delete(key, nil)) }

func (w *commitWriter) check(err error) {
	if w.err == nil {
		w.err = err
	}
}
