package store

import (
	"cmp"
	"errors"
	"fmt"
	"math"

	"github.com/cockroachdb/pebble/v2"

	"github.com/sluicemq/sluice/internal/message"
)

// Log reads every message of a log that was opened in Store, with its positions.
func (e *Examination) Log(l *Log) { (&logAudit{Examination: e, log: l}).run() }

// logAudit compares a log's record with its chunks, and works out the record of
// what is readable.
type logAudit struct {
	*Examination
	log     *Log
	adopted bool // it may have been a queue, whose gaps mean nothing

	stored, kept logRecord
	next         uint64 // after the last readable chunk
	sureEnd      uint64 // after the last chunk before any detour
	loss         error  // why a chunk since then could not be read
	lossEnd      uint64 // after the last such chunk
}

var errNoChunk = errors.New("no chunk holds them")

func (a *logAudit) report(finding string, cause error) { a.reportOn(a.log.name, finding, cause) }

func (a *logAudit) run() {
	l, found := a.log, false
	a.claim(l.id)
	recordDoubt := a.doubting(func() (err error) {
		found, err = a.store.findRecord(l.recordKey(), a.stored.fields())
		return err
	})
	if !found {
		recordDoubt = cmp.Or(recordDoubt, errNoLogRecord)
	}
	a.kept, a.next, a.sureEnd = a.stored, a.stored.head, a.stored.head
	a.kept.live, a.kept.liveBytes, a.kept.gaps = 0, 0, 0

	doubt := a.doubting(func() error {
		var err error
		if l.kind != StreamLog {
			err = l.restorePages()
		}
		return cmp.Or(err, a.store.walk(numberedRange(durableSpace, chunkKind, l.id, a.next, math.MaxUint64), a.visit))
	})
	if recordDoubt == nil && a.next > a.stored.end {
		a.report(fmt.Sprintf("it should end at offset %d, but has messages up to %d", a.stored.end, a.next-1), nil)
	}
	a.kept.end = max(a.stored.end, a.next, a.lossEnd)
	if l.kind == StreamLog {
		a.endStream(recordDoubt, doubt)
	} else {
		a.endQueue(recordDoubt, doubt)
	}
	a.salvage.setRecord(l.recordKey(), a.kept.fields())
}

func (a *logAudit) visit(key, value []byte, damage error) error {
	a.advance(int64(len(value)))
	c := newChunk(a.log)
	defer c.release()
	c.Durable = true
	if damage == nil {
		damage = a.read(c, keyNumber(key), value)
	}
	if damage != nil {
		a.loss, a.lossEnd = cmp.Or(a.loss, damage), keyNumber(key)+1
		return a.err
	}
	a.reportGap(c.First, a.store.detour.doubt)
	a.addGap(c.First)
	if a.next = c.End(); a.store.detour.doubt == nil {
		a.sureEnd = a.next
	}
	a.kept.timeMillis = max(a.kept.timeMillis, c.timeMillis)
	a.kept.bodyBytes = max(a.kept.bodyBytes, c.bodyBytesBefore+uint64(c.BodyBytes))

	live := c.End() - max(c.First, a.stored.head)
	if settled, partly := a.log.restoredPages[c.End()-1]; partly && a.log.kind != StreamLog {
		live -= uint64(settled.Count())
		a.salvage.setRecord(numberedKey(metaSpace, pageKind, a.log.id, c.End()-1), settled.fields())
	}
	a.kept.live, a.kept.liveBytes = a.kept.live+live, a.kept.liveBytes+uint64(c.BodyBytes)
	a.summary.Messages += live
	a.salvage.addChunk(c, key, value)
	return cmp.Or(a.err, a.salvage.failure())
}

// read unpacks all that a reader would.
func (a *logAudit) read(c *chunk, last uint64, value []byte) (err error) {
	if err := c.decodeValue(last, value); err != nil {
		return err
	}
	if c.First < a.next && a.next > a.stored.head {
		return errors.New("a chunk overlaps the one before it")
	}
	if c.bodyID != 0 {
		a.holders, a.heldIDs = a.holders+1, a.heldIDs+c.bodyID
		a.advance(int64(c.BodyBytes))
		if c.sharedBody, err = a.store.readBody(bodyID{durableSpace, c.bodyID}, c.BodyBytes); err != nil {
			return cmp.Or(a.store.detour.doubt, err)
		}
		return nil
	}
	var blocks blockReader
	defer blocks.reset()
	heads, at := c.heads, 0
	for range c.Count {
		var size int
		if heads, size, err = cutHead(heads, new(message.Message)); err == nil {
			_, err = blocks.body(c.bodies, at, size)
		}
		if at += size; err != nil {
			return err
		}
	}
	if len(heads) > 0 || at != c.BodyBytes {
		return errBadChunk
	}
	return nil
}

