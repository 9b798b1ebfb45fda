package store

import (
	"context"
	"errors"
	"fmt"
	"math"
	"sync"
	"sync/atomic"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	"go.uber.org/zap"
)

// Two things keep a full disk from stopping the store. Publishers wait while the
// free space is under a limit, which leaves room for what memtables still hold
// and for draining. And in case something else fills the disk, a few empty files
// have space allocated to them: a write that finds none deletes one and tries again.
const (
	reserveFilePrefix = "RESERVE-"
	reserveFiles      = 4 // of a memtable each
	// The default limit, in memtables.
	freeLimitMemTables = 8
	// A message is in the write-ahead log and in a blob file at once.
	diskCopies = 2
	// On a small disk a memtable, and so each log file, is at most this part of it.
	memTablesPerDisk = 32
	minMemTableBytes = 1 << 20
	// Whatever waits for room asks again within this long.
	refusalMemory = 2 * time.Second
)

type diskSpace struct {
	fs         vfs.FS // without the retry
	logger     *zap.Logger
	path       string
	limit      int64
	pieceBytes int64 // of each reserve file

	// headroom is the free space above the limit when it was measured, less what
	// has been accepted since.
	headroom  atomic.Int64
	low       atomic.Bool           // it was below zero when measured
	refusedAt atomic.Int64          // when something last found no room, in Unix milliseconds
	spools    atomic.Uint64         // ever
	finisher  atomic.Pointer[Spool] // see Spool.HasRoom; may be nil
	reserved  atomic.Int64          // how many reserve files are known to be there

	measuring sync.Mutex // guards the rest
	canHold   bool       // the filesystem can allocate space ahead
}

// openDiskSpace returns the memtable size that suits the disk, at most the given
// one. From then on the directory's writes draw on the reserve.
func (s *Store) openDiskSpace(limit, memTableBytes int64) int64 {
	d := &s.disk
	d.fs, d.logger, d.path, d.canHold = s.dir.fs, s.logger, s.dir.path, true
	d.headroom.Store(math.MaxInt64)
	if usage, err := d.fs.GetDiskUsage(d.path); err == nil {
		memTableBytes = max(min(memTableBytes, int64(usage.TotalBytes/memTablesPerDisk)), minMemTableBytes)
	}
	if d.limit, d.pieceBytes = limit, memTableBytes; limit == 0 {
		d.limit = freeLimitMemTables * memTableBytes
	}
	s.dir.fs = vfs.OnDiskFull(patientFS{d.fs}, d.releaseReserve)
	return memTableBytes
}

func (d *diskSpace) reservePath(n int64) string {
	return d.fs.PathJoin(d.path, fmt.Sprint(reserveFilePrefix, n+1))
}

// releaseReserve gives up one file only, so that whatever has filled the disk
// cannot take the rest.
func (d *diskSpace) releaseReserve() {
	for n := int64(reserveFiles - 1); n >= 0; n-- {
		if d.fs.Remove(d.reservePath(n)) == nil {
			d.reserved.Store(min(n, d.reserved.Load()))
			d.logger.Warn("the disk is full, and some of the reserve is now in use", zap.Int64("left", n*d.pieceBytes))
			return
		}
	}
}

// fillReserve allocates again for the files that exist, as copying a directory
// does not keep their space.
func (d *diskSpace) fillReserve() error {
	for n := d.reserved.Load(); n < reserveFiles; n++ {
		file, err := d.fs.OpenReadWrite(d.reservePath(n), vfs.WriteCategoryUnspecified)
		if err != nil {
			return err
		}
		if err := errors.Join(file.Preallocate(0, d.pieceBytes), file.Close()); err != nil {
			return err
		}
		d.reserved.Store(n + 1)
	}
	return nil
}

// watchDisk notices what others do to the disk.
func (s *Store) watchDisk(context.Context) error {
	s.measureDisk()
	return nil
}

func (s *Store) measureDisk() {
	d := &s.disk
	d.measuring.Lock()
	defer d.measuring.Unlock()
	backlog := s.backlogBytes.Load() // first, as what leaves it is on the disk
	usage, err := d.fs.GetDiskUsage(d.path)
	if err != nil {
		d.headroom.Store(math.MaxInt64) // as on a filesystem in memory
		return
	}
	headroom := int64(min(usage.AvailBytes, math.MaxInt64)) - d.limit - diskCopies*backlog
	if d.low.Load() {
		headroom -= d.pieceBytes // or it would go up and down with each flush
	}
	if missing := (reserveFiles - d.reserved.Load()) * d.pieceBytes; missing > 0 && d.canHold && headroom > 0 {
		if err := d.fillReserve(); errors.Is(err, errors.ErrUnsupported) {
			d.canHold = false
			d.logger.Warn("this filesystem cannot keep space in reserve for a full disk", zap.Error(err))
		}
		headroom -= missing
	}
	d.headroom.Store(headroom)
	if low := headroom < 0; low != d.low.Swap(low) {
		fields := []zap.Field{zap.Uint64("free", usage.AvailBytes), zap.Int64("limit", d.limit)}
		if low {
			d.logger.Warn("disk space is low: publishers are blocked", fields...)
		} else {
			d.logger.Info("there is disk space again: publishers go on", fields...)
		}
	}
}

// HasDiskRoom reports whether publishers may add so many bytes.
func (s *Store) HasDiskRoom(bytes int) bool { return s.hasHeadroom(diskCopies * int64(bytes)) }

// HasDiskRoomToMove is HasDiskRoom for messages that the broker already holds.
// Moving them frees their old space, so it goes on after publishers are blocked.
func (s *Store) HasDiskRoomToMove(bytes int) bool {
	return s.hasHeadroom(diskCopies*int64(bytes) - s.disk.limit/2)
}

func (s *Store) hasHeadroom(bytes int64) bool {
	d := &s.disk
	// The estimate errs on the safe side. Once it has proved right, watchDisk takes over.
	if d.headroom.Load() < bytes && !d.low.Load() {
		s.measureDisk()
	}
	if d.headroom.Load() >= bytes {
		return true
	}
	d.refusedAt.Store(time.Now().UnixMilli())
	return false
}

// ShortOfDisk reports whether all publishers, or those of a large message, have to wait.
func (s *Store) ShortOfDisk() bool {
	return s.disk.low.Load() || time.Since(time.UnixMilli(s.disk.refusedAt.Load())).Abs() < refusalMemory
}
