package amqp

import (
	"errors"
	"net"
	"sync"
	"sync/atomic"
	"time"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	// fullOutputBytes waiting to be written make queues pass this connection over.
	fullOutputBytes = 128 << 10
	// maxReplyBytes of unread replies and returns stop the connection's reader.
	// Deliveries do not count: a client may well publish without reading them.
	maxReplyBytes = 4 << 20
	// scarceOutputBytes stands for both while budget.buffers is full.
	scarceOutputBytes = 8 << 10
)

// output is the writing half of a connection.
type output struct {
	socket   net.Conn
	frameMax int // fixed before the first channel opens
	budget   *budget
	progress atomic.Int64 // when the latest step of writing began; see clock
	traffic  traffic
	run      func() // writeAll, as a value made once

	// mu guards the fields below, and those of channels and consumers that a
	// delivery touches. It is never held across I/O or a call to a queue.
	mu                sync.Mutex
	pending           *frames // nil when there is nothing to write
	replyBytes        int     // in pending
	inFlightSince     int64
	inFlight          *frames // being written; may be nil
	buffered, spliced holding // in both, of budget.buffers and budget.sending
	stalled           []*consumer
	writing           bool // the writer goroutine is running
	broken            bool
	impatient         bool // the connection is closing, so it gets no more deliveries, and the reader does not wait for room
	awaited           bool // the reader is waiting for room
	frozen            bool // and has been, with nothing written, for two heartbeats
	changed           sync.Cond

	heartbeat *time.Timer // nil if there is none
	wrote     bool        // since the heartbeat last ticked
}

func (o *output) init(socket net.Conn, budget *budget) {
	o.socket, o.budget, o.run, o.changed.L = socket, budget, o.writeAll, &o.mu
}

// buffer needs mu.
func (o *output) buffer() *frames {
	if o.pending == nil {
		o.newBuffer()
	}
	return o.pending
}

func (o *output) newBuffer() {
	if o.budget.buffers.full() {
		o.pending = new(frames) // a pooled one may be large
	} else {
		o.pending = framesPool.Get().(*frames)
	}
}

// account needs mu.
func (o *output) account() {
	buffered, spliced := 0, 0
	for _, f := range [...]*frames{o.pending, o.inFlight} {
		if f != nil {
			buffered, spliced = buffered+cap(f.bytes), spliced+f.splicedBytes
		}
	}
	o.buffered.set(&o.budget.buffers, buffered)
	// One slow reader of a huge body must not fill the share by itself.
	o.spliced.set(&o.budget.sending, min(spliced, int(o.budget.sending.limit+1)/2))
}

// limit returns the usual limit on what waits to be written, or the scarce one.
func (o *output) limit(usual int) int {
	if o.budget.buffers.full() {
		return scarceOutputBytes
	}
	return usual
}

func (o *output) pendingBytes() int {
	if o.pending == nil {
		return 0
	}
	return len(o.pending.bytes) + o.pending.splicedBytes
}

// send writes a method, and then its content if m is not nil.
func (o *output) send(channel uint16, method wire.Method, m *message.Message) {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.sendLocked(channel, method, m)
}

func (o *output) sendLocked(channel uint16, method wire.Method, m *message.Message) {
	before, f := o.pendingBytes(), o.buffer()
	f.bytes = wire.AppendMethod(f.bytes, channel, method)
	if m != nil {
		f.addContent(channel, m.Properties, m, o.frameMax)
	}
	o.replied(before)
}

// replied counts and flushes what was added since pendingBytes was before.
func (o *output) replied(before int) {
	o.replyBytes += o.pendingBytes() - before
	o.flushLocked()
}

func (o *output) flushLocked() {
	if o.account(); o.pending != nil && !o.writing {
		o.writing = true
		go o.run()
	}
}

func (o *output) writeAll() {
	var stalled []*consumer
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.pending != nil || len(o.stalled) > 0 {
		f, broken := o.pending, o.broken
		o.pending, o.inFlight, o.replyBytes, o.wrote = nil, f, 0, true
		o.inFlightSince = clock()
		o.progress.Store(o.inFlightSince)
		stalled, o.stalled = o.stalled, stalled[:0]
		for _, c := range stalled {
			c.stalled, c.overdue = false, true
		}
		o.changed.Broadcast()
		o.mu.Unlock()

		// The queues fill the next buffer while this one is written.
		for _, c := range stalled {
			c.subscription.Resume()
		}
		// After a failed write the reader finds the connection dead by itself.
		broken = broken || (f != nil && f.writeTo(o) != nil)

		o.mu.Lock()
		o.broken, o.inFlight = broken, nil
		if o.account(); f != nil {
			f.recycle()
		}
	}
	if o.stalled == nil {
		clear(stalled)
		o.stalled = stalled[:0]
	}
	o.writing = false
	o.changed.Broadcast()
}

// awaitRoom holds the reader back while the client is not reading its replies.
func (o *output) awaitRoom() error {
	o.mu.Lock()
	defer o.mu.Unlock()
	for o.awaited = true; o.replyBytes > o.limit(maxReplyBytes) && !o.impatient && !o.frozen; {
		o.changed.Wait()
	}
	if o.awaited = false; o.frozen {
		return errFrozen
	}
	return nil
}

var errFrozen = errors.New("the client has not read its replies for two heartbeats")

func (o *output) stopWaiting() {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.impatient = true
	o.changed.Broadcast()
}

// startHeartbeat keeps the connection from being silent for a whole interval. It
// also stands in for the reader, which hears no heartbeats while it awaits room.
func (o *output) startHeartbeat(interval time.Duration) {
	const ticksPerInterval = 4
	var seenProgress int64
	stuckTicks := 0
	o.mu.Lock()
	defer o.mu.Unlock()
	o.heartbeat = time.AfterFunc(interval/ticksPerInterval, func() {
		o.mu.Lock()
		defer o.mu.Unlock()
		if o.heartbeat == nil {
			return
		}
		if progress := o.progress.Load(); !o.awaited || progress != seenProgress {
			seenProgress, stuckTicks = progress, 0
		} else if stuckTicks++; stuckTicks == 2*ticksPerInterval {
			o.frozen = true
			o.changed.Broadcast()
		}
		if !o.wrote {
			o.beat()
		}
		o.wrote = false
		o.heartbeat.Reset(interval / ticksPerInterval)
	})
}

// beat needs mu.
func (o *output) beat() {
	if !o.writing {
		f := o.buffer()
		f.bytes = wire.AppendHeartbeat(f.bytes)
		o.flushLocked()
	}
}

// probe writes something, and reports whether all went well until now.
func (o *output) probe() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	o.beat()
	return !o.broken
}

// hoards reports whether large bodies wait for a client that has stopped reading,
// or that has been at them for long.
func (o *output) hoards() bool {
	o.mu.Lock()
	defer o.mu.Unlock()
	return o.spliced > 0 && o.inFlight != nil &&
		(time.Duration(clock()-o.progress.Load()) >= stoppedPatience || time.Duration(clock()-o.inFlightSince) >= slowPatience)
}

// finish writes what is pending, giving up at the deadline.
func (o *output) finish(deadline time.Time) {
	_ = o.socket.SetWriteDeadline(deadline) // fails only if already closed
	o.mu.Lock()
	defer o.mu.Unlock()
	if o.heartbeat != nil {
		o.heartbeat.Stop()
		o.heartbeat = nil
	}
	for o.flushLocked(); o.writing; {
		o.changed.Wait()
	}
}
