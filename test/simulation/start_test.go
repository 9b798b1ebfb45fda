package simulation

import (
	"errors"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/config"
)

// A start rearranges files in steps that random cuts seldom hit, and what goes
// wrong there depends on which unsynced names survive. So each step is tried in turn.
func TestPowerCutsAtEachStepOfAStart(t *testing.T) {
	t.Parallel()
	const triesPerStep = 6
	used := newDisk(vfs.NewCrashableMem(), *seed)
	if err := startAndClose(used); err != nil {
		t.Fatal(err)
	}
	for name, before := range map[string]*vfs.MemFS{"the first start": vfs.NewCrashableMem(), "a later start": used.MemFS} {
		for try := 0; ; try++ {
			d := newDisk(before.CrashClone(vfs.CrashCloneCfg{}), *seed+uint64(try))
			d.cutWhen(nth(1+try/triesPerStep, func(now moment) bool { return now.isRare() && now.point == "after" }))
			d.release()
			if err := startAndClose(d); err != nil {
				t.Fatal(err)
			}
			if d.survivor == nil {
				break
			}
			if err := startAndClose(newDisk(d.survivor, *seed)); err != nil {
				t.Fatalf("seed %d, after a cut in %s, %v: %v", *seed, name, d.cutAt, err)
			}
		}
	}
}

func startAndClose(d *disk) error {
	b, err := boot(d, config.Auto)
	if err != nil {
		return err
	}
	return errors.Join(checkHealth(b.HTTPAddr().String()), b.stop())
}
