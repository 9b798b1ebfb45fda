package store

import (
	"context"
	"errors"
	"slices"
	"strings"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2"
	"go.uber.org/zap"
	"go.uber.org/zap/zaptest/observer"

	"github.com/sluicemq/sluice/internal/message"
)

func flipAt(offset int) func([]byte) []byte {
	return func(data []byte) []byte {
		if len(data) > 0 { // a marker is empty, and its name ends in a manifest's
			data[(offset+len(data))%len(data)] ^= 1
		}
		return data
	}
}

func openLog(t *testing.T, s *Store, id uint64, kind LogKind) *Log {
	t.Helper()
	l, err := s.OpenLog(id, kind)
	must(t, err)
	l.SetName(`queue "q"`)
	return l
}

// The clock of a bubble moves only while nothing runs, so a busy loop would hang it.
func TestDamagedTableStopsNeitherWritesNorDeletesAndIsLoggedOnce(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{"first block": flipAt(10), "footer": flipAt(-20)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fs := MemoryFS()
				s := open(t, fs)
				queue, stream := s.NewLog(DurableLog), s.NewLog(StreamLog)
				publish(t, []*Log{queue, stream}, persistent, make([]byte, 100<<10), []byte("small"))
				must(t, s.db.Flush())
				// The records are found before the table is asked.
				publish(t, []*Log{queue, stream}, persistent, []byte("newer"))
				must(t, s.Close())
				rewrite(t, fs, "data/db", tableSuffix, damage)

				core, logged := observer.New(zap.WarnLevel)
				s, err := Open(Options{Dir: "data", FS: fs, Logger: zap.New(core)})
				must(t, err)
				queue, stream = openLog(t, s, queue.ID(), DurableLog), openLog(t, s, stream.ID(), StreamLog)
				stream.SetLimits(Limits{Messages: 100, BodyBytes: 10, Age: time.Second})
				time.Sleep(time.Minute)
				wantError(t, s.Health(), `queue "q" cannot be read at offset 0: db/`+filesWith(t, fs, tableSuffix)[0]+" is damaged")

				// More flushes than Pebble would take by default without a compaction.
				for range 250 {
					publish(t, []*Log{queue}, persistent, []byte("more"))
					must(t, s.db.Flush())
				}
				publish(t, []*Log{queue}, persistent, make([]byte, 100<<10))
				_, purged := queue.Purge(0, Amount{})
				must(t, errors.Join(s.Wait(purged), s.Wait(s.Apply(stream.Drop()))))
				time.Sleep(time.Minute)
				if logged.Len() > 3 {
					t.Errorf("%d lines were logged: %v", logged.Len(), logged.All()[:4])
				}
				must(t, s.Close())
			})
		})
	}
}

func TestRewritingADamagedBlobRaisesTheAlarm(t *testing.T) {
	for name, damage := range map[string]func([]byte) []byte{"none": nil, "block": flipAt(10), "footer": flipAt(-20)} {
		t.Run(name, func(t *testing.T) {
			synctest.Test(t, func(t *testing.T) {
				fs := MemoryFS()
				s := open(t, fs)
				kept, dropped := s.NewLog(StreamLog), s.NewLog(StreamLog)
				publish(t, []*Log{kept}, persistent, noise(0, 4<<10))
				publish(t, []*Log{dropped}, persistent, noise(1, 40<<10))
				must(t, errors.Join(s.db.Flush(), s.Close()))
				blob := filesWith(t, fs, blobSuffix)[0]
				if damage != nil {
					rewrite(t, fs, "data/db", blobSuffix, damage)
				}

				s = open(t, fs)
				time.Sleep(time.Minute)
				must(t, s.Wait(s.Apply(openLog(t, s, dropped.ID(), StreamLog).Drop())))
				must(t, s.db.Compact(context.Background(), []byte{0x00}, []byte{0xFF}, false))
				time.Sleep(time.Minute)
				if rewritten := !slices.Contains(filesWith(t, fs, blobSuffix), blob); rewritten != (damage == nil) {
					t.Errorf("rewritten: %v", rewritten)
				}
				if damage != nil {
					wantError(t, s.Health(), "db/"+blob+" is damaged")
				} else {
					must(t, s.Health())
				}
				must(t, s.Close())
			})
		})
	}
}

