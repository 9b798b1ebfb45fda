package store

import (
	"bufio"
	"encoding/binary"
	"errors"
	"fmt"
	"hash/crc32"
	"io"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"

	"github.com/sluicemq/sluice/internal/message"
)

// A spool is a numbered file, which a start deletes. It is not in Pebble, so that
// its space comes back at once. Each entry is
//
//	head size u32 | CRC-32C of what follows | flag u8 | a head, as in a chunk | the body
const (
	spoolFilePrefix  = "SPOOL-"
	spoolPrefixBytes = 8
	// An empty store can come to take this many memtables of disk, in log files.
	storeGrowthMemTables = 7
	// finisherPatience is how long the last of the room waits for a client that has paused.
	finisherPatience = 2 * time.Second
)

// Spool keeps what a client has sent, and not yet finished, on disk instead of in
// memory. It holds no file descriptor between calls. It belongs to one goroutine,
// which must Drop it.
type Spool struct {
	store *Store
	fs    vfs.FS
	path  string
	bytes int64

	askedAt atomic.Int64 // for room, in Unix milliseconds
}

// NewSpool returns an empty spool.
func (s *Store) NewSpool() *Spool {
	name := spoolFilePrefix + strconv.FormatUint(s.disk.spools.Add(1), 10)
	return &Spool{store: s, fs: s.expendableFS(), path: s.disk.fs.PathJoin(s.disk.path, name)}
}

// HasRoom reports whether to spool more of something, given how much is still to
// come and how much it will be in all. It leaves room to finish that, so the last
// to be allowed always can, and spools never wait for each other in a circle. The
// store may grow meanwhile, so the last of the room goes to one spool at a time,
// for as long as that one keeps asking.
func (p *Spool) HasRoom(toCome, inAll int) bool {
	s, need, now := p.store, int64(toCome)+diskCopies*int64(inAll), time.Now().UnixMilli()
	p.askedAt.Store(now)
	if !s.hasHeadroom(need) {
		s.disk.finisher.CompareAndSwap(p, nil)
		return false
	}
	finisher := s.disk.finisher.Load()
	if finisher == p || s.hasHeadroom(need+storeGrowthMemTables*s.sizes.memTable) {
		return true
	}
	return (finisher == nil || now-finisher.askedAt.Load() >= finisherPatience.Milliseconds()) && s.disk.finisher.CompareAndSwap(finisher, p)
}

// Append stores a copy of m and a flag.
func (p *Spool) Append(m *message.Message, flag bool) error {
	head := appendHead(make([]byte, spoolPrefixBytes+1, 256), m)
	if flag {
		head[spoolPrefixBytes] = 1
	}
	binary.BigEndian.PutUint32(head, uint32(len(head)-spoolPrefixBytes-1))
	binary.BigEndian.PutUint32(head[4:], spoolSum(head[spoolPrefixBytes:], m.Body))
	file, err := p.fs.OpenReadWrite(p.path, vfs.WriteCategoryUnspecified)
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
	head := read(1 + int(binary.BigEndian.Uint32(prefix)))
	m = new(message.Message)
	_, bodySize, _ := cutHead(head[1:], m) // the sum covers it
	if m.Body = read(bodySize); err == nil && spoolSum(head, m.Body) != binary.BigEndian.Uint32(prefix[4:]) {
		err = errChecksum
	}
	return m, head[0] != 0, bytes, err
}

// Drop deletes the spool. If it cannot, the next start does.
func (p *Spool) Drop() {
	_ = p.fs.Remove(p.path)
	p.store.disk.finisher.CompareAndSwap(p, nil)
}

// expendableFS is for files that the store can do without: it does not draw on the reserve.
func (s *Store) expendableFS() vfs.FS { return patientFS{s.disk.fs} }

// dropNumbered deletes all spools, or all checkpoints.
func (s *Store) dropNumbered(prefix string) error {
	names, err := s.dir.fs.List(s.dir.path)
	for _, name := range names {
		number, hasPrefix := strings.CutPrefix(name, prefix)
		if _, notNumber := strconv.ParseUint(number, 10, 64); hasPrefix && notNumber == nil {
			err = errors.Join(err, s.dir.fs.RemoveAll(s.dir.file(name)))
		}
	}
	return err
}
