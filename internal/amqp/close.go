package amqp

import (
	"context"
	"errors"
	"io"
	"net"
	"syscall"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
)

// closeTimeout is how long a client gets to take our last frames and answer them.
const closeTimeout = 2 * time.Second

var errClosedByClient = errors.New("closed by the client")

// closeChannels gives back all that the connection holds. Deliveries stop on
// every channel first, or one would be handed what another returns.
func (c *connection) closeChannels() {
	for _, ch := range c.channels {
		ch.stopDeliveries()
	}
	for _, ch := range c.channels {
		_ = c.catchUp(ch) // if the store has failed, there is nothing to confirm
		ch.release()
	}
	c.arriving.set(&c.budget.arriving, 0)
	c.vhost.Release(&c.client)
}

// close ends the conversation in the way that its cause calls for.
func (c *connection) close(cause error) {
	deadline := time.Now().Add(closeTimeout)
	_, socketFailed := errors.AsType[*net.OpError](cause)
	switch {
	case errors.Is(cause, errClosedByClient):
		c.options.Logger.Debug("connection closed", c.logClient())
		c.out.send(0, &wire.ConnectionCloseOk{}, nil)
		c.out.finish(deadline)
		// The client hangs up first. Some take an earlier end of file for a failure.
		c.in.discard(deadline)
	case errors.Is(cause, errNoTLS):
		if !isProbe(cause) {
			c.options.Logger.Warn("connection refused", c.logClient(), zap.Error(cause))
		}
		c.socket.(*tlsSocket).abandon(deadline)
	case errors.Is(cause, errLoginRefused):
		c.options.Logger.Warn("connection refused", c.logClient(), zap.Error(cause))
		c.hangUp(deadline)
	case errors.Is(cause, errWrongProtocol):
		c.options.Logger.Warn("connection refused", c.logClient(), zap.Error(cause))
		_ = c.socket.SetWriteDeadline(deadline)
		_, _ = io.WriteString(c.socket, wire.ProtocolHeader)
		c.hangUp(deadline)
	case socketFailed || errors.Is(cause, errTLSEnded) || errors.Is(cause, io.EOF) || errors.Is(cause, errFrozen) || errors.Is(cause, errGoneWhileBlocked):
		// Port probes connect and leave, and are not worth a line.
		if c.facts.User != "" {
			c.options.Logger.Warn("connection lost", c.logClient(), zap.Error(cause))
		}
		c.out.finish(deadline)
	default:
		c.refuse(cause, deadline)
	}
	_ = c.socket.Close()
	c.in.release()
}

// isProbe reports whether a TLS client left, or was left, without a word.
func isProbe(cause error) bool {
	return errors.Is(cause, io.EOF) || errors.Is(cause, syscall.ECONNRESET) || errors.Is(cause, context.Canceled)
}

func (c *connection) refuse(cause error, deadline time.Time) {
	refusal, ok := errors.AsType[*wire.Error](cause)
	if !ok {
		refusal = &wire.Error{Code: wire.InternalError, Reason: cause.Error()}
	}
	if refusal.Code != wire.ConnectionForced {
		c.options.Logger.Warn("closing connection", c.logClient(), zap.Error(cause))
	}
	c.out.send(0, &wire.ConnectionClose{Code: refusal.Code, Text: refusal.Error(), Cause: c.handling}, nil)
	// Reading goes on meanwhile: a client that is blocked in a write may not read
	// until that write is done.
	_ = c.socket.SetWriteDeadline(deadline)
	c.in.interruption.Store(nil)
	if err := c.awaitCloseOk(deadline); err != nil {
		c.hangUp(deadline)
	}
	c.out.finish(deadline)
}

func (c *connection) awaitCloseOk(deadline time.Time) error {
	var frame wire.Frame
	for {
		if err := c.in.await(&frame, deadline); err != nil {
			return err
		}
		if frame.Channel != 0 || frame.Type != wire.FrameMethod {
			continue
		}
		id, _, _ := wire.SplitMethod(frame.Payload)
		if id == wire.ConnectionCloseID {
			c.out.send(0, &wire.ConnectionCloseOk{}, nil)
		}
		if id == wire.ConnectionCloseID || id == wire.ConnectionCloseOkID {
			return nil
		}
	}
}

// hangUp is for a client whose frames can no longer be told apart.
func (c *connection) hangUp(deadline time.Time) {
	c.out.finish(deadline)
	if socket, ok := c.socket.(interface{ CloseWrite() error }); ok && socket.CloseWrite() == nil {
		c.in.discard(deadline)
	}
}
