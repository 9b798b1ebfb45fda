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
	must(t, s.Wait(s.Define([]Definition{{Name: []byte("name"), Value: []byte("value")}}, nil)))
	publish(t, []*Log{l}, persistent, []byte("one"), []byte("two"), make([]byte, message.LargeBodyBytes+1))
	var progress Progress
	l.Track(&progress, Extent{First: 0, Count: 2, Durable: true})
	progress.Settle(1)
	l.Save([]*Progress{&progress}, 0)
	settleCommits(t, s)

	var got strings.Builder
	must(t, s.scan(keyRange{}, func(it *pebble.Iterator) (bool, error) {
		value := it.Value()
		if bytes.Equal(it.Key(), commitKey) {
			value = value[8:] // the number of commits depends on timing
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
		c := chunk{Extent: Extent{Count: 1}}
		c.records = appendRecord(nil, &message.Message{RoutingKey: []byte("key"), Properties: persistent, Body: body}, true)
		f.Add(c.appendValue(nil))
	}
	f.Fuzz(func(t *testing.T, value []byte) {
		c := newChunk(nil)
		defer c.release()
		if c.decodeValue(1000, value) != nil {
			return
		}
		var m, again message.Message
		if _, _, err := cutRecord(c.records, &m, true); err != nil {
			return
		}
		rest, _, err := cutRecord(appendRecord(nil, &m, true), &again, true)
		if err != nil || len(rest) > 0 || !cmp.Equal(fmt.Sprint(m), fmt.Sprint(again)) {
			t.Errorf("%v came back as %v, %d bytes over, error %v", m, again, len(rest), err)
		}
	})
}
