package durability

import (
	"math/rand/v2"
	"strings"
	"sync"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/broker"
	"github.com/sluicemq/sluice/config"
)

// machine is a broker on a disk whose power can be cut.
type machine struct {
	t      *testing.T
	disk   *vfs.MemFS
	wrap   func(vfs.FS) vfs.FS
	broker *broker.Broker
}

func newMachine(t *testing.T) *machine {
	m := &machine{t: t, disk: vfs.NewCrashableMem(), wrap: func(fs vfs.FS) vfs.FS { return fs }}
	t.Cleanup(func() { _ = m.broker.Close() })
	return m
}

func (m *machine) start() string {
	m.t.Helper()
	started, err := broker.Start(config.Ephemeral(), broker.WithFS(m.wrap(m.disk)))
	must(m.t, err)
	m.broker = started
	return started.URL()
}

// cutPower keeps what was synced, and that percentage of the rest.
func (m *machine) cutPower(unsyncedPercent int, random *rand.Rand) {
	m.disk = m.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: random})
	must(m.t, m.broker.Close())
}

// bootCopy starts another broker, on a copy of a disk.
func bootCopy(t *testing.T, disk *vfs.MemFS) (c *client, stop func()) {
	t.Helper()
	copied, err := broker.Start(config.Ephemeral(), broker.WithFS(disk))
	must(t, err)
	return connect(t, copied.URL()), func() { must(t, copied.Close()) }
}

func powerCuts(t *testing.T, random *rand.Rand) starter {
	m := newMachine(t)
	return func() (string, func()) {
		return m.start(), func() { m.cutPower(random.IntN(3)*45, random) }
	}
}

// powerCutsWithoutSync loses all but what prepare did, to show that a check can fail.
func powerCutsWithoutSync(t *testing.T, prepare func(*client)) starter {
	m := newMachine(t)
	prepare(connect(t, m.start()))
	must(t, m.broker.Close())
	m.wrap = func(fs vfs.FS) vfs.FS { return syncHook{fs, func(func() error) error { return nil }} }
	note, older := m.disk.PathJoin(config.Default().DataDir, "SYNCED"), m.disk.CrashClone(vfs.CrashCloneCfg{})
	return func() (string, func()) {
		return m.start(), func() {
			m.cutPower(0, nil)
			// With a newer note the broker would see the loss itself, and not start.
			must(t, vfs.CopyAcrossFS(older, note, m.disk, note))
		}
	}
}

// syncHook hands each sync of the write-ahead log to a function.
type syncHook struct {
	vfs.FS
	around func(sync func() error) error
}

type hookedFile struct {
	vfs.File
	around func(sync func() error) error
}

func (fs syncHook) Create(name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.Create(name, category)
	return fs.hook(name, file), err
}

func (fs syncHook) ReuseForWrite(oldName, name string, category vfs.DiskWriteCategory) (vfs.File, error) {
	file, err := fs.FS.ReuseForWrite(oldName, name, category)
	return fs.hook(name, file), err
}

func (fs syncHook) hook(name string, file vfs.File) vfs.File {
	if strings.HasSuffix(name, ".log") {
		return hookedFile{file, fs.around}
	}
	return file
}

func (f hookedFile) Sync() error     { return f.around(f.File.Sync) }
func (f hookedFile) SyncData() error { return f.around(f.File.SyncData) }

// powerCut is what a disk would have held, and how many commits had been answered.
type powerCut struct {
	disk      *vfs.MemFS
	committed int
}

// cutRecorder copies a machine's disk before and after every sync.
type cutRecorder struct {
	machine *machine

	mu        sync.Mutex // guards the rest
	random    *rand.Rand
	recording bool
	committed int
	cuts      []powerCut
}

// recordCuts must be called before the machine starts.
func recordCuts(m *machine) *cutRecorder {
	r := &cutRecorder{machine: m, random: newRandom(m.t)}
	m.wrap = func(fs vfs.FS) vfs.FS {
		return syncHook{fs, func(sync func() error) error {
			r.cut(90)
			defer r.cut(0)
			return sync()
		}}
	}
	return r
}

func (r *cutRecorder) cut(unsyncedPercent int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	if r.recording {
		disk := r.machine.disk.CrashClone(vfs.CrashCloneCfg{UnsyncedDataPercent: unsyncedPercent, RNG: r.random})
		r.cuts = append(r.cuts, powerCut{disk, r.committed})
	}
}

func (r *cutRecorder) set(recording bool, committed int) {
	r.mu.Lock()
	defer r.mu.Unlock()
	r.recording, r.committed = recording, committed
}
