package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/internal/message"
)

// A spool is a file in spoolDir, which a start deletes. It is not in Pebble, so
// that its space comes back at once. Each entry is
//
//	flag u8 | head size u32 | CRC-32C of what follows | a head, as in a chunk | the body
const (
	spoolDir         = "spool"
	spoolPrefixBytes = 9
	// An empty store can come to take this many memtables of disk, in log files.
	storeGrowthMemTables = 7
)

// Spool keeps what a client has sent, and not yet finished, on disk instead of in
// memory. It holds no file descriptor between calls. It belongs to one goroutine,
// which must Drop it.
type Spool struct {
	store *Store
	fs    vfs.FS // does not draw on the reserve
	path  string
	bytes int64
}

// NewSpool returns an empty spool.
func (s *Store) NewSpool() *Spool {
	name := strconv.FormatUint(s.disk.spools.Add(1), 10)
	return &Spool{store: s, fs: patientFS{s.disk.fs}, path: s.disk.fs.PathJoin(s.disk.path, spoolDir, name)}
}

// HasRoom reports whether to spool more of something, given how much is still to
// come and how much it will be in all. It leaves room to finish that, so the last
// to be allowed always can, and spools never wait for each other in a circle. The
// store may grow meanwhile, so the last of the room goes to one spool at a time.
func (p *Spool) HasRoom(toCome, inAll int) bool {
	s, need := p.store, int64(toCome)+diskCopies*int64(inAll)
	finisher := &s.disk.finisher
	if !s.hasHeadroom(need) {
		finisher.CompareAndSwap(p, nil)
		return false
	}
	return finisher.Load() == p || s.disk.headroom.Load() >= need+storeGrowthMemTables*s.sizes.memTable ||
		finisher.CompareAndSwap(nil, p)
}

// Append stores a copy of m and a flag.
func (p *Spool) Append(m *message.Message, flag bool) error {
	head := appendHead(make([]byte, spoolPrefixBytes, 256), m)
	if flag {
		head[0] = 1
	}
	binary.BigEndian.PutUint32(head[1:], uint32(len(head)-spoolPrefixBytes))
	binary.BigEndian.PutUint32(head[5:], spoolSum(head[spoolPrefixBytes:], m.Body))
	if p.bytes == 0 {
		if err := p.fs.MkdirAll(p.fs.PathDir(p.path), 0o750); err != nil {
			return err
		}
	}
	file, err := patiently(func() (vfs.File, error) { return p.fs.OpenReadWrite(p.path, vfs.WriteCategoryUnspecified) })
	if err != nil {
		return err
	}
	for _, part := range [...][]byte{head, m.Body} {
		if _, err = file.WriteAt(part, p.bytes); err != nil {
			break
		}
		p.bytes += int64(len(part))
		p.store.disk.headroom.Add(-int64(len(part)))
	}
	return errors.Join(err, file.Close())
}

func spoolSum(head, body []byte) uint32 {
	return crc32.Update(crc32.Checksum(head, castagnoli), castagnoli, body)
}

// Each visits the messages in order. They may be kept.
func (p *Spool) Each(visit func(m *message.Message, flag bool) error) (err error) {
	file, err := p.fs.Open(p.path)
	if err != nil {
		return err
	}
	defer func() { err = errors.Join(err, file.Close()) }()
	entries := bufio.NewReader(file)
	for left := p.bytes; left > 0; {
		m, flag, bytes, err := readSpoolEntry(entries, left)
		if err != nil {
			return fmt.Errorf("%s is damaged: %w", p.path, err)
		}
		if err := visit(m, flag); err != nil {
			return err
		}
		left -= bytes
	}
	return nil
}

func readSpoolEntry(from io.Reader, mostBytes int64) (m *message.Message, flag bool, bytes int64, err error) {
	read := func(size int) []byte {
		if bytes += int64(size); err == nil && bytes > mostBytes {
			err = io.ErrUnexpectedEOF
		}
		if err != nil {
			return make([]byte, spoolPrefixBytes)
		}
		data := make([]byte, size)
		_, err = io.ReadFull(from, data)
		return data
	}
	prefix := read(spoolPrefixBytes)
	head := read(int(binary.BigEndian.Uint32(prefix[1:])))
	m = new(message.Message)
	_, bodySize, _ := cutHead(head, m) // the sum covers it
	if m.Body = read(bodySize); err == nil && spoolSum(head, m.Body) != binary.BigEndian.Uint32(prefix[5:]) {
		err = errChecksum
	}
	return m, prefix[0] != 0, bytes, err
}

// Drop deletes the spool. If it cannot, the next start does.
func (p *Spool) Drop() {
	_ = p.fs.Remove(p.path)
	p.store.disk.finisher.CompareAndSwap(p, nil)
}

func (s *Store) dropSpools() error {
	if s.dir.lacks(spoolDir) {
		return nil
	}
	return s.dir.fs.RemoveAll(s.dir.file(spoolDir))
}
