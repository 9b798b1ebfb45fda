package queue

import (
	"math/bits"
	"slices"
	"sync"

	"github.com/sluicemq/sluice/store"
)

// bookmarkLedger is the ledger of a queue that follows a stream. It tracks the
// offsets below the cursor that are not settled, so one stuck message costs one
// page however far the others have gone.
type bookmarkLedger struct {
	log        *store.Log
	bookmark   *store.Bookmark
	storePages bool // if not, the bookmark's cursor stays at the lowest of them

	pages     map[uint64]*pendingPage
	recent    *pendingPage   // saves a map lookup per message; may be nil
	changed   []*pendingPage // since the last save
	firstPage uint64         // none before it has an offset

	skippedUpTo uint64 // the stream's head when messages were last skipped
}

type pendingPage struct {
	number          uint64
	bits            store.Page
	changed, stored bool
}

var pendingPagePool = sync.Pool{New: func() any { return new(pendingPage) }}

func newBookmarkLedger(log *store.Log, bookmark *store.Bookmark, storePages bool) *bookmarkLedger {
	return &bookmarkLedger{log: log, bookmark: bookmark, storePages: storePages, pages: map[uint64]*pendingPage{}}
}

func (*bookmarkLedger) reach(uint64, *store.Extent) bool { return true }

func (*bookmarkLedger) isDurable(uint64) bool { return true }

func (*bookmarkLedger) wasSettled(uint64, *store.Extent) bool { return false }

func (*bookmarkLedger) bodySize(uint64) int { return 0 }

func (l *bookmarkLedger) holds(offset uint64) bool {
	page := l.pages[offset/store.PageOffsets]
	return page != nil && page.bits.Has(offset%store.PageOffsets)
}

func (l *bookmarkLedger) take(offset uint64, _ int) {
	if page := l.change(offset); !page.bits.Has(offset % store.PageOffsets) {
		page.bits.Flip(offset % store.PageOffsets)
	}
}

func (l *bookmarkLedger) settle(offset uint64) {
	if page := l.change(offset); page.bits.Has(offset % store.PageOffsets) {
		page.bits.Flip(offset % store.PageOffsets)
	}
}

func (l *bookmarkLedger) settleAll() {
	for number := range l.pages {
		l.change(number * store.PageOffsets).bits = store.Page{}
	}
}

func (l *bookmarkLedger) change(offset uint64) *pendingPage {
	number, page := offset/store.PageOffsets, l.recent
	if page == nil || page.number != number {
		if page = l.pages[number]; page == nil {
			page = l.addPage(number)
		}
		l.recent = page
	}
	if !page.changed {
		page.changed, l.changed = true, append(l.changed, page)
	}
	return page
}

func (l *bookmarkLedger) addPage(number uint64) *pendingPage {
	if len(l.pages) == 0 || number < l.firstPage {
		l.firstPage = number
	}
	page := pendingPagePool.Get().(*pendingPage)
	*page = pendingPage{number: number}
	l.pages[number] = page
	return page
}

// lowest expects no empty pages, as after a save.
func (l *bookmarkLedger) lowest(cursor uint64) uint64 {
	if len(l.pages) == 0 {
		return cursor
	}
	for l.pages[l.firstPage] == nil {
		l.firstPage++
	}
	page := &l.pages[l.firstPage].bits
	word := slices.IndexFunc(page[:], func(word uint64) bool { return word != 0 })
	return l.firstPage*store.PageOffsets + uint64(64*word+bits.TrailingZeros64(page[word]))
}

func (l *bookmarkLedger) unsaved(cursor, skipped uint64) store.Change {
	pagesChanged := false
	for i, page := range l.changed {
		empty := page.bits == store.Page{}
		if l.storePages && (page.stored || !empty) {
			l.bookmark.SetPage(page.number, page.bits)
			page.stored, pagesChanged = true, true
		}
		if page.changed, l.changed[i] = false, nil; empty {
			delete(l.pages, page.number)
			pendingPagePool.Put(page)
		}
	}
	l.changed, l.recent = l.changed[:0], nil
	if !l.storePages {
		// Whoever resumes before a gap meets it again, and counts it then.
		if cursor = l.lowest(cursor); cursor < l.skippedUpTo {
			skipped = 0
		}
	}
	place := &l.bookmark.Place
	if !pagesChanged && place.Cursor == cursor && place.Skipped == skipped {
		return nil
	}
	place.Cursor, place.Skipped = cursor, skipped
	return l.bookmark
}

func (*bookmarkLedger) saved() {}

func (l *bookmarkLedger) purge(uint64) (store.Amount, store.Ticket) {
	end := l.log.Readable()
	return end, l.saveNow(end.Messages)
}

// saveNow applies the bookmark even if it is unchanged, so that the ticket
// covers earlier lazy saves.
func (l *bookmarkLedger) saveNow(cursor uint64) store.Ticket {
	l.unsaved(cursor, 0)
	return l.log.Store().Apply(l.bookmark)
}

func (l *bookmarkLedger) setDeliveredMark(mark uint64) store.Ticket {
	l.bookmark.Place.DeliveredMark = mark
	return l.log.Store().Apply(l.bookmark)
}
