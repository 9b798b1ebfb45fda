package store

import (
	"cmp"
	"errors"
	"fmt"
	"iter"
	"math"
	"strings"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
)

// ExamineOptions configures an Examination.
type ExamineOptions struct {
	Dir        string
	FS         FS     // nil means the real one
	SalvageDir string // if set, all that is readable is copied to this new directory

	// Found is told of each thing that is damaged or lost, in a sentence.
	Found func(finding string)
	// Progress may be nil. The total is an estimate.
	Progress func(doneBytes, totalBytes int64)
}

// Summary is what an Examination has read.
type Summary struct {
	Files       int // tables, blobs, write-ahead logs and the manifest
	FileBytes   int64
	Definitions int
	Messages    uint64 // readable, and not acknowledged
	Findings    int
}

// Examination reads a data directory that no broker is using, and changes nothing
// in it. The store does not know what its definitions mean, so the caller loads
// them from Store, and hands each over with what it refers to.
type Examination struct {
	options ExamineOptions
	store   *Store
	salvage *salvage // nil if nothing is copied
	summary Summary
	err     error // why it cannot finish

	doneBytes      int64
	tailLost       bool // the newest commits may be gone
	definitionLost bool
	highestEnd     uint64          // of any stream
	claimed        map[uint64]bool // the logs and timelines that were handed over
	// Shared bodies are checked by sum, as they may be too many to list.
	holders, heldIDs uint64
}

// Examine checks the files. After a nil error the caller must call Finish.
func Examine(options ExamineOptions) (*Examination, error) {
	s, err := newStore(Options{Dir: options.Dir, FS: options.FS, Logger: zap.NewNop()})
	e := &Examination{options: options, store: s, claimed: map[uint64]bool{}}
	if err == nil {
		err = e.openDirectory()
	}
	if err == nil {
		err = e.examineFiles()
	}
	if err != nil {
		err = fmt.Errorf("data directory %s: %w", options.Dir, err)
	} else if options.SalvageDir != "" {
		e.salvage, err = newSalvage(s.dir, options)
	}
	if err != nil {
		return nil, errors.Join(err, e.close())
	}
	return e, nil
}

func (e *Examination) openDirectory() error {
	d := e.store.dir
	if d.lacks("") {
		return errors.New("it does not exist")
	}
	if err := d.shareLock(); err != nil {
		return err
	}
	err := e.store.readDirectory(Options{})
	if err == nil && !d.hasDatabase() {
		err = errors.New("it holds no Sluice data")
	}
	return err
}

func (e *Examination) examineFiles() error {
	s := e.store
	found, err := s.survey()
	for _, fault := range found.faults {
		e.Report(fault)
	}
	if err != nil {
		return fmt.Errorf("nothing in it can be read: %w", err)
	}
	if e.tailLost = found.tailLost; e.tailLost {
		e.Report(fmt.Errorf("any commits after %d are lost: each queue or stream may lack its newest messages, "+
			"and the newest acknowledgements and declarations may be undone", found.reached))
	}
	sizes := map[string]int64{}
	for _, name := range append(append(found.wals, found.view.manifestFile), found.files...) {
		if info, err := s.dir.fs.Stat(s.dir.databaseFile(name)); err == nil {
			sizes[name] = info.Size()
		}
		e.summary.Files, e.summary.FileBytes = e.summary.Files+1, e.summary.FileBytes+sizes[name]
	}
	sound := found.view
	for _, name := range found.files {
		if err := s.verifyFile(name); err != nil {
			if e.Report(err); strings.HasSuffix(name, tableSuffix) {
				sound.emptied = append(sound.emptied, name)
			}
		}
		e.advance(sizes[name])
	}
	if s.db, err = found.view.open(); err != nil {
		return cmp.Or(e.err, err)
	}
	if s.detour = (&detour{store: s, db: s.db}); len(sound.emptied) > 0 {
		s.detour.db, err = sound.open()
	}
	return cmp.Or(e.err, err)
}

// advance expects each byte twice: in its file, and in its log.
func (e *Examination) advance(bytes int64) {
	if e.doneBytes += bytes; e.options.Progress != nil {
		e.options.Progress(min(e.doneBytes, 2*e.summary.FileBytes), 2*e.summary.FileBytes)
	}
}

// Store returns the store to open logs in. It takes no changes.
func (e *Examination) Store() *Store { return e.store }

// Report adds a finding. If the fault lies with this process and not with the
// data, it fails the examination instead.
func (e *Examination) Report(finding error) {
	if !isDamage(finding) {
		e.fail(finding)
		return
	}
	e.summary.Findings++
	e.options.Found(finding.Error())
}

