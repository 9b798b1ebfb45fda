package store

import (
	"bytes"
	"encoding/binary"
	"encoding/hex"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"io/fs"
	"path/filepath"
	"regexp"
	"slices"
	"strconv"
	"strings"

	"github.com/cockroachdb/pebble/v2/vfs"
)

// A data directory holds:
//
//	LOCK       held by the running broker
//	FORMAT     the format version, in decimal; read before Pebble touches anything
//	SYNCED     how much of the database was synced; see synced.go
//	RESERVE-*  space held back for a full disk; see space.go
//	SPOOL-*    what clients have not finished sending; see spool.go
//	BACKUP-*   the checkpoint of a backup that is running; see backup.go
//	db/        the Pebble database, and a twin of each manifest; see manifest.go
//
// FORMAT and SYNCED are sealed lines: a text, a space, its CRC-32C in hex, and a
// newline. A new directory gets SYNCED, then FORMAT, and then db/.
const (
	// Version 2 only adds definitions. A broker that passed over them would forget
	// the users, and let guest in.
	formatVersion = 2

	lockFile    = "LOCK"
	formatFile  = "FORMAT"
	syncedFile  = "SYNCED"
	databaseDir = "db"

	sealBytes    = 10
	maxLineBytes = 512
)

var castagnoli = crc32.MakeTable(crc32.Castagnoli)

func seal(text []byte) []byte {
	var sum [4]byte
	binary.BigEndian.PutUint32(sum[:], crc32.Checksum(text, castagnoli))
	return append(hex.AppendEncode(append(text, ' '), sum[:]), '\n')
}

type directory struct {
	fs   vfs.FS
	path string
	lock io.Closer // may be nil

	// As they were found.
	isNew     bool
	version   uint64
	synced    syncedRecord
	hasSynced bool
	faults    []error
}

func newDirectory(filesystem vfs.FS, path string) (d *directory, err error) {
	if filesystem == nil {
		// A salvage compares its path with its source's.
		filesystem = vfs.Default
		path, err = filepath.Abs(path)
	}
	return &directory{fs: filesystem, path: path}, err
}

// create makes path and its parents, each of them safe from a power cut.
func (d *directory) create(path string) error {
	if _, err := d.fs.Stat(path); !errors.Is(err, fs.ErrNotExist) {
		return err
	}
	parent := d.fs.PathDir(path)
	if err := d.create(parent); err != nil {
		return err
	}
	if err := d.fs.MkdirAll(path, 0o750); err != nil {
		return err
	}
	return d.syncDir(parent)
}

// load returns an error only if there is nothing that this Sluice could read.
func (d *directory) load() error {
	names, listErr := d.list(d.databasePath())
	if d.isNew = d.lacks(formatFile) && len(names) == 0 && listErr == nil; d.isNew && !d.hasUsedSynced() {
		return nil
	}
	formatErr := d.readLine(formatFile, func(text []byte) (err error) {
		d.version, err = strconv.ParseUint(string(text), 10, 64)
		return err
	})
	if d.version > formatVersion {
		return fmt.Errorf("it has format version %d, and this Sluice reads up to version %d: run a newer release", d.version, formatVersion)
	}
	syncedErr := d.readLine(syncedFile, d.synced.decode)
	d.isNew, d.hasSynced = false, syncedErr == nil
	for _, err := range []error{formatErr, syncedErr} {
		if _, damage := errors.AsType[*fileError](err); damage {
			d.faults = append(d.faults, err)
		} else if err != nil {
			return err
		}
	}
	return refuseStrayMarker(names)
}

// list is empty for a directory that does not exist, and for a fresh volume.
func (d *directory) list(path string) ([]string, error) {
	names, err := d.fs.List(path)
	if errors.Is(err, fs.ErrNotExist) {
		return nil, nil
	}
	return slices.DeleteFunc(names, func(name string) bool { return name == "lost+found" }), err
}

var markerName = regexp.MustCompile(`^marker\.[a-z-]+\.\d+\.(MANIFEST-)?\d+$`)

func refuseStrayMarker(names []string) error {
	for _, name := range names {
		if strings.HasPrefix(name, markerPrefix) && !markerName.MatchString(name) {
			return fmt.Errorf("%s/%s is not part of the database, but is named as if it were: move it away", databaseDir, name)
		}
	}
	return nil
}

func (d *directory) hasUsedSynced() bool {
	return d.readLine(syncedFile, d.synced.decode) == nil && d.synced != syncedRecord{}
}

// hasDatabase is false until a first start has come far enough to note a manifest.
func (d *directory) hasDatabase() bool { return len(d.faults) > 0 || d.synced.manifest.number != 0 }

func (d *directory) lacks(name string) bool {
	_, err := d.fs.Stat(d.file(name))
	return errors.Is(err, fs.ErrNotExist)
}

func (d *directory) file(name string) string { return d.fs.PathJoin(d.path, name) }

func (d *directory) databasePath() string { return d.file(databaseDir) }

func (d *directory) databaseFile(name string) string { return d.fs.PathJoin(d.path, databaseDir, name) }

func (d *directory) readLine(name string, decode func(text []byte) error) error {
	file, err := d.fs.Open(d.file(name))
	if err != nil {
		return inFile(name, err)
	}
	line, err := io.ReadAll(io.LimitReader(file, maxLineBytes))
	if err = errors.Join(err, file.Close()); err != nil {
		return inFile(name, err)
	}
	text := line[:max(0, len(line)-sealBytes)]
	if !bytes.Equal(line, seal(bytes.Clone(text))) {
		return inFile(name, errChecksum)
	}
	return inFile(name, decode(text))
}

// prepare makes a new or an older directory one of this format.
func (d *directory) prepare() error {
	if d.isNew {
		if err := d.writeLine(syncedFile, d.synced.appendLine(nil)); err != nil {
			return err
		}
	} else if d.version == formatVersion {
		return nil
	}
	return d.writeFormat()
}

func (d *directory) writeFormat() error { return d.writeLine(formatFile, formatLine()) }

func formatLine() []byte { return seal(strconv.AppendInt(nil, formatVersion, 10)) }

func (d *directory) writeLine(name string, line []byte) error {
	path := d.file(name)
	file, err := d.fs.Create(path+".new", vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	_, err = file.Write(line)
	if err = errors.Join(err, file.Sync(), file.Close()); err != nil {
		return err
	}
	if err := d.fs.Rename(path+".new", path); err != nil {
		return err
	}
	return d.syncDir(d.path)
}

func (d *directory) syncDir(path string) error {
	dir, err := d.fs.OpenDir(path)
	if err != nil {
		return err
	}
	return errors.Join(dir.Sync(), dir.Close())
}

func (d *directory) close() error {
	if d.lock == nil {
		return nil
	}
	return d.lock.Close()
}
