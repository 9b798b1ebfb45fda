package amqp

import (
	"errors"
	"net"
	"os"
	"sync/atomic"
	"time"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/sluicemq/sluice/internal/wire"
)

// The read buffer grows only when bytes that have arrived fill it, never for a
// size that a frame claims, and shrinks again when the client goes quiet.
const (
	minReadBytes = 2 << 10
	maxReadBytes = 256 << 10 // above the largest frame
	shrinkAfter  = time.Second
)

// input is the reading half of a connection. It belongs to the reader, except
// for interrupt.
type input struct {
	socket     net.Conn
	frameMax   int
	mostBytes  int // in the buffer; holds the largest frame
	buffers    *share
	held       holding
	buffer     []byte
	start, end int // the bytes not yet handled

	traffic      traffic
	interruption atomic.Pointer[error]
}

// next reports false when no whole frame is left. The frame is valid until fill.
func (in *input) next(frame *wire.Frame) (bool, error) {
	n, err := frame.Parse(in.unread(), in.frameMax)
	in.start += n
	return n > 0, err
}

func (in *input) unread() []byte { return in.buffer[in.start:in.end] }

// fill reads once. The zero deadline is none.
func (in *input) fill(deadline time.Time) error {
	size := max(len(in.buffer), minReadBytes)
	if in.buffers.full() {
		size = min(max(minReadBytes, 2*len(in.unread())), in.mostBytes)
	} else if in.end == len(in.buffer) && in.end > 0 {
		size = min(4*size, in.mostBytes)
	}
	in.resize(size)
	if size > minReadBytes && in.end < minReadBytes {
		if quiet := time.Now().Add(shrinkAfter); deadline.IsZero() || quiet.Before(deadline) {
			if err := in.read(quiet); !errors.Is(err, os.ErrDeadlineExceeded) {
				return err
			}
			in.resize(minReadBytes)
		}
	}
	return in.read(deadline)
}

// resize also moves the unread bytes to the front.
func (in *input) resize(size int) {
	old, unread := in.buffer, in.unread()
	if size != len(old) {
		in.buffer = pool.Get(size)
		in.held.set(in.buffers, in.cost(size)-in.cost(minReadBytes))
		defer pool.Put(old)
	}
	in.start, in.end = 0, copy(in.buffer, unread)
}

// cost is the memory that reading takes with a buffer of that size.
func (in *input) cost(size int) int {
	if _, secure := in.socket.(*tlsSocket); secure {
		return size + tlsReadBytes(size)
	}
	return size
}

func (in *input) read(deadline time.Time) error {
	// The deadline comes before the check, so that it cannot undo an interrupt.
	if err := in.socket.SetReadDeadline(deadline); err != nil {
		return err
	}
	if cause := in.interruption.Load(); cause != nil {
		return *cause
	}
	n, err := in.socket.Read(in.buffer[in.end:])
	if in.end += n; n > 0 {
		in.traffic.add(n)
		return nil
	}
	if cause := in.interruption.Load(); cause != nil {
		return *cause
	}
	return err
}

// interrupt makes fill return cause, unless there is an earlier one. Any goroutine may call it.
func (in *input) interrupt(cause error) (first bool) {
	if first = in.interruption.CompareAndSwap(nil, &cause); first {
		_ = in.socket.SetReadDeadline(time.Unix(1, 0)) // fails only if already closed
	}
	return first
}

// await reads until there is a whole frame.
func (in *input) await(frame *wire.Frame, deadline time.Time) error {
	for {
		if found, err := in.next(frame); found || err != nil {
			return err
		}
		if err := in.fill(deadline); err != nil {
			return err
		}
	}
}

// discard reads until the client hangs up. Closing with bytes unread would reset
// the connection, and could lose what was last written to it.
func (in *input) discard(deadline time.Time) {
	in.start = in.end
	for in.fill(deadline) == nil {
		in.start = in.end
	}
}

func (in *input) release() {
	pool.Put(in.buffer)
	in.buffer, in.start, in.end = nil, 0, 0
	in.held.set(in.buffers, 0)
}
