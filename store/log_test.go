package store

import (
	"context"
	"fmt"
	"io/fs"
	"path/filepath"
	"slices"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

func TestStreamReadsFromAnyOffsetAfterRestart(t *testing.T) {
	fs := MemoryFS()
	s := open(t, fs)
	l := s.NewLog(StreamLog)
	for _, run := range [][2]int{{0, 1}, {1, 1500}, {1500, 1502}} {
		publish(t, []*Log{l}, transient, numbered(run[0], run[1])...)
	}
	must(t, s.Close())

	s = open(t, fs)
	defer func() { must(t, s.Close()) }()
	l, err := s.OpenLog(l.ID(), StreamLog)
	must(t, err)
	for _, offset := range []int{0, 1, 2, 512, 513, 1499, 1500, 1501} {
		got := readAll(t, l, uint64(offset), false)
		if len(got) != 1502-offset || got[0] != fmt.Sprint("message ", offset) {
			t.Errorf("from %d: got %d messages, the first %q", offset, len(got), got[0])
		}
	}
}

func TestOffsetAtFindsTheFirstArrival(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	l := s.NewLog(StreamLog)
	// A log's clock never goes back, so setting it ahead dates the next messages.
	start := time.Now().Add(time.Hour).Truncate(time.Second)
	for second := range 40 {
		s.mu.Lock()
		l.state.timeMillis = uint64(start.Add(time.Duration(second) * time.Second).UnixMilli())
		s.mu.Unlock()
		publish(t, []*Log{l}, transient, numbered(3*second, 3*second+3)...)
	}
	for halfSeconds := -2; halfSeconds < 84; halfSeconds++ {
		got, err := l.OffsetAt(start.Add(time.Duration(halfSeconds) * time.Second / 2))
		must(t, err)
		if want := 3 * min(max(0, (halfSeconds+1)/2), 40); got != uint64(want) {
			t.Errorf("%d half seconds in: offset %d, want %d", halfSeconds, got, want)
		}
	}
}

func TestSharedBodyIsStoredOnceAndGoesWithItsLastHolder(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	consumed, purged, dropped := s.NewLog(DurableLog), s.NewLog(StreamLog), s.NewLog(DurableLog)
	body := noise(1, 3*bodyPieceBytes-1)
	publish(t, []*Log{consumed, purged, dropped}, persistent, body)

	for i, letGo := range []func(){
		func() { s.Apply(dropped.Drop()) },
		func() { purged.Purge(0, Amount{}) },
		func() {
			if got := readAll(t, consumed, 0, true); !slices.Equal(got, []string{string(body)}) {
				t.Error("the last holder does not have the body")
			}
		},
	} {
		if got := countKeys(t, s)["db"]; got != 4 {
			t.Fatalf("with %d holders gone there are %d body keys, want a record and 3 pieces", i, got)
		}
		letGo()
	}
	if diff := cmp.Diff(map[string]int{"mc": 1, "ml": 2}, countKeys(t, s)); diff != "" {
		t.Errorf("keys left:\n%s", diff)
	}
}

func TestTransientBacklogSpillsAndLeavesNothing(t *testing.T) {
	for _, ending := range []string{"consume", "purge", "drop", "restart"} {
		t.Run(ending, func(t *testing.T) {
			fs := MemoryFS()
			s := open(t, fs)
			defer func() { must(t, s.Close()) }()
			l := s.NewLog(TransientLog)
			var want []string
			for i := range 400 {
				body := noise(byte(i), []int{10, 5000, 100 << 10}[i%3])
				publish(t, []*Log{l}, persistent, body)
				want = append(want, string(body))
			}
			if keys := countKeys(t, s); keys["sc"] <= maxKeyDeletes || keys["dc"] > 0 || s.transient.bytes > testTransientBytes {
				t.Fatalf("%d bytes in memory, and keys %v", s.transient.bytes, keys)
			}
			if !slices.Equal(readAll(t, l, 0, ending == "consume"), want) {
				t.Error("the backlog does not read back as published")
			}
			switch ending {
			case "purge":
				l.Purge(0, Amount{})
			case "drop":
				s.Apply(l.Drop())
			case "restart":
				must(t, s.Close())
				s = open(t, fs)
			}
			if keys := countKeys(t, s); len(keys) > 0 || s.transient.bytes != 0 {
				t.Errorf("%d bytes left in memory, and keys %v", s.transient.bytes, keys)
			}
		})
	}
}

func TestDropInTheCommitThatWritesLeavesNothing(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	for range 50 {
		l := s.NewLog(DurableLog)
		stage(s, []*Log{l}, persistent, []byte("small"), noise(1, 100<<10))
		s.Apply(l.Drop())
		stage(s, []*Log{l}, persistent, []byte("too late"))
	}
	if diff := cmp.Diff(map[string]int{"mc": 1}, countKeys(t, s)); diff != "" {
		t.Errorf("keys left:\n%s", diff)
	}
}

func TestReclaimGivesDiskSpaceBack(t *testing.T) {
	dir := t.TempDir()
	s, err := tryOpen(nil, dir)
	must(t, err)
	l, kept := s.NewLog(StreamLog), s.NewLog(StreamLog)
	publish(t, []*Log{kept}, persistent, []byte("kept"))
	body := noise(1, 60<<10)
	for range 20 {
		publish(t, []*Log{l}, persistent, slices.Repeat([][]byte{body}, 50)...)
	}
	must(t, s.db.Flush())
	blobBytes := func() (total int64) {
		must(t, filepath.Walk(dir, func(path string, info fs.FileInfo, err error) error {
			if err == nil && filepath.Ext(path) == ".blob" {
				total += info.Size()
			}
			return nil
		}))
		return total
	}
	before := blobBytes()
	_, ticket := l.Purge(0, Amount{})
	must(t, s.Wait(ticket))

	// The count of dead bytes survives a restart.
	must(t, s.Close())
	s, err = tryOpen(nil, dir)
	must(t, err)
	must(t, s.reclaim(context.Background()))
	kept, err = s.OpenLog(kept.ID(), StreamLog)
	must(t, err)
	if got := readAll(t, kept, 0, false); !slices.Equal(got, []string{"kept"}) {
		t.Errorf("the other log now holds %q", got)
	}
	must(t, s.Close())
	if after := blobBytes(); before < 50<<20 || after > 1<<20 {
		t.Errorf("blob files went from %d to %d bytes", before, after)
	}
}
