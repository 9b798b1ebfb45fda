package store

import (
	"bytes"
	"errors"
	"fmt"
	"io"
	"math"
	"slices"

	"github.com/cockroachdb/pebble/v2/batchrepr"
	pebblerecord "github.com/cockroachdb/pebble/v2/record"
	"github.com/cockroachdb/pebble/v2/vfs/atomicfs"
	"github.com/cockroachdb/pebble/v2/wal"
)

// survey is what can be told of a database without changing it or reading its
// backlog: whether the manifest and the write-ahead logs hold all that was synced.
type survey struct {
	view     view     // of what is sound
	files    []string // the tables and blobs in use
	wals     []string // the write-ahead logs in use, oldest first
	faults   []error  // each makes it unsafe for Pebble to write
	reached  uint64   // the last commit in the view
	tailLost bool     // there may have been later ones
}

// survey returns an error if there is no view at all.
func (s *Store) survey() (*survey, error) {
	v := &survey{view: view{guard: s.guard}, faults: s.dir.faults, tailLost: !s.dir.hasSynced}
	names, err := s.dir.fs.List(s.dir.databasePath())
	if err != nil {
		return v, inFile(databaseDir, err)
	}
	if err := v.findManifest(s.dir); err != nil {
		return v, err
	}

	flushed := v.view
	flushed.replayed = func(name string) { v.wals = append(v.wals, name) }
	db, err := flushed.open()
	if err != nil {
		return v, err
	}
	version := db.DebugCurrentVersion()
	for _, level := range version.Levels {
		for table := range level.All() {
			v.files = append(v.files, table.TableBacking.DiskFileNum.String()+tableSuffix)
		}
	}
	for blob := range version.BlobFiles.All() {
		v.files = append(v.files, blob.Physical.FileNum.String()+blobSuffix)
	}
	slices.Sort(v.files)
	slices.Sort(names)
	v.files = slices.Compact(v.files)
	for _, name := range v.files {
		if _, found := slices.BinarySearch(names, name); !found {
			s.guard.missing = append(s.guard.missing, name)
		}
	}
	var last commitRecord
	_, unreadable := s.findRecordIn(db, commitKey, last.fields())
	if err := db.Close(); err != nil {
		return v, err
	}
	return v, v.followLogs(s.dir, &commitChain{reached: last.number, known: unreadable == nil})
}

func (v *survey) fault(err error) {
	if err != nil {
		v.faults = append(v.faults, err)
	}
}

func (v *survey) findManifest(d *directory) error {
	marked, err := atomicfs.ReadMarker(d.fs, d.databasePath(), manifestMarker)
	format, _ := atomicfs.ReadMarker(d.fs, d.databasePath(), formatMarker)
	synced := d.synced.manifest
	if err != nil || manifestNumber(marked) < max(synced.number, 1) {
		v.fault(inDatabaseFile(markerPrefix+manifestMarker+".*", errMissing))
	}
	// A first start sets this marker last.
	if format != pebbleFormat.String() && d.synced.commit > 0 {
		v.fault(inDatabaseFile(markerPrefix+formatMarker+".*", errMissing))
	}
	if manifestNumber(marked) > synced.number {
		// A crash came between the marker and the note, so nothing rests on it yet.
		synced = manifestMark{number: manifestNumber(marked)}
	}
	v.view.manifest, v.view.manifestFile = synced.number, manifestName(synced.number)
	if err := d.verifyManifest(v.view.manifestFile, synced); err != nil {
		v.fault(err)
		v.view.manifestFile += twinSuffix
		return d.verifyManifest(v.view.manifestFile, synced)
	}
	return nil
}

// followLogs puts in the view every batch up to the first that is lost.
func (v *survey) followLogs(d *directory, chain *commitChain) error {
	logs, err := wal.Scan(wal.Dir{FS: d.fs, Dirname: d.databasePath()})
	if err != nil {
		return inFile(databaseDir, err)
	}
	v.view.walBytes = map[string]int64{}
	faultsBefore, suspect := len(v.faults), "*"+walSuffix
	var loss error
	for i, log := range logs[len(logs)-len(v.wals):] {
		name := v.wals[i]
		v.view.walBytes[name], err = chain.follow(log)
		if errors.Is(err, errBrokenChain) {
			loss = fmt.Errorf("the commits after %d are lost from it, or from a log that is missing", chain.reached)
			break
		}
		suspect = name
		isLast := i == len(v.wals)-1
		if err != nil && !isDamage(err) {
			return err
		} else if torn := isLast && errors.Is(err, pebblerecord.ErrUnexpectedEOF); err != nil && !torn {
			v.fault(inDatabaseFile(name, fmt.Errorf("it cannot be read from byte %d on", v.view.walBytes[name])))
			v.tailLost = v.tailLost || isLast
		}
	}
	if loss == nil && chain.known && chain.reached < d.synced.commit {
		loss = fmt.Errorf("commit %d was synced, but those after %d are lost from it, or from a log that is missing", d.synced.commit, chain.reached)
	}
	if v.reached = chain.reached; loss != nil {
		if v.tailLost = true; len(v.faults) == faultsBefore {
			v.fault(inDatabaseFile(suspect, loss))
		}
	}
	return nil
}

var errBrokenChain = errors.New("a batch does not follow the one before it")

// commitChain checks that no batch is missing between the tables and the end of
// the last write-ahead log. Each commit names the one before it, and Pebble
// numbers all keys in sequence.
type commitChain struct {
	reached      uint64
	known        bool   // false until a commit could be read
	nextSequence uint64 // 0 before the first batch
	batch        bytes.Buffer
}

// follow returns how many of the log's bytes hold batches of the chain.
func (c *commitChain) follow(log wal.LogicalLog) (int64, error) {
	reader := log.OpenForRead()
	defer func() { _ = reader.Close() }()
	for {
		batch, at, err := reader.NextRecord()
		if errors.Is(err, io.EOF) {
			return math.MaxInt64, nil
		}
		if c.batch.Reset(); err == nil {
			_, err = c.batch.ReadFrom(batch)
		}
		if err == nil {
			err = c.add(c.batch.Bytes())
		}
		if err != nil {
			return at.Physical, err
		}
	}
}

func (c *commitChain) add(batch []byte) error {
	header, _ := batchrepr.ReadHeader(batch)
	if c.nextSequence != 0 && uint64(header.SeqNum) != c.nextSequence {
		return errBrokenChain
	}
	c.nextSequence = uint64(header.SeqNum) + uint64(header.Count)
	for entries := batchrepr.Read(batch); ; {
		_, key, value, more, err := entries.Next()
		if !more {
			return err
		}
		if bytes.Equal(key, commitKey) {
			var commit commitRecord
			if commit.fields().decode(value) != nil || (c.known && commit.previous != c.reached) {
				return errBrokenChain
			}
			c.reached, c.known = commit.number, true
		}
	}
}
