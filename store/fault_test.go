package store

import (
	"errors"
	"io"
	"slices"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/cockroachdb/pebble/v2"
	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

func wantError(t *testing.T, err error, text string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), text) {
		t.Fatalf("got error %v, want one that says %q", err, text)
	}
}

// rewrite edits each file in dir whose name ends in suffix.
func rewrite(t *testing.T, fs FS, dir, suffix string, edit func([]byte) []byte) {
	t.Helper()
	names, err := fs.List(dir)
	must(t, err)
	for _, name := range names {
		if path := fs.PathJoin(dir, name); strings.HasSuffix(name, suffix) {
			file, err := fs.Open(path)
			must(t, err)
			data, err := io.ReadAll(file)
			must(t, errors.Join(err, file.Close()))
			file, err = fs.Create(path, vfs.WriteCategoryUnspecified)
			must(t, err)
			_, err = file.Write(edit(data))
			must(t, errors.Join(err, file.Close()))
		}
	}
}

func TestSecondStoreOnADirectoryIsRefused(t *testing.T) {
	dir := t.TempDir()
	s, err := tryOpen(nil, dir)
	must(t, err)
	_, err = tryOpen(nil, dir+"/.")
	wantError(t, err, "in use by another broker")
	must(t, s.Close())
}

func TestNewerFormatIsRefused(t *testing.T) {
	fs := MemoryFS()
	must(t, open(t, fs).Close())
	rewrite(t, fs, "data", formatFile, func([]byte) []byte { return seal([]byte("3")) })
	_, err := tryOpen(fs, "data")
	wantError(t, err, "format version 3")
}

func TestShortenedWriteAheadLogIsRefused(t *testing.T) {
	fs := MemoryFS()
	s := open(t, fs)
	l := s.NewLog(StreamLog)
	for _, body := range numbered(0, 10) {
		publish(t, []*Log{l}, persistent, body)
	}
	must(t, s.Close())
	rewrite(t, fs, "data/db", ".log", func(data []byte) []byte { return data[:len(data)/2] })
	for range 2 {
		_, err := tryOpen(fs, "data")
		wantError(t, err, "commit 10 was synced")
	}
}

func TestDamagedChunkIsReportedAndNotSkipped(t *testing.T) {
	for name, damage := range map[string]func(*testing.T, FS, uint64){
		"flipped bit": func(t *testing.T, fs FS, _ uint64) {
			rewrite(t, fs, "data/db", ".blob", func(data []byte) []byte {
				data[len(data)/2] ^= 1
				return data
			})
		},
		"missing key": func(t *testing.T, fs FS, log uint64) {
			s := open(t, fs)
			must(t, s.db.Delete(numberedKey(durableSpace, chunkKind, log, 1), pebble.Sync))
			must(t, s.Close())
		},
	} {
		t.Run(name, func(t *testing.T) {
			fs := MemoryFS()
			s := open(t, fs)
			l := s.NewLog(StreamLog)
			publish(t, []*Log{l}, persistent, noise(0, 40<<10), noise(1, 40<<10), noise(2, 40<<10))
			must(t, errors.Join(s.db.Flush(), s.Close()))
			damage(t, fs, l.ID())

			s = open(t, fs)
			defer func() { must(t, s.Close()) }()
			l, err := s.OpenLog(l.ID(), StreamLog)
			must(t, err)
			r := l.NewReader(0, nil)
			defer r.Close()
			record, err := r.Peek()
			must(t, err)
			_, err = r.LoadBody()
			if must(t, err); !slices.Equal(record.Body, noise(0, 40<<10)) {
				t.Error("the message before the damage has changed")
			}
			r.Advance()
			_, err = r.Peek()
			wantError(t, err, "cannot be read at offset 1")
			if s.Health() == nil {
				t.Error("the store calls itself healthy")
			}
		})
	}
}

func TestUnreferencedBodyIsSweptAtStartUp(t *testing.T) {
	fs := MemoryFS()
	s := open(t, fs)
	publish(t, []*Log{s.NewLog(StreamLog)}, persistent, noise(1, 100<<10))
	// This is what a crash between a body's pieces and its commit leaves.
	must(t, s.db.Set(bodyID{durableSpace, s.nextID}.key(1), appendSection(nil, []byte("piece")), pebble.Sync))
	must(t, s.Close())
	s = open(t, fs)
	defer func() { must(t, s.Close()) }()
	if got := countKeys(t, s)["db"]; got != 2 {
		t.Errorf("%d body keys, want the committed body's 2", got)
	}
}

func TestFailedWriteOrSyncIsNeverDone(t *testing.T) {
	for name, kinds := range map[string][]errorfs.OpKind{
		"write": {errorfs.OpFileWrite},
		"sync":  {errorfs.OpFileSync, errorfs.OpFileSyncData},
	} {
		t.Run(name, func(t *testing.T) {
			var failing atomic.Bool
			s := open(t, errorfs.Wrap(MemoryFS(), errorfs.InjectorFunc(func(op errorfs.Op) error {
				if failing.Load() && slices.Contains(kinds, op.Kind) && strings.HasSuffix(op.Path, ".log") {
					return errorfs.ErrInjected
				}
				return nil
			})))
			l := s.NewLog(StreamLog)
			publish(t, []*Log{l}, persistent, []byte("safe"))
			failing.Store(true)
			wantError(t, s.Wait(stage(s, []*Log{l}, persistent, []byte("lost"))), "injected")
			failing.Store(false)
			wantError(t, s.Wait(stage(s, []*Log{l}, persistent, []byte("after"))), "injected")
			<-s.Failed()
			if l.End() != 1 {
				t.Errorf("readers see %d messages, want 1", l.End())
			}
			wantError(t, s.Close(), "injected")
		})
	}
}
