package store

import (
	"archive/tar"
	"bytes"
	"errors"
	"fmt"
	"hash"
	"hash/crc32"
	"io"
	"path"
	"slices"
	"strings"
	"time"
)

// A backup is a tar archive of a data directory, in this order:
//
//	SYNCED
//	db/, and then its files
//	FORMAT
//
// A broker refuses a directory that has the first and not the last, so none starts
// on part of an archive. FORMAT's header has a comment, which tar ignores, with the
// CRC-32C of the names and contents of all the files.
const (
	sumRecord          = "comment"
	archiveBufferBytes = 256 << 10
)

type archiveSum struct{ hash.Hash32 }

func newArchiveSum() archiveSum { return archiveSum{crc32.New(castagnoli)} }

// add returns a reader of content that sums it.
func (s archiveSum) add(name string, content io.Reader) io.Reader {
	_, _ = io.WriteString(s, name) // a hash does not fail
	return io.TeeReader(content, s)
}

// last adds FORMAT, and returns the comment for it.
func (s archiveSum) last(format []byte) string {
	return fmt.Sprintf("Sluice backup, CRC-32C %08x", crc32.Update(s.Sum32(), castagnoli, format))
}

type archiveWriter struct {
	tar    *tar.Writer
	sum    archiveSum
	time   time.Time
	buffer []byte
}

// writeArchive deletes each file of the checkpoint once it is written, so that the
// space of what the store has deleted meanwhile comes back.
func writeArchive(to io.Writer, checkpoint *directory, mostBytes map[string]int64) error {
	names, err := checkpoint.fs.List(checkpoint.databasePath())
	if err != nil {
		return err
	}
	slices.Sort(names)
	at := slices.IndexFunc(names, func(name string) bool { return strings.HasPrefix(name, manifestPrefix) })
	if at < 0 {
		return inDatabaseFile(manifestPrefix+"*", errMissing)
	}
	manifest, err := checkpoint.readDatabaseFile(names[at])
	if err != nil {
		return err
	}
	checkpoint.synced.manifest = manifestMark{
		number: manifestNumber(names[at]), bytes: uint64(len(manifest)), sum: uint64(crc32.Checksum(manifest, castagnoli)),
	}

	w := archiveWriter{tar: tar.NewWriter(to), sum: newArchiveSum(), time: time.Now().Truncate(time.Second), buffer: make([]byte, archiveBufferBytes)}
	if err := w.addBytes(syncedFile, checkpoint.synced.appendLine(nil)); err != nil {
		return err
	}
	if err := w.tar.WriteHeader(&tar.Header{Typeflag: tar.TypeDir, Name: databaseDir + "/", Mode: 0o700, ModTime: w.time}); err != nil {
		return err
	}
	if err := w.addBytes(path.Join(databaseDir, names[at]+twinSuffix), manifest); err != nil {
		return err
	}
	for _, name := range names {
		if err := w.addDatabaseFile(checkpoint, name, mostBytes); err != nil {
			return err
		}
		_ = checkpoint.fs.Remove(checkpoint.databaseFile(name)) // or it goes with the directory
	}
	return w.finish()
}

func (d *directory) readDatabaseFile(name string) ([]byte, error) {
	file, err := d.fs.Open(d.databaseFile(name))
	if err != nil {
		return nil, err
	}
	content, err := io.ReadAll(file)
	return content, errors.Join(err, file.Close())
}

func (w *archiveWriter) addDatabaseFile(from *directory, name string, mostBytes map[string]int64) (err error) {
	file, err := from.fs.Open(from.databaseFile(name))
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	info, err := file.Stat()
	if err != nil {
		return err
	}
	size := info.Size()
	if most, limited := mostBytes[name]; limited {
		size = min(size, most)
	}
	return w.add(w.header(path.Join(databaseDir, name), size), file)
}

func (w *archiveWriter) addBytes(name string, content []byte) error {
	return w.add(w.header(name, int64(len(content))), bytes.NewReader(content))
}

func (w *archiveWriter) header(name string, size int64) *tar.Header {
	return &tar.Header{Typeflag: tar.TypeReg, Name: name, Size: size, Mode: 0o600, ModTime: w.time}
}

func (w *archiveWriter) add(header *tar.Header, content io.Reader) error {
	if err := w.tar.WriteHeader(header); err != nil {
		return err
	}
	_, err := io.CopyBuffer(w.tar, w.sum.add(header.Name, io.LimitReader(content, header.Size)), w.buffer)
	return err
}

func (w *archiveWriter) finish() error {
	format := formatLine()
	header := w.header(formatFile, int64(len(format)))
	header.PAXRecords = map[string]string{sumRecord: w.sum.last(format)}
	if err := w.add(header, bytes.NewReader(format)); err != nil {
		return err
	}
	return w.tar.Close()
}