// Pebble's search for the flipped bit would take minutes here.
func TestDamageInALargeValueIsFoundAtOnce(t *testing.T) {
	fs := MemoryFS()
	s := open(t, fs)
	line := s.NewTimeline(true)
	must(t, s.Wait(s.Apply(line.Hold(&message.Message{Properties: persistent, Body: noise(0, 8<<20)}, 1))))
	must(t, errors.Join(s.db.Flush(), s.Close()))
	rewrite(t, fs, "data/db", blobSuffix, flipAt(4<<20))

	s = open(t, fs)
	found := make(chan error)
	go func() {
		_, err := s.OpenTimeline(line.ID(), true).Due(1)
		found <- err
		found <- s.verifyFile(filesWith(t, fs, blobSuffix)[0])
	}()
	for range 2 {
		select {
		case err := <-found:
			wantError(t, err, blobSuffix+" is damaged: block 0/")
		case <-time.After(10 * time.Second):
			t.Fatal("the read does not end")
		}
	}
	must(t, s.Close())
}

func TestStoppedStoreCallsNoFileDamaged(t *testing.T) {
	s := open(t, MemoryFS())
	l := s.NewLog(DurableLog)
	publish(t, []*Log{l}, persistent, []byte("one"))
	s.fail(syscall.ENOSPC)
	must(t, s.db.Flush()) // to a table that is never written
	for _, err := range []error{
		s.getRecord(l.recordKey(), new(logRecord).fields()),
		s.scan(keyRange{}, func(*pebble.Iterator) (bool, error) { return true, nil }),
	} {
		if !errors.Is(err, errStopped) {
			t.Errorf("a read fails with: %v", err)
		}
	}
	wantError(t, s.Close(), syscall.ENOSPC.Error())
}

func TestMissingLogRecordIsNotAnEmptyLog(t *testing.T) {
	s := open(t, MemoryFS())
	defer func() { must(t, s.Close()) }()
	l := s.NewLog(StreamLog)
	_, err := s.OpenLog(l.ID(), StreamLog)
	wantError(t, err, "is missing")
	must(t, s.Wait(s.Apply(l.Create())))
	openLog(t, s, l.ID(), StreamLog)
}

// examine checks "data" as if a definition claimed the log.
func examine(t *testing.T, fs FS, salvageDir string, id uint64, kind LogKind) string {
	t.Helper()
	var findings []string
	e, err := Examine(ExamineOptions{Dir: "data", FS: fs, SalvageDir: salvageDir, Found: func(f string) { findings = append(findings, f) }})
	must(t, err)
	e.Log(openLog(t, e.Store(), id, kind))
	_, err = e.Finish(func(uint64) (string, Definition) {
		return "a new stream", Definition{Name: []byte("new"), Value: []byte("new")}
	})
	must(t, err)
	return strings.Join(findings, "\n")
}

// Each of these passes every checksum, as the work of a bug would.
func TestCheckFindsBrokenInvariants(t *testing.T) {
	chunkKey := func(last uint64) []byte { return numberedKey(durableSpace, chunkKind, 1, last) }
	deleting := func(key []byte) func(*Store) error {
		return func(s *Store) error { return s.db.Delete(key, pebble.Sync) }
	}
	setting := func(key, value []byte) func(*Store) error {
		return func(s *Store) error { return s.db.Set(key, value, pebble.Sync) }
	}
	for want, test := range map[string]struct {
		kind  LogKind
		spoil func(*Store) error
	}{
		"":                                {StreamLog, func(*Store) error { return nil }},
		"offsets 1 to 1 are lost":         {StreamLog, deleting(chunkKey(1))},
		"offsets 3 to 3 are lost":         {StreamLog, deleting(chunkKey(3))},
		"1 of its 4 messages are lost":    {DurableLog, deleting(chunkKey(1))},
		"a chunk does not decode":         {StreamLog, setting(chunkKey(1), []byte("junk"))},
		"has only 0 stored":               {StreamLog, deleting(bodyID{durableSpace, 2}.key(1))},
		"who holds each large body":       {StreamLog, setting(bodyID{durableSpace, 2}.key(0), (&bodyRecord{2, 1}).fields().append(nil))},
		"it should end at offset 2":       {StreamLog, setting(numberedKey(metaSpace, logKind, 1, 0), (&logRecord{end: 2}).fields().append(nil))},
		"how many it should have is lost": {DurableLog, deleting(numberedKey(metaSpace, logKind, 1, 0))},
		"puts its messages in a new stream": {StreamLog, func(s *Store) error {
			return s.Wait(stage(s, []*Log{s.NewLog(StreamLog)}, persistent, []byte("unclaimed")))
		}},
	} {
		t.Run(want, func(t *testing.T) {
			fs := MemoryFS()
			s := open(t, fs)
			l := s.NewLog(test.kind)
			for _, body := range [][]byte{[]byte("a"), []byte("b"), make([]byte, 100<<10), []byte("d")} {
				publish(t, []*Log{l}, persistent, body)
			}
			must(t, errors.Join(test.spoil(s), s.Close()))
			if got := examine(t, fs, "", l.ID(), test.kind); !strings.Contains(got, want) || (want == "") != (got == "") {
				t.Errorf("the findings are: %s", got)
			}
		})
	}
}

