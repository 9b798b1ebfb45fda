package amqp

import (
	"slices"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// minPieceBytes keeps a body sent in tiny frames from costing a slice for each.
// Properties up to that size are part of what a channel costs.
const minPieceBytes = 1 << 10

// partialPublish is a publish whose frames have not all arrived.
type partialPublish struct {
	awaiting  wire.FrameType // 0 between publishes
	mandatory bool
	bodySize  int
	received  int
	message   message.Message

	pieces [][]byte     // pooled; of a body that has come in several frames
	held   holding      // of budget.unfinished
	spool  *store.Spool // what came after that was full; may be nil
}

// A publish is left in the read buffer, where nearly all of them arrive whole.
// It is copied out only if the buffer is needed, or another begins, before its
// last frame.
func (ch *channel) borrowReadBuffer() {
	if ch.conn.borrower != ch {
		ch.conn.returnReadBuffer()
		ch.conn.borrower = ch
	}
}

func (c *connection) returnReadBuffer() {
	if c.borrower == nil {
		return
	}
	in := &c.borrower.incoming
	if m := &in.message; in.awaiting == 0 {
		*m = message.Message{}
	} else {
		m.Exchange, m.RoutingKey, m.Properties = slices.Clone(m.Exchange), slices.Clone(m.RoutingKey), slices.Clone(m.Properties)
	}
	c.borrower = nil
}

func (in *partialPublish) addHeader(c *connection, payload []byte) error {
	size, properties, err := wire.ParseContentHeader(payload)
	if err != nil {
		return err
	}
	if most := c.options.MaxMessageBytes; size > most && (size > most+wire.MaxOriginBytes || string(in.message.Exchange) != wire.MoveExchange) {
		return wire.Errorf(wire.PreconditionFailed, "message size %d is larger than configured max size %d", size, most)
	}
	if err := properties.Validate(); err != nil {
		return wire.Errorf(wire.FrameError, "cannot decode the message's properties: %v", err)
	}
	in.awaiting, in.bodySize = wire.FrameBody, int(size)
	if len(properties) > minPieceBytes && size > 0 && !in.held.take(&c.budget.unfinished, len(properties)) {
		return in.addToSpool(c, &message.Message{Properties: properties})
	}
	in.message.Properties = properties
	return nil
}

// addBody takes memory for what has arrived, not for what was announced.
func (in *partialPublish) addBody(c *connection, payload []byte) error {
	if in.received += len(payload); in.received > in.bodySize {
		return wire.Errorf(wire.FrameError, "body frames hold more than the %d bytes announced", in.bodySize)
	}
	if in.received == in.bodySize {
		if len(payload) == in.bodySize && in.bodySize <= message.LargeBodyBytes && in.spool == nil {
			in.message.Body = payload
			in.held.set(&c.budget.unfinished, 0)
			return nil
		}
		return in.assemble(c, payload)
	}
	switch n := len(in.pieces); {
	case len(payload) == 0:
	case in.spool == nil && n > 0 && len(payload) <= cap(in.pieces[n-1])-len(in.pieces[n-1]):
		in.pieces[n-1] = append(in.pieces[n-1], payload...)
	case in.spool == nil && !c.budget.unfinished.full():
		piece := pool.Get(max(len(payload), minPieceBytes))[:len(payload)]
		copy(piece, payload)
		in.pieces = append(in.pieces, piece)
		in.held.set(&c.budget.unfinished, int(in.held)+cap(piece))
	default:
		return in.addToSpool(c, &message.Message{Body: payload})
	}
	return nil
}

func (in *partialPublish) addToSpool(c *connection, part *message.Message) error {
	toCome := len(part.Properties) + len(part.Body) + in.bodySize - in.received
	if in.spool == nil {
		in.spool = c.store.NewSpool()
	}
	hasRoom := func() bool { return in.spool.HasRoom(toCome, in.bodySize) }
	// The frames that would finish another of its spools are behind this one.
	if !hasRoom() && c.spoolsBeside(in.spool) {
		return wire.Errorf(wire.PreconditionFailed, "too many unfinished messages for the memory and the disk space that are left")
	}
	if err := c.awaitDisk(hasRoom); err != nil {
		return err
	}
	return in.spool.Append(part, false)
}

func (c *connection) spoolsBeside(spool *store.Spool) bool {
	for _, ch := range c.channels {
		if (ch.incoming.spool != nil && ch.incoming.spool != spool) || (ch.tx != nil && ch.tx.spool != nil) {
			return true
		}
	}
	return false
}

// assemble gives the body memory of its own.
func (in *partialPublish) assemble(c *connection, lastPiece []byte) (err error) {
	if err := c.admit(in.bodySize); err != nil {
		return err
	}
	body := make([]byte, 0, in.bodySize)
	for _, piece := range in.pieces {
		body = append(body, piece...)
	}
	if in.spool != nil {
		err = in.spool.Each(func(part *message.Message, _ bool) error {
			if body = append(body, part.Body...); len(part.Properties) > 0 {
				in.message.Properties = part.Properties
			}
			return nil
		})
	}
	body = append(body, lastPiece...)
	in.message.Body = body
	in.dropPieces(c)
	return err
}

func (in *partialPublish) dropPieces(c *connection) {
	for _, piece := range in.pieces {
		pool.Put(piece)
	}
	if in.spool != nil {
		in.spool.Drop()
	}
	in.pieces, in.spool = nil, nil
	in.held.set(&c.budget.unfinished, 0)
}
