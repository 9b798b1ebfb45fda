package store

import (
	"archive/tar"
	"errors"
	"fmt"
	"io"
	"regexp"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
)

var (
	errNotABackup      = errors.New("this is not an archive that `sluice backup` wrote; if it is compressed, decompress it first")
	errArchiveCutShort = errors.New("the archive is cut short")
	errArchiveDamaged  = errors.New("the archive is damaged")
)

// Restore unpacks what Backup wrote into dir, which must be empty or missing. If it
// fails, as for an archive that is cut short or damaged, it leaves dir empty.
func Restore(archive io.Reader, dir string) error {
	d, err := newDirectory(nil, dir)
	if err == nil {
		err = d.restore(archive)
	}
	if err != nil {
		return fmt.Errorf("restore into %s: %w", dir, err)
	}
	return nil
}

func (d *directory) restore(archive io.Reader) error {
	if err := d.checkEmpty(); err != nil {
		return err
	}
	if err := d.create(d.path); err != nil {
		return err
	}
	if err := d.takeLock(); err != nil {
		return err
	}
	err := d.unpack(tar.NewReader(archive))
	if errors.Is(err, io.ErrUnexpectedEOF) || errors.Is(err, io.EOF) {
		err = errArchiveCutShort
	}
	if err == nil {
		err = d.tryLoading()
	}
	if err != nil {
		// SYNCED stays until nothing else does, so that what is left is refused.
		for _, name := range []string{formatFile, databaseDir, syncedFile, lockFile} {
			err = errors.Join(err, d.fs.RemoveAll(d.file(name)))
		}
	}
	return errors.Join(err, d.close())
}

// tryLoading refuses what a start would. The lock is d's.
func (d *directory) tryLoading() error {
	options := Options{Dir: d.path, FS: d.fs, Logger: zap.NewNop()}
	s, err := newStore(options)
	if err == nil {
		err = s.readDirectory(options)
	}
	if err == nil {
		err = s.loadDatabase()
	}
	return errors.Join(err, s.closeDatabase())
}

var archivedName = regexp.MustCompile(`^` + databaseDir + `/\w[\w.-]*$`)

func (d *directory) unpack(archive *tar.Reader) error {
	header, err := archive.Next()
	switch {
	case errors.Is(err, tar.ErrHeader), errors.Is(err, io.ErrUnexpectedEOF), errors.Is(err, io.EOF), err == nil && header.Name != syncedFile:
		return errNotABackup
	case err != nil:
		return err
	}
	sum := newArchiveSum()
	if err := d.unpackFile(syncedFile, sum.add(syncedFile, archive)); err != nil {
		return err
	}
	if err := d.create(d.databasePath()); err != nil {
		return err
	}
	for {
		switch header, err = archive.Next(); {
		case errors.Is(err, tar.ErrHeader):
			return fmt.Errorf("%w: %w", errArchiveDamaged, err)
		case err != nil:
			return err
		case header.Name == formatFile:
			return d.unpackFormat(archive, header, sum)
		case header.Typeflag == tar.TypeReg && archivedName.MatchString(header.Name):
			if err := d.unpackFile(header.Name, sum.add(header.Name, archive)); err != nil {
				return err
			}
		case header.Name != databaseDir+"/":
			return fmt.Errorf("%w: %q does not belong in it", errArchiveDamaged, header.Name)
		}
	}
}

func (d *directory) unpackFile(name string, content io.Reader) error {
	file, err := d.fs.Create(d.file(name), vfs.WriteCategoryUnspecified)
	if err != nil {
		return err
	}
	if _, err = io.Copy(file, content); err == nil {
		err = file.Sync()
	}
	return errors.Join(err, file.Close())
}

func (d *directory) unpackFormat(archive *tar.Reader, header *tar.Header, sum archiveSum) error {
	format, err := io.ReadAll(io.LimitReader(archive, maxLineBytes))
	if err != nil {
		return err
	}
	if header.PAXRecords[sumRecord] != sum.last(format) {
		return fmt.Errorf("%w: %w", errArchiveDamaged, errChecksum)
	}
	if err := d.syncDir(d.databasePath()); err != nil {
		return err
	}
	return d.writeLine(formatFile, format)
}
