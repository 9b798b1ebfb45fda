package store

import (
	"context"
	"errors"
	"flag"
	"math/rand/v2"
	"path"
	"regexp"
	"slices"
	"strings"
	"sync/atomic"
	"syscall"
	"testing"
	"testing/synctest"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"github.com/cockroachdb/pebble/v2/vfs/errorfs"
)

var seed = flag.Uint64("seed", 1, "seed for what a power cut keeps after a failed write")

var changeNames = map[errorfs.OpKind]string{
	errorfs.OpCreate: "create", errorfs.OpRename: "rename", errorfs.OpReuseForWrite: "reuse", errorfs.OpMkdirAll: "mkdir",
	errorfs.OpFileWrite: "write", errorfs.OpFileWriteAt: "write",
	errorfs.OpFileSync: "sync", errorfs.OpFileSyncData: "sync", errorfs.OpFileSyncTo: "sync",
}

// oneFault fails the nth change to a disk, and no other, so a retry would succeed.
type oneFault struct {
	left  atomic.Int64
	fired atomic.Pointer[errorfs.Op]
}

func (f *oneFault) inject(op errorfs.Op) error {
	if changeNames[op.Kind] == "" || f.left.Add(-1) != 0 {
		return nil
	}
	f.fired.Store(&op)
	return errorfs.ErrInjected
}

// faultedRuns starts a store twice, with flushes and compactions in each run.
type faultedRuns struct {
	t         *testing.T
	fault     oneFault
	log       uint64 // 0 until it is confirmed
	confirmed []string
}

func (f *faultedRuns) run(fs FS) error {
	s, err := tryOpen(fs, "data")
	if err != nil {
		return err
	}
	ctx, cancel := context.WithCancel(f.t.Context())
	defer cancel()
	go func() {
		select {
		case <-s.Failed():
			cancel()
		case <-ctx.Done():
		}
	}()
	if f.work(ctx, s) != nil {
		<-s.Failed()
	}
	return s.Close()
}

func (f *faultedRuns) work(ctx context.Context, s *Store) error {
	l, err := s.OpenLog(f.log, StreamLog)
	if f.log == 0 {
		l = s.NewLog(StreamLog)
		err = s.Wait(s.Apply(l.Create()))
	}
	for round := 0; round < 3 && err == nil; round++ {
		f.log = l.ID()
		body := noise(byte(len(f.confirmed)), []int{10, 2 << 10, 300 << 10}[round])
		tooLate := s.stopped()
		if err := s.Wait(stage(s, []*Log{l}, persistent, body)); err != nil {
			return err
		} else if tooLate {
			f.t.Error("a message was confirmed after the failure")
		}
		f.confirmed, err = append(f.confirmed, string(body)), s.db.Flush()
	}
	if err != nil {
		return err
	}
	return s.db.Compact(ctx, []byte{0x00}, []byte{0xFF}, false)
}

func TestEveryFailedChangeStopsTheStoreAndLosesNothing(t *testing.T) {
	random, failed := rand.New(rand.NewPCG(*seed, 0)), map[string]int{}
	for n := int64(1); ; n++ {
		disk, f := vfs.NewCrashableMem(), &faultedRuns{t: t}
		f.fault.left.Store(n)
		faulty := errorfs.Wrap(disk, errorfs.InjectorFunc(f.fault.inject))
		err := f.run(faulty)
		if err == nil {
			err = f.run(faulty)
		}
		op := f.fault.fired.Load()
		if op == nil {
			must(t, err)
			t.Logf("-seed=%d: failed each of %d changes: %v", *seed, n-1, failed)
			break
		}
		change := changeNames[op.Kind] + " " + regexp.MustCompile(`[-.]?\d+`).ReplaceAllString(path.Base(op.Path), "")
		if failed[change]++; !errors.Is(err, errorfs.ErrInjected) {
			t.Fatalf("change %d, %s, failed, and the store gives %v", n, change, err)
		}
		for _, percent := range []int{0, 50, 100} {
			s := open(t, disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: percent, RNG: random}))
			if f.log != 0 {
				l, err := s.OpenLog(f.log, StreamLog)
				must(t, err)
				if got := readAll(t, l, 0, false); len(got) < len(f.confirmed) || !slices.Equal(got[:len(f.confirmed)], f.confirmed) {
					t.Fatalf("after change %d, %s, failed, %d of %d confirmed messages are left", n, change, len(got), len(f.confirmed))
				}
			}
			must(t, errors.Join(s.Health(), s.Close()))
		}
	}
	for _, change := range []string{
		"create .log", "reuse .log", "write .log", "sync .log", "write .sst", "sync .sst", "write .blob", "sync .blob",
		"write MANIFEST", "sync MANIFEST", "write SYNCED", "sync SYNCED", "rename FORMAT.new", "sync db", "sync data",
	} {
		if failed[change] == 0 {
			t.Errorf("the sweep never failed to %s", change)
		}
	}
}

// fullFor is a disk with no room for some files.
type fullFor struct {
	FS
	full  atomic.Bool
	tries atomic.Int64
}

type fullFile struct {
	vfs.File
	disk *fullFor
}

func (d *fullFor) Create(name string, why vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := d.FS.Create(name, why)
	if why == forCompaction {
		return fullFile{file, d}, err
	}
	return file, err
}

func (d *fullFor) OpenReadWrite(name string, why vfs.DiskWriteCategory, _ ...vfs.OpenOption) (vfs.File, error) {
	file, err := d.FS.OpenReadWrite(name, why)
	return fullFile{file, d}, err
}

func (f fullFile) Write(data []byte) (int, error) {
	if f.disk.full.Load() {
		f.disk.tries.Add(1)
		return 0, syscall.ENOSPC
	}
	return f.File.Write(data)
}

func (f fullFile) WriteAt(data []byte, at int64) (int, error) {
	if f.disk.full.Load() {
		return 0, syscall.ENOSPC
	}
	return f.File.WriteAt(data, at)
}

func filesWith(t *testing.T, fs FS, suffix string) []string {
	t.Helper()
	names, err := fs.List("data/db")
	must(t, err)
	slices.Sort(names)
	return slices.DeleteFunc(names, func(name string) bool { return !strings.HasSuffix(name, suffix) })
}

// The clock of a bubble moves only while nothing runs, so a busy loop would hang it.
func TestNoRoomForCompactionsOrTheNoteStopsNothing(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		disk := &fullFor{FS: MemoryFS()}
		s := open(t, disk)
		l := s.NewLog(StreamLog)
		disk.full.Store(true)
		const flushes = 20
		for _, body := range numbered(0, flushes) {
			publish(t, []*Log{l}, persistent, body)
			must(t, s.db.Flush())
		}
		time.Sleep(time.Minute)
		synctest.Wait()
		must(t, s.Health())
		if tries := disk.tries.Load(); tries < 10 || tries > 300 {
			t.Errorf("compactions tried %d writes in a minute", tries)
		}
		if tables := filesWith(t, disk, tableSuffix); len(tables) != flushes {
			t.Errorf("failed compactions have left files behind: %v", tables)
		}

		disk.full.Store(false)
		time.Sleep(2 * time.Second)
		synctest.Wait()
		if tables := filesWith(t, disk, tableSuffix); len(tables) >= flushes {
			t.Errorf("with room again, there are still %d tables", len(tables))
		}
		var noted syncedRecord
		if must(t, s.dir.readLine(syncedFile, noted.decode)); noted.commit != flushes {
			t.Errorf("with room again, the note is at commit %d", noted.commit)
		}
		must(t, s.Close())
	})
}