func TestGapsCountForNeitherRetentionNorSearch(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		fs := MemoryFS()
		s := open(t, fs)
		l, began := s.NewLog(StreamLog), time.Now()
		for _, body := range numbered(0, 10) {
			publish(t, []*Log{l}, persistent, body)
			time.Sleep(time.Second)
		}
		for _, lost := range []uint64{3, 4, 5, 9} {
			must(t, s.db.Delete(numberedKey(durableSpace, chunkKind, l.ID(), lost), pebble.Sync))
		}
		must(t, s.Close())
		examine(t, fs, "new", l.ID(), StreamLog)

		s, err := tryOpen(fs, "new")
		must(t, err)
		defer func() { must(t, errors.Join(s.Health(), s.Close())) }()
		l = openLog(t, s, l.ID(), StreamLog)
		// A time within a gap starts before it, so that the reader is told.
		for second, want := range []uint64{0, 1, 2, 3, 3, 3, 3, 7, 8, 9} {
			if got, err := l.OffsetAt(began.Add(time.Duration(second) * time.Second)); got != want || err != nil {
				t.Errorf("second %d is at offset %d, want %d: %v", second, got, want, err)
			}
		}
		l.SetLimits(Limits{Messages: 5, BodyBytes: Unlimited().BodyBytes, Age: time.Hour})
		publish(t, []*Log{l}, persistent, []byte("message 10"))
		if got := strings.ReplaceAll(strings.Join(readAll(t, l, 0, false), ""), "message", ""); got != " 2 6 7 8 10" {
			t.Errorf("the stream keeps%s", got)
		}
		must(t, s.Wait(s.Apply(l.Drop())))
		if left := countKeys(t, s); len(left) != 1 {
			t.Errorf("the deleted stream leaves keys: %v", left)
		}
	})
}

func TestSalvageIsNoDirectoryUntilItIsComplete(t *testing.T) {
	fs := MemoryFS()
	must(t, open(t, fs).Close())
	e, err := Examine(ExamineOptions{Dir: "data", FS: fs, SalvageDir: "new"})
	must(t, err)
	e.fail(errors.New("interrupted"))
	_, err = e.Finish(nil)
	wantError(t, err, "not complete: interrupted")
	if _, err = tryOpen(fs, "new"); !errors.Is(err, ErrDamaged) {
		t.Errorf("a start on it gives %v", err)
	}
}

func TestManifestAndItsTwinBothDamagedIsBeyondSalvage(t *testing.T) {
	fs := MemoryFS()
	must(t, open(t, fs).Close())
	for _, name := range filesWith(t, fs, twinSuffix) {
		rewrite(t, fs, "data/db", name, flipAt(10))
		rewrite(t, fs, "data/db", strings.TrimSuffix(name, twinSuffix), flipAt(10))
	}
	_, err := Examine(ExamineOptions{Dir: "data", FS: fs, SalvageDir: "new", Found: func(string) {}})
	wantError(t, err, "nothing in it can be read")
}
