package store

import (
	"testing"
	"time"

	"pgregory.net/rapid"
)

func firstOffset(l *Log) (offset uint64, err error) {
	r := l.NewReader(0, nil)
	defer r.Close()
	record, err := r.Peek()
	if record == nil {
		return l.End(), err
	}
	return record.Offset, nil
}

func TestReadersSeeExactlyWhatIsWithinTheLimits(t *testing.T) {
	rapid.Check(t, func(rt *rapid.T) {
		limits := Unlimited()
		limits.Messages = rapid.SampledFrom([]uint64{0, 1, 700, limits.Messages}).Draw(rt, "messages")
		limits.BodyBytes = rapid.SampledFrom([]uint64{0, 1000, 300 << 10, limits.BodyBytes}).Draw(rt, "bytes")
		fs := MemoryFS()
		s := open(t, fs)
		defer func() { must(t, s.Close()) }()
		l := s.NewLog(StreamLog)
		l.SetLimits(limits)
		var sizes []uint64
		for range rapid.IntRange(1, 8).Draw(rt, "commits") {
			size := rapid.SampledFrom([]int{0, 100, 333, 70 << 10}).Draw(rt, "size")
			var bodies [][]byte
			for range rapid.IntRange(1, min(900, (400<<10)/(size+1))).Draw(rt, "count") {
				bodies, sizes = append(bodies, make([]byte, size)), append(sizes, uint64(size))
			}
			publish(t, []*Log{l}, persistent, bodies...)
			if rapid.Bool().Draw(rt, "restart") {
				must(t, s.Close())
				s = open(t, fs)
				reopened, err := s.OpenLog(l.ID(), StreamLog)
				must(t, err)
				l = reopened
				l.SetLimits(limits)
			}

			want, bytes := uint64(len(sizes)), uint64(0)
			for ; want > 0 && uint64(len(sizes))-want < limits.Messages && bytes+sizes[want-1] <= limits.BodyBytes; want-- {
				bytes += sizes[want-1]
			}
			if got, err := firstOffset(l); got != want || err != nil {
				rt.Fatalf("the first of %d messages is %d, want %d: %v", len(sizes), got, want, err)
			}
			if got := len(readAll(t, l, 0, false)); got != len(sizes)-int(want) {
				rt.Fatalf("%d messages can be read from %d of %d", got, want, len(sizes))
			}
		}
	})
}

func TestIdleStreamDropsOldMessagesFromDisk(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	limits := Unlimited()
	limits.Age = time.Millisecond
	l := s.NewLog(StreamLog)
	l.SetLimits(limits)
	publish(t, []*Log{l}, persistent, []byte("old"), noise(1, 100<<10))
	// A log's clock never goes back, so this dates the next message an hour ahead.
	s.mu.Lock()
	l.state.timeMillis += uint64(time.Hour.Milliseconds())
	s.mu.Unlock()
	publish(t, []*Log{l}, persistent, []byte("new"))

	for deadline := time.Now().Add(time.Minute); l.Head() != 2; <-time.After(10 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatalf("the head is at %d, want 2", l.Head())
		}
	}
	if keys := countKeys(t, s); keys["dc"] != 1 || keys["db"]+keys["dr"] != 0 {
		t.Errorf("keys left: %v", keys)
	}
}

func TestDroppedBookmarksLeaveNothing(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	l := s.NewLog(StreamLog)
	var bookmarks []*Bookmark
	for _, name := range []string{"a", "ab", "\xff"} {
		b := l.NewBookmark(GroupBookmark, name)
		b.SetPage(3, Page{1})
		s.ApplyLazily(b)
		bookmarks = append(bookmarks, b)
	}
	s.Apply(bookmarks[0].Drop(), bookmarks[2].Drop(), l.NewBookmark(GroupBookmark, "a"))
	s.ApplyLazily(bookmarks[2])
	if got := countKeys(t, s)["mk"]; got != 3 {
		t.Errorf("%d keys, want a place and a page for one bookmark and a place for the new one", got)
	}
	s.Apply(l.Drop())
	if keys := countKeys(t, s); len(keys) != 1 {
		t.Errorf("keys left: %v", keys)
	}
}
