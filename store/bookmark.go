package store

import (
	"bytes"
	"encoding/binary"
	"fmt"

	"github.com/cockroachdb/pebble/v2"
)

// BookmarkKind keeps the names of positions and of groups apart.
type BookmarkKind byte

// The kinds of bookmark.
const (
	PositionBookmark BookmarkKind = 'p'
	GroupBookmark    BookmarkKind = 'g'
)

// PageOffsets is how many offsets a Page covers. Page n starts at n*PageOffsets.
const PageOffsets = maxChunkMessages

// Bookmark is one reader's stored way through a stream. It has one owner at a
// time, which sets Place and the pages, and then applies it as a Change.
type Bookmark struct {
	Name  string
	Place Place

	log     *Log
	key     []byte
	pages   []pageChange // since it was last applied
	dropped bool         // Store.mu
}

// Place is how far a reader has come.
type Place struct {
	Cursor        uint64 // all before it are settled, but for those in the pages
	Skipped       uint64 // lost to retention, and not yet reported
	DeliveredMark uint64 // none from it on has been delivered
}

func (p *Place) fields() record { return record{&p.Cursor, &p.Skipped, &p.DeliveredMark} }

type pageChange struct {
	number uint64
	page   Page
}

type bookmarkPage struct {
	bookmark *Bookmark
	number   uint64
}

func (p bookmarkPage) key() []byte {
	return binary.BigEndian.AppendUint64(bytes.Clone(p.bookmark.key), p.number)
}

// NewBookmark returns a bookmark that is not stored until it is applied. The
// name has at most 255 bytes.
func (l *Log) NewBookmark(kind BookmarkKind, name string) *Bookmark {
	key := append(append(bookmarkPrefix(l.id), byte(kind), byte(len(name))), name...)
	return &Bookmark{Name: name, log: l, key: key}
}

// Positions returns the stored bookmarks of kind PositionBookmark.
func (l *Log) Positions() (positions []*Bookmark, err error) {
	all := prefixRange(append(bookmarkPrefix(l.id), byte(PositionBookmark)))
	err = l.store.scan(all, func(it *pebble.Iterator) (bool, error) {
		b := l.NewBookmark(PositionBookmark, string(it.Key()[len(all.start)+1:]))
		positions = append(positions, b)
		return true, decodeCurrent(it, b.Place.fields())
	})
	return positions, err
}

// Load reads the stored bookmark into Place, and returns its pages by number.
func (b *Bookmark) Load() (map[uint64]Page, error) {
	pages, found := map[uint64]Page{}, false
	err := b.log.store.scan(prefixRange(b.key), func(it *pebble.Iterator) (bool, error) {
		if len(it.Key()) == len(b.key) {
			found = true
			return true, decodeCurrent(it, b.Place.fields())
		}
		var page Page
		err := decodeCurrent(it, page.fields())
		pages[binary.BigEndian.Uint64(it.Key()[len(b.key):])] = page
		return true, err
	})
	if err == nil && !found {
		err = fmt.Errorf("damaged: bookmark %q of log %d is missing", b.Name, b.log.id)
	}
	return pages, err
}

// SetPage notes which offsets of a page are unsettled. An empty page is deleted.
func (b *Bookmark) SetPage(number uint64, page Page) {
	b.pages = append(b.pages, pageChange{number, page})
}

func (b *Bookmark) apply(s *Store) bool {
	pages := b.pages
	if b.pages = b.pages[:0]; b.dropped || b.log.dropped {
		return false
	}
	open := s.change(b.log)
	open.places[b] = b.Place
	for _, change := range pages {
		open.bookmarkPages[bookmarkPage{b, change.number}] = change.page
	}
	return true
}

type bookmarkDrop struct{ bookmark *Bookmark }

// Drop returns the change that deletes the bookmark.
func (b *Bookmark) Drop() Change { return bookmarkDrop{b} }

func (d bookmarkDrop) needsNewCommit() bool { return d.bookmark.log.needsNewCommit() }

func (d bookmarkDrop) apply(s *Store) bool {
	d.bookmark.dropped = true
	s.open.dropped = append(s.open.dropped, d.bookmark.key)
	s.open.durable = true
	return true
}
