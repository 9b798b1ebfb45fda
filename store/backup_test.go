package store

import (
	"archive/tar"
	"bytes"
	"context"
	"errors"
	"io"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"syscall"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
	"go.uber.org/zap"
)

func streamOf(t *testing.T, s *Store, bodies ...[]byte) *Log {
	t.Helper()
	l := s.NewLog(StreamLog)
	must(t, s.Wait(s.Apply(l.Create())))
	publish(t, []*Log{l}, persistent, bodies...)
	return l
}

func restoreInMemory(archive []byte) (FS, error) {
	fs := MemoryFS()
	return fs, (&directory{fs: fs, path: "data"}).restore(bytes.NewReader(archive))
}

func wantNoCheckpoint(t *testing.T, fs FS, dir string) {
	t.Helper()
	names, err := fs.List(dir)
	if must(t, err); slices.ContainsFunc(names, func(name string) bool { return strings.HasPrefix(name, checkpointPrefix) }) {
		t.Fatalf("a checkpoint is left among %v", names)
	}
}

// Small memtables make the write-ahead logs rotate and be reused while they are copied.
func TestBackupUnderLoadHoldsAllThatWasDone(t *testing.T) {
	for name, options := range map[string]Options{"disk": {Dir: t.TempDir()}, "memory": {Dir: "data", FS: MemoryFS()}} {
		t.Run(name, func(t *testing.T) {
			options.CacheBytes, options.Logger = 1, zap.NewNop()
			s, err := Open(options)
			must(t, err)
			defer func() { must(t, s.Close()) }()
			const messages, bodyBytes = 1500, 8000
			body := func(offset int) []byte { return noise(byte(offset), bodyBytes) }
			l := streamOf(t, s, body(0))
			var publishing sync.WaitGroup
			defer publishing.Wait()
			publishing.Go(func() {
				for i := 1; i < messages && s.Wait(stage(s, []*Log{l}, persistent, body(i))) == nil; {
					i++
				}
			})
			for done := 0; done < messages; {
				done = int(l.End())
				var archive bytes.Buffer
				must(t, s.Backup(t.Context(), &archive))
				fs, err := restoreInMemory(archive.Bytes())
				must(t, err)
				restored := open(t, fs)
				bodies := readAll(t, openLog(t, restored, l.ID(), StreamLog), 0, false)
				if must(t, restored.Close()); len(bodies) < done {
					t.Fatalf("the backup has %d messages, and %d were done before it", len(bodies), done)
				}
				for i, got := range bodies {
					if got != string(body(i)) {
						t.Fatalf("message %d has changed", i)
					}
				}
			}
			wantNoCheckpoint(t, s.dir.fs, s.dir.path)
		})
	}
}

func TestRestoreRefusesABadArchive(t *testing.T) {
	s := open(t, MemoryFS())
	streamOf(t, s, noise(1, 3000))
	must(t, s.db.Flush())
	var archive, hostile bytes.Buffer
	must(t, errors.Join(s.Backup(t.Context(), &archive), s.Close()))
	whole := archive.Bytes()
	wantRefusal := func(archive []byte, text string) {
		t.Helper()
		fs, err := restoreInMemory(archive)
		wantError(t, err, text)
		if names, _ := fs.List("data"); len(names) > 0 {
			t.Fatalf("a failed restore leaves %v", names)
		}
	}

	const block, trailerAndPadding = 512, 3 * 512
	for size := block; size <= len(whole)-trailerAndPadding; size += block / 2 {
		wantRefusal(whole[:size], "cut short")
	}
	flipped := slices.Clone(whole)
	flipped[bytes.Index(flipped, noise(1, 100))] ^= 1
	wantRefusal(flipped, "checksum")
	wantRefusal(nil, "not an archive")
	wantRefusal(noise(2, 5000), "not an archive")

	w := tar.NewWriter(&hostile)
	must(t, errors.Join(w.WriteHeader(&tar.Header{Name: syncedFile}), w.WriteHeader(&tar.Header{Name: "db/../../outside"}), w.Close()))
	wantRefusal(hostile.Bytes(), "does not belong")

	dir := t.TempDir()
	must(t, Restore(bytes.NewReader(whole), dir))
	wantError(t, Restore(bytes.NewReader(whole), dir), "not empty")
}

func TestFailedBackupLeavesTheStoreRunning(t *testing.T) {
	var failAt, changes atomic.Int64
	fs := MemoryFS()
	s := open(t, errorfs.Wrap(fs, errorfs.InjectorFunc(func(op errorfs.Op) error {
		removes := op.Kind == errorfs.OpRemove || op.Kind == errorfs.OpRemoveAll
		if strings.Contains(op.Path, checkpointPrefix) && op.Kind.ReadOrWrite() == errorfs.OpIsWrite && !removes && changes.Add(1) == failAt.Load() {
			return syscall.EIO
		}
		return nil
	})))
	defer func() { must(t, s.Close()) }()
	l := streamOf(t, s, noise(1, 3000))
	must(t, s.db.Flush())
	for reached := true; reached; reached = changes.Load() >= failAt.Load() {
		changes.Store(0)
		failAt.Add(1)
		if err := s.Backup(t.Context(), io.Discard); err != nil && !errors.Is(err, syscall.EIO) {
			t.Fatal(err)
		}
		wantNoCheckpoint(t, fs, "data")
		publish(t, []*Log{l}, persistent, []byte("still here"))
	}
	must(t, s.Health())
}

func TestUnfinishedBackupLeavesNothing(t *testing.T) {
	fs := vfs.NewCrashableMem()
	s := open(t, fs)
	streamOf(t, s, noise(1, 3000))
	results := make(chan error)
	stall := func(ctx context.Context) io.Reader {
		from, to := io.Pipe()
		go func() {
			err := s.Backup(ctx, to)
			_ = to.Close()
			results <- err
		}()
		_, err := from.Read(make([]byte, 1))
		must(t, err)
		return from
	}
	wantFailure := func(archive io.Reader) {
		t.Helper()
		if _, _ = io.Copy(io.Discard, archive); <-results == nil {
			t.Error("an unfinished backup reports success")
		}
	}

	ctx, cancel := context.WithCancel(t.Context())
	cancelled, overtaken := stall(ctx), stall(t.Context())
	if err := s.Backup(t.Context(), io.Discard); !errors.Is(err, ErrTooManyBackups) {
		t.Errorf("a third backup gives %v", err)
	}
	crashed := fs.CrashClone(vfs.CrashCloneCfg{})
	must(t, open(t, crashed).Close())
	wantNoCheckpoint(t, crashed, "data")

	cancel()
	wantFailure(cancelled)
	must(t, s.Close())
	wantNoCheckpoint(t, fs, "data")
	wantFailure(overtaken)
	if err := s.Backup(t.Context(), io.Discard); !errors.Is(err, ErrClosed) {
		t.Errorf("a backup after Close gives %v", err)
	}
}
