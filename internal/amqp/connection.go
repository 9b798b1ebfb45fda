package amqp

import (
	"errors"
	"fmt"
	"net"
	"os"
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// stage is how far a connection has come.
type stage uint8

const (
	opening stage = iota
	open
	closing
)

// connection's fields belong to its reader goroutine, apart from out, those that
// the handshake fixes, and those that reports read.
type connection struct {
	id      uint64
	server  *Server
	options *Options
	store   *store.Store
	budget  *budget
	socket  net.Conn
	in      input
	out     output
	woken   chan struct{} // ends a pause of the reader
	refusal error         // what connection.open is answered with, if the server is full
	evicted atomic.Bool

	// Fixed by the handshake.
	vhost                                 *vhost.VHost
	client                                vhost.Client
	facts                                 ConnectionReport // without what changes
	wantsCancelNotice, wantsBlockedNotice bool

	// The reader changes these under out.mu.
	stage        stage
	channels     map[uint16]*channel
	openChannels int    // those among them that are not released
	blockedBy    string // empty unless the client has been blocked for long enough to be told

	recent    *channel      // saves a map lookup per frame; may be nil
	blameless bool          // it is ending through no fault of its messages, so requeues do not count
	handling  wire.MethodID // what a refusal is blamed on

	publisher   *vhost.Publisher
	published   []*channel                       // those with publishes since the last flush
	transacting []*channel                       // those whose transactions have grown since then
	ticket      store.Ticket                     // covers every publish that has been flushed
	borrower    *channel                         // its half-read publish points into the read buffer
	settling    []*consumer                      // those with acknowledgements since the last flush
	settlements map[*queue.Queue][]queue.Receipt // scratch

	ackCheckInterval time.Duration // 0 until a delivery can time out
	nextAckCheck     time.Time

	arriving         holding // until the next flush
	transactionBytes int     // in the open transactions of all channels
}

func newConnection(s *Server, id uint64, socket net.Conn) *connection {
	c := &connection{
		id: id, server: s, options: &s.options, store: s.options.Catalog.VHosts().Store(), budget: s.budget, socket: socket,
		woken: make(chan struct{}, 1), facts: factsOf(id, socket), channels: map[uint16]*channel{},
	}
	c.client.Name = c.facts.Name
	c.in.socket, c.in.buffers, c.in.frameMax, c.in.mostBytes = socket, &s.budget.buffers, handshakeFrameMax, handshakeFrameMax+wire.FrameOverhead
	c.out.init(socket, s.budget)
	return c
}

// serve survives a panic in the handshake, which touches nothing that is shared.
// A later one ends the process, after the locks on its way have stopped the store.
func (c *connection) serve() {
	err := c.recovering(c.handshake)
	if err == nil {
		err = c.enter()
	}
	if err == nil {
		c.options.Logger.Debug("connection opened", c.logClient(), zap.String("user", c.facts.User), zap.String("vhost", c.facts.VHost))
		err = c.readFrames()
		c.blameless = c.blameless || errors.Is(err, store.ErrUnreadable) || c.evicted.Load()
		c.closeChannels()
		c.leave()
	}
	c.close(err)
}

// enter counts the connection as open, and tells the client.
func (c *connection) enter() error {
	if err := c.server.census.openConnection(c.client.Account, c.vhost); err != nil {
		return err
	}
	c.publisher = c.vhost.NewPublisher(&c.client)
	c.out.mu.Lock()
	c.stage = open
	c.out.sendLocked(0, &wire.ConnectionOpenOk{}, nil)
	c.out.mu.Unlock()
	// Reauthorize has passed this connection over until now.
	c.closeIfShutOut()
	return nil
}

// leave comes before the last word, so a client that has heard that can connect again.
func (c *connection) leave() {
	c.out.mu.Lock()
	c.stage = closing
	c.out.mu.Unlock()
	c.server.census.closeConnection(c.client.Account, c.vhost)
}

func (c *connection) recovering(work func() error) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("panic: %v", cause)
			c.options.Logger.Error("a bug has ended a connection", c.logClient(), zap.Error(err), zap.Stack("stack"))
		}
	}()
	return work()
}

func (c *connection) logClient() zap.Field { return zap.Stringer("client", c.socket.RemoteAddr()) }

// interrupt has the reader close the connection, and reports whether this is the
// first cause. Any goroutine may call it.
func (c *connection) interrupt(cause error) bool {
	defer c.wake()
	defer c.out.stopWaiting()
	return c.in.interrupt(cause)
}

// readFrames returns why the connection ends.
func (c *connection) readFrames() error {
	for {
		if err := c.handleBufferedFrames(); err != nil {
			return err
		}
		c.returnReadBuffer()
		if err := c.flush(); err != nil {
			return err
		}
		if err := c.out.awaitRoom(); err != nil {
			return err
		}

		c.handling = 0
		if err := c.awaitFrames(); err != nil {
			return err
		}
	}
}

