package store

import (
	"bytes"
	"fmt"
	"os"
	"strings"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"github.com/google/go-cmp/cmp"

	"github.com/sluicemq/sluice/internal/message"
)

// If this fails, stored data would no longer open: raise formatVersion and migrate.
func TestStoredBytesMatchTheFormat(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	l := s.NewLog(DurableLog)
	l.state.timeMillis = uint64(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())
	must(t, s.Wait(s.Apply(Definition{Name: []byte("name"), Value: []byte("value")})))
	publish(t, []*Log{l}, persistent, []byte("one"), []byte("two"), make([]byte, message.LargeBodyBytes+1))
	var progress Progress
	l.Track(&progress, Extent{First: 0, Count: 2, Durable: true})
	progress.Settle(1)
	s.Apply(&Settlement{Log: l, Changed: []*Progress{&progress}})
	bookmark := l.NewBookmark(GroupBookmark, "group")
	bookmark.Place = Place{Cursor: 3, Skipped: 1, DeliveredMark: 256}
	bookmark.SetPage(0, Page{5})
	bookmark.SetNote(2, Note{Returns: 3, DueMillis: 7})
	s.Apply(bookmark, s.NewTimeline(true).Hold(&message.Message{Properties: transient, Body: []byte("later"), DeadLettered: true}, 9))
	settleCommits(t, s)

	var got strings.Builder
	must(t, s.scan(keyRange{}, func(it *pebble.Iterator) (bool, error) {
		value := it.Value()
		if bytes.Equal(it.Key(), commitKey) {
			value = value[16:] // the number of commits depends on timing
		} else if bytes.Equal(it.Key(), bodyID{durableSpace, 2}.key(1)) {
			value = value[:1] // the block depends on the MinLZ encoder
		}
		fmt.Fprintf(&got, "%s %x = %x\n", it.Key()[:2], it.Key()[2:], value)
		return true, nil
	}))
	want, err := os.ReadFile("testdata/format-1.golden")
	must(t, err)
	if diff := cmp.Diff(string(want), got.String()); diff != "" {
		t.Errorf("%s\ngot:\n%s", diff, got.String())
	}
}

func FuzzChunk(f *testing.F) {
	for _, body := range [][]byte{nil, []byte("plain"), bytes.Repeat([]byte("compressed "), 100)} {
		c := chunk{Count: 1, bodies: body}
		c.heads = appendHead(nil, &message.Message{RoutingKey: []byte("key"), Properties: persistent, Body: body})
		f.Add(c.appendValue(nil))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		c := newChunk(nil)
		defer c.release()
		if c.decodeValue(1000, value) != nil {
			return
		}
		var blocks blockReader
		defer blocks.reset()
		for heads, at := c.heads, 0; len(heads) > 0; {
			rest, size, err := cutHead(heads, new(message.Message))
			if err != nil {
				return
			}
			if body, err := blocks.body(c.bodies, at, size); err == nil && len(body) != size {
				t.Fatalf("a body of %d bytes came back with %d", size, len(body))
			}
			heads, at = rest, at+size
		}
	})
}