// reportGap accounts for the offsets from next up to end, which have no readable chunk.
func (a *logAudit) reportGap(end uint64, doubt error) {
	switch first := a.log.PastGap(a.next); {
	case a.log.kind != StreamLog || a.adopted:
		if a.loss != nil {
			a.report(fmt.Sprintf("the messages among offsets %d to %d are lost", a.next, a.lossEnd-1), a.loss)
		}
	case first < end:
		a.report(fmt.Sprintf("offsets %d to %d are lost", first, end-1), cmp.Or(a.loss, doubt, errNoChunk))
	}
	a.loss = nil
}

func (a *logAudit) addGap(end uint64) {
	if a.log.kind == StreamLog && end > a.next {
		a.kept.gaps++
		a.salvage.setRecord(numberedKey(metaSpace, gapKind, a.log.id, end-1), record{&a.next})
	}
}

func (a *logAudit) endStream(recordDoubt, doubt error) {
	if doubt != nil {
		a.report("part of it lies behind damage, where a broker cannot read it", doubt)
	}
	known := a.kept.end
	a.highestEnd = max(a.highestEnd, known)
	if recordDoubt != nil || a.tailLost {
		a.kept.end += unknownTailOffsets
	}
	a.reportGap(known, doubt)
	a.addGap(a.kept.end)
	if a.kept.end > known {
		a.report(fmt.Sprintf("any messages from offset %d on are lost, and a salvage numbers new ones from %d", known, a.kept.end), nil)
	}
	if doubt := a.copyBookmarks(PositionBookmark); doubt != nil {
		a.report("its stored positions may be older than they were, or missing", doubt)
	}
}

func (a *logAudit) endQueue(recordDoubt, doubt error) {
	a.reportGap(a.kept.end, doubt)
	switch stored, kept := a.stored.live, a.kept.live; {
	case recordDoubt != nil:
		a.report(fmt.Sprintf("%d messages are readable, and how many it should have is lost", kept), recordDoubt)
	case kept < stored:
		a.report(fmt.Sprintf("%d of its %d messages are lost", stored-kept, stored), nil)
	case kept > stored && doubt == nil:
		a.report(fmt.Sprintf("it counts %d messages, but has %d", stored, kept), nil)
	}
	if recordDoubt != nil {
		a.sureEnd = a.stored.head
	}
	if doubt = cmp.Or(doubt, recordDoubt); doubt != nil {
		a.report(fmt.Sprintf("from offset %d on it may lack messages, and acknowledged ones may come back", a.sureEnd), doubt)
	}
	if doubt != nil || a.tailLost {
		a.kept.deliveredMark = a.kept.end
	}
	if doubt := a.copyBookmarks(NotesBookmark); doubt != nil {
		a.report("any delivery counts that it keeps may be too low", doubt)
	}
}

func (a *logAudit) copyBookmarks(kind BookmarkKind) (doubt error) {
	return a.doubting(func() error { return a.copyPrefix(append(bookmarkPrefix(a.log.id), byte(kind))) })
}

func (e *Examination) copyPrefix(prefix []byte) error {
	return e.store.scan(prefixRange(prefix), func(it *pebble.Iterator) (bool, error) {
		value, err := it.ValueAndErr()
		e.salvage.set(it.Key(), value)
		return true, err
	})
}

func (e *Examination) claim(id uint64) {
	e.claimed[id] = true
	e.salvage.useID(id)
}

// Group reads a group's bookmark. Part of one would pass over the messages that
// the rest lists as unsettled, so a damaged one starts again.
func (e *Examination) Group(b *Bookmark) {
	var damage error
	doubt := e.doubting(func() error {
		_, damage = b.Load()
		return nil
	})
	if damage = cmp.Or(doubt, damage); damage == nil {
		e.fail(e.copyPrefix(b.key))
		return
	}
	e.reportOn(fmt.Sprintf("group %q", b.Name), "its place is lost, and a salvage starts it again at the oldest message of "+b.log.name, damage)
	start := Place{Cursor: b.log.Head(), DeliveredMark: b.log.End()}
	e.salvage.setRecord(b.key, start.fields())
}

// Timeline reads every message of a timeline that was opened in Store.
func (e *Examination) Timeline(t *Timeline) {
	e.claim(t.id)
	var lost int
	var loss error
	doubt := e.doubting(func() error {
		return e.store.walk(prefixRange(t.prefix()), func(key, value []byte, damage error) error {
			if e.advance(int64(len(value))); damage == nil {
				_, damage = decodeHeld(value)
			}
			if damage != nil {
				lost, loss = lost+1, cmp.Or(loss, damage)
				return nil
			}
			e.summary.Messages++
			e.salvage.useID(heldID(key))
			e.salvage.set(key, value)
			return e.salvage.failure()
		})
	})
	if lost > 0 {
		e.reportOn(t.name, fmt.Sprintf("%d of its delayed messages are lost", lost), loss)
	}
	if doubt != nil {
		e.reportOn(t.name, "it may lack delayed messages, and released ones may come back", doubt)
	}
}
