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
	// NotesBookmark is a classic queue's, and holds only notes.
	NotesBookmark BookmarkKind = 'n'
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
	notes   []write      // likewise
	dropped bool         // Store.mu
}

// Place is how far a reader has come.
type Place struct {
	Cursor        uint64 // all before it are settled, but for those in the pages
	Skipped       uint64 // lost to retention, and not yet reported
	DeliveredMark uint64 // none from it on has been delivered
}

func (p *Place) fields() record { return record{&p.Cursor, &p.Skipped, &p.DeliveredMark} }

// Note is what a queue remembers of a message that has been requeued.
type Note struct {
	Returns   uint64
	DueMillis uint64 // when its back-off ends, or 0
}

func (n *Note) fields() record { return record{&n.Returns, &n.DueMillis} }

// Contents is a stored bookmark's pages by number, and notes by offset.
type Contents struct {
	Pages map[uint64]Page
	Notes map[uint64]Note
}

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

// Positions returns the stored bookmarks of kind PositionBookmark. With an error
// it returns those that it could read.
func (l *Log) Positions() (positions []*Bookmark, err error) {
	all := prefixRange(append(bookmarkPrefix(l.id), byte(PositionBookmark)))
	err = l.store.scan(all, func(it *pebble.Iterator) (bool, error) {
		b := l.NewBookmark(PositionBookmark, string(it.Key()[len(all.start)+1:]))
		err := decodeCurrent(it, b.Place.fields())
		if err == nil {
			positions = append(positions, b)
		}
		return true, err
	})
	if err != nil {
		return positions, l.Damaged("at its stored positions", err)
	}
	return positions, nil
}

// Load reads the stored bookmark into Place, and returns the rest of it.
func (b *Bookmark) Load() (Contents, error) {
	contents, found := Contents{map[uint64]Page{}, map[uint64]Note{}}, false
	err := b.log.store.scan(prefixRange(b.key), func(it *pebble.Iterator) (more bool, err error) {
		switch suffix := it.Key()[len(b.key):]; len(suffix) {
		case 0:
			found, err = true, decodeCurrent(it, b.Place.fields())
		case 8:
			var page Page
			err = decodeCurrent(it, page.fields())
			contents.Pages[binary.BigEndian.Uint64(suffix)] = page
		default:
			var note Note
			err = decodeCurrent(it, note.fields())
			contents.Notes[binary.BigEndian.Uint64(suffix)] = note
		}
		return true, err
	})
	if err == nil && !found && b.log.kind == StreamLog {
		err = errMissing
	}
	if err == nil {
		return contents, nil
	}
	if b.log.kind == StreamLog {
		return Contents{}, b.log.Damaged(fmt.Sprintf("at the place of group %q", b.Name), err)
	}
	return Contents{}, b.log.Damaged("at its delivery counts", err)
}

// SetNote notes something of the message at offset. The zero Note is deleted.
func (b *Bookmark) SetNote(offset uint64, note Note) {
	change := write{key: append(binary.BigEndian.AppendUint64(bytes.Clone(b.key), offset), 'n')}
	if note != (Note{}) {
		change.value = note.fields().append(nil)
	}
	b.notes = append(b.notes, change)
}

// HasUnsavedNotes reports whether SetNote was called since b was last applied.
func (b *Bookmark) HasUnsavedNotes() bool { return len(b.notes) > 0 }

// SetPage notes which offsets of a page are unsettled. An empty page is deleted.
func (b *Bookmark) SetPage(number uint64, page Page) {
	b.pages = append(b.pages, pageChange{number, page})
}

func (b *Bookmark) apply(s *Store) bool {
	pages, notes := b.pages, b.notes
	if b.pages, b.notes = b.pages[:0], nil; b.dropped || b.log.dropped || b.log.kind == TransientLog {
		return false
	}
	open := s.change(b.log)
	open.places[b], open.writes = b.Place, append(open.writes, notes...)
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
