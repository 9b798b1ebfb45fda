package damage

import (
	"errors"
	"fmt"
	"io"
	"maps"
	"math/rand/v2"
	"path"
	"slices"
	"strings"
	"testing"

	"github.com/cockroachdb/pebble/v2/vfs"
)

const (
	dataDir    = "data"
	salvageDir = "salvaged"
)

// files is a data directory, by the paths within it.
type files map[string][]byte

func readFiles(t *testing.T, disk vfs.FS, root string) files {
	t.Helper()
	all := files{}
	for _, dir := range []string{"", "db"} {
		names, err := disk.List(path.Join(root, dir))
		must(t, err)
		for _, name := range slices.DeleteFunc(names, func(name string) bool { return name == "db" }) {
			file, err := disk.Open(path.Join(root, dir, name))
			must(t, err)
			all[path.Join(dir, name)], err = io.ReadAll(file)
			must(t, errors.Join(err, file.Close()))
		}
	}
	return all
}

func (all files) onDisk(t *testing.T) *vfs.MemFS {
	t.Helper()
	disk := vfs.NewMem()
	must(t, disk.MkdirAll(path.Join(dataDir, "db"), 0o750))
	for name, data := range all {
		file, err := disk.Create(path.Join(dataDir, name), vfs.WriteCategoryUnspecified)
		must(t, err)
		_, err = file.Write(slices.Clone(data))
		must(t, errors.Join(err, file.Close()))
	}
	return disk
}

func (all files) wantUnchangedOn(t *testing.T, disk vfs.FS, by string) {
	t.Helper()
	if !maps.EqualFunc(all, readFiles(t, disk, dataDir), slices.Equal) {
		t.Fatalf("%s has changed the directory", by)
	}
}

const manifests = "db/MANIFEST-*[0-9]"

// kinds are the kinds of file, each with a pattern for their paths.
var kinds = []struct{ name, pattern string }{
	{"WAL", "db/*.log"}, {"table", "db/*.sst"}, {"blob", "db/*.blob"}, {"manifest", manifests},
	{"marker", "db/marker.*"}, {"OPTIONS", "db/OPTIONS-*"}, {"FORMAT", "FORMAT"}, {"SYNCED", "SYNCED"},
}

func (all files) matching(pattern string) []string {
	return slices.DeleteFunc(slices.Sorted(maps.Keys(all)), func(name string) bool {
		matches, _ := path.Match(pattern, name)
		return !matches
	})
}

// injury is one change to one file.
type injury struct {
	file string
	how  method
	at   int // a byte
	bit  int
}

type method string

const (
	flip     method = "flip"
	truncate method = "truncate"
	remove   method = "remove"
)

func (i injury) String() string {
	return fmt.Sprintf("%s %s at %d.%d", i.how, strings.TrimPrefix(i.file, "db/"), i.at, i.bit)
}

// randomInjury favours the ends of a file, where its structure is. A marker is
// empty, so it can only go missing.
func (all files) randomInjury(random *rand.Rand, pattern string) injury {
	names := all.matching(pattern)
	if pattern == manifests {
		names = names[len(names)-1:] // the one before it is no longer used
	}
	i := injury{file: names[random.IntN(len(names))], how: remove}
	size := len(all[i.file])
	if size == 0 || random.IntN(10) == 0 {
		return i
	}
	i.how, i.bit = []method{flip, flip, truncate}[random.IntN(3)], random.IntN(8)
	switch near := random.IntN(min(size, 8<<random.IntN(10))); random.IntN(5) {
	case 0:
		i.at = near
	case 1, 2:
		i.at = size - 1 - near
	default:
		i.at = random.IntN(size)
	}
	return i
}

func (all files) with(i injury) files {
	injured := maps.Clone(all)
	switch i.how {
	case flip:
		injured[i.file] = slices.Clone(all[i.file])
		injured[i.file][i.at] ^= 1 << i.bit
	case truncate:
		injured[i.file] = all[i.file][:i.at]
	case remove:
		delete(injured, i.file)
	}
	return injured
}