// reportOn takes a nil cause. Of a damaged file it gives only the name, as that has
// a finding of its own.
func (e *Examination) reportOn(subject, finding string, cause error) {
	if damage, named := errors.AsType[*fileError](cause); named {
		e.Report(fmt.Errorf("%s: %s (%s)", subject, finding, damage.path))
	} else if cause != nil {
		e.Report(fmt.Errorf("%s: %s: %w", subject, finding, cause))
	} else {
		e.Report(fmt.Errorf("%s: %s", subject, finding))
	}
}

func (e *Examination) fail(err error) { e.err = cmp.Or(e.err, err) }

// doubting runs read, and returns the damage that it had to go round, if any.
func (e *Examination) doubting(read func() error) error {
	d := e.store.detour
	outer := d.takeDoubt()
	e.fail(read())
	doubt := d.takeDoubt()
	d.doubt = outer
	return doubt
}

// Definitions visits the definitions as Store.Definitions does. Each that load
// accepts is kept, and each error is a finding.
func (e *Examination) Definitions(load func(definition Definition, damage error) error) {
	doubt := e.doubting(func() error {
		return e.store.Definitions(func(definition Definition, damage error) error {
			// What load meets in a log is reported when that is handed over.
			_ = e.doubting(func() error {
				if err := load(definition, damage); err != nil {
					e.definitionLost = true
					e.Report(err)
				} else {
					e.keep(definition)
				}
				return nil
			})
			return e.err
		})
	})
	if doubt != nil {
		e.definitionLost = true
		e.reportOn("definitions", "some exchanges, queues and bindings may be missing, or back after being deleted", doubt)
	}
}

func (e *Examination) keep(definition Definition) {
	e.summary.Definitions++
	e.salvage.set(definitionKey(definition.Name), definition.Value)
}

// Finish deals with the messages that no definition has claimed, completes the
// salvage and closes the directory. adopt defines a stream to hold a log.
func (e *Examination) Finish(adopt func(log uint64) (title string, definition Definition)) (Summary, error) {
	for id := range e.unclaimed(chunkKind) {
		l := e.store.newLog(id, StreamLog)
		var definition Definition
		l.name, definition = adopt(id)
		e.definitionLost = true
		e.Report(fmt.Errorf("the definition of a queue or a stream is lost, and a salvage puts its messages in %s", l.name))
		e.salvage.set(definitionKey(definition.Name), definition.Value)
		(&logAudit{Examination: e, log: l, adopted: true}).run()
	}
	for range e.unclaimed(timelineKind) {
		e.Report(errors.New("the definition of an exchange is lost, and so are the messages that it was delaying"))
	}
	e.keepFirstOffset()
	if e.summary.Findings == 0 {
		e.examineBodyCounts()
	}
	if alarm := e.store.alarms.err(); alarm != nil && e.summary.Findings == 0 {
		e.Report(alarm)
	}
	return e.summary, errors.Join(e.salvage.finish(e.err), e.close())
}

// unclaimed yields the ids that have keys of a kind, and were not handed over.
func (e *Examination) unclaimed(in kind) iter.Seq[uint64] {
	return func(yield func(uint64) bool) {
		for id, found := uint64(0), true; found; id++ {
			found = false
			keys := keyRange{numberedKey(durableSpace, in, id, 0), numberedKey(durableSpace, in, math.MaxUint64, 0)}
			e.fail(e.store.scan(keys, func(it *pebble.Iterator) (bool, error) {
				id, found = keyID(it.Key()), true
				return false, nil
			}))
			if found && !e.claimed[id] && !yield(id) {
				return
			}
		}
	}
}

func (e *Examination) examineBodyCounts() {
	var references, referencedIDs uint64
	e.fail(e.store.scan(prefixRange([]byte{byte(durableSpace), byte(bodyKind)}), func(it *pebble.Iterator) (bool, error) {
		var body bodyRecord
		if keyNumber(it.Key()) != 0 {
			return true, nil
		}
		err := decodeCurrent(it, body.fields())
		references, referencedIDs = references+body.references, referencedIDs+body.references*keyID(it.Key())
		return true, err
	}))
	if references != e.holders || referencedIDs != e.heldIDs {
		e.Report(errors.New("the counts of who holds each large body do not match the messages"))
	}
}

func (e *Examination) close() error {
	var err error
	if d := e.store.detour; d != nil && d.db != nil && d.db != e.store.db {
		err = d.db.Close()
	}
	return errors.Join(err, e.store.Close())
}
