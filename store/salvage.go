package store

import (
	"cmp"
	"errors"
	"fmt"
	"path/filepath"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
)

// salvage fills a new data directory with the keys that it is given. That has no
// FORMAT until it is complete, so no broker starts on part of a salvage. A nil
// salvage does nothing.
type salvage struct {
	commitWriter
	dir    string
	lastID uint64
}

func newSalvage(source *directory, options ExamineOptions) (*salvage, error) {
	target, err := newDirectory(options.FS, options.SalvageDir)
	if err == nil {
		err = target.checkUnused(source)
	}
	if err != nil {
		return nil, fmt.Errorf("salvage into %s: %w", options.SalvageDir, err)
	}
	s, err := Open(Options{Dir: options.SalvageDir, FS: options.FS, Logger: zap.NewNop()})
	if err != nil {
		return nil, err
	}
	v := &salvage{store: s, batch: s.db.NewBatch(), dir: options.SalvageDir}
	v.check(s.dir.fs.Remove(s.dir.file(formatFile)))
	v.check(s.dir.syncDir(s.dir.path))
	return v, nil
}

func (d *directory) checkUnused(source *directory) error {
	if within, err := filepath.Rel(source.path, d.path); err == nil && filepath.IsLocal(within) {
		return errors.New("it must be outside the data directory")
	}
	return d.checkEmpty()
}

func (d *directory) checkEmpty() error {
	names, err := d.list(d.path)
	if len(names) > 0 {
		return errors.New("it is not empty")
	}
	return err
}

func (v *salvage) useID(id uint64) {
	if v != nil {
		v.lastID = max(v.lastID, id)
	}
}

func (v *salvage) set(key, value []byte) {
	if v == nil {
		return
	}
	if v.check(v.batch.Set(key, value, nil)); v.batch.Len() >= fullCommitBytes {
		v.flush()
	}
}

func (v *salvage) setRecord(key []byte, fields record) {
	if v != nil {
		v.set(key, fields.append(nil))
	}
}

func (v *salvage) addChunk(c *chunk, key, value []byte) {
	if v != nil && c.bodyID != 0 {
		v.useID(c.bodyID)
		v.addReference(c)
	}
	v.set(key, value)
}

func (v *salvage) flush() {
	v.addBodyRecords()
	v.check(v.store.db.Apply(v.batch, pebble.NoSync))
	v.check(v.store.Health())
	v.batch.Reset()
}

func (v *salvage) failure() error {
	if v == nil {
		return nil
	}
	return v.err
}

type idsTaken uint64

func (last idsTaken) apply(s *Store) bool {
	s.nextID, s.open.durable = uint64(last)+1, true
	return true
}

// finish completes the directory, unless there is a failure.
func (v *salvage) finish(failure error) error {
	if v == nil {
		return failure
	}
	s := v.store
	v.flush()
	v.check(s.Wait(s.Apply(idsTaken(v.lastID))))
	v.check(s.Close())
	if failure = cmp.Or(v.err, failure); failure == nil {
		failure = s.dir.writeFormat()
	}
	if failure != nil {
		return fmt.Errorf("the salvage into %s is not complete: %w", v.dir, failure)
	}
	return nil
}