// awaitFrames reads once, and meanwhile watches heartbeats and acknowledgements.
func (c *connection) awaitFrames() error {
	var silentAt time.Time
	if c.facts.Heartbeat > 0 {
		silentAt = time.Now().Add(2 * c.facts.Heartbeat)
	}
	for {
		deadline := silentAt
		if c.ackCheckInterval > 0 {
			if now := time.Now(); !now.Before(c.nextAckCheck) {
				if err := c.checkAcks(now); err != nil {
					return err
				}
			}
			if deadline.IsZero() || c.nextAckCheck.Before(deadline) {
				deadline = c.nextAckCheck
			}
		}
		if err := c.in.fill(deadline); !errors.Is(err, os.ErrDeadlineExceeded) {
			return err
		} else if deadline.Equal(silentAt) {
			return fmt.Errorf("missed heartbeats for %s: %w", 2*c.facts.Heartbeat, err)
		}
	}
}

func (c *connection) handleBufferedFrames() error {
	var frame wire.Frame
	for {
		c.handling = 0
		if found, err := c.in.next(&frame); !found {
			return err
		}
		if err := c.handleFrame(&frame); err != nil {
			return err
		}
	}
}

func (c *connection) handleFrame(frame *wire.Frame) error {
	ch := c.recent
	if ch == nil || ch.id != frame.Channel {
		if ch = c.channels[frame.Channel]; ch == nil {
			return c.handleFrameWithoutChannel(frame)
		}
		c.recent = ch
	}
	if err := ch.handleFrame(frame); err != nil {
		return ch.refuseIfSoft(err)
	}
	return nil
}

func (c *connection) handleFrameWithoutChannel(frame *wire.Frame) error {
	if frame.Channel == 0 && frame.Type == wire.FrameHeartbeat {
		return nil
	}
	if frame.Channel == 0 {
		method, err := c.parseConnectionMethod(frame)
		if err != nil {
			return err
		}
		// A password does not expire as a token does, so there is nothing to renew.
		if _, renews := method.(*wire.ConnectionUpdateSecret); renews {
			c.out.send(0, &wire.ConnectionUpdateSecretOk{}, nil)
			return nil
		}
		return wire.Errorf(wire.ChannelError, "unexpected %s on channel 0 of an open connection", c.handling)
	}
	method, err := c.parseMethod(frame)
	if err != nil {
		return err
	}
	switch method.(type) {
	case *wire.ChannelOpen:
		return c.openChannel(frame.Channel)
	case *wire.ChannelCloseOk:
		return nil // both sides closed the channel at once
	}
	return wire.Errorf(wire.ChannelError, "expected 'channel.open'")
}

func (c *connection) openChannel(id uint16) error {
	if int(id) > c.facts.ChannelMax {
		return wire.Errorf(wire.NotAllowed, "channel %d is above the negotiated channel_max (%d)", id, c.facts.ChannelMax)
	}
	if err := c.server.census.openChannel(c.client.Account); err != nil {
		return err
	}
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	c.channels[id] = &channel{id: id, serial: c.server.lastChannelID.Add(1), conn: c, out: &c.out}
	c.openChannels++
	c.out.sendLocked(id, &wire.ChannelOpenOk{}, nil)
	return nil
}

// parseMethod returns a nil method for those that only a channel decodes.
func (c *connection) parseMethod(frame *wire.Frame) (wire.Method, error) {
	if frame.Type != wire.FrameMethod {
		return nil, unexpectedFrame(frame, "a method frame")
	}
	id, args, err := wire.SplitMethod(frame.Payload)
	if c.handling = id; err != nil {
		return nil, err
	}
	if id.OnConnection() && frame.Channel != 0 {
		return nil, wire.Errorf(wire.CommandInvalid, "%s belongs on channel 0", id)
	}
	if id == wire.BasicPublishID || isSettlement(id) {
		return nil, nil
	}
	return wire.ParseMethod(id, args)
}

// parseConnectionMethod returns errClosedByClient for connection.close.
func (c *connection) parseConnectionMethod(frame *wire.Frame) (wire.Method, error) {
	if frame.Channel != 0 {
		return nil, unexpectedFrame(frame, "a method frame on channel 0")
	}
	method, err := c.parseMethod(frame)
	if _, closing := method.(*wire.ConnectionClose); closing {
		return nil, errClosedByClient
	}
	return method, err
}

func unexpectedFrame(frame *wire.Frame, expected string) error {
	return wire.Errorf(wire.UnexpectedFrame, "expected %s, got a frame of type %d on channel %d", expected, frame.Type, frame.Channel)
}

// flush passes on the publishes and acknowledgements read so far. If there are
// both they share a commit, so a crash cannot keep the later and lose the earlier.
func (c *connection) flush() error {
	c.countUncommitted()
	if len(c.published) == 0 {
		c.submitSettlements()
	} else {
		if err := c.takeTurn(c.publisher.Bytes()); err != nil {
			c.abandonStaged()
			return err
		}
		c.publisher.Submit(c.acknowledged())
		c.finishSettlements()
		c.confirmPublished()
	}
	err := c.publisher.Throttle()
	c.arriving.set(&c.budget.arriving, 0)
	return err
}

// catchUp makes all that the client has sent take effect, so that the next
// method sees it, and confirms ch's publishes ahead of that method's reply.
func (c *connection) catchUp(ch *channel) error {
	if err := c.flush(); err != nil {
		return err
	}
	if err := c.store.Wait(c.ticket); err != nil {
		return err
	}
	ch.Committed(ch.origin.Sequence)
	return nil
}
