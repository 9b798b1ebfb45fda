package amqp

import (
	"bytes"
	"slices"

	pool "github.com/libp2p/go-buffer-pool"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

// minPieceBytes keeps a body sent in tiny frames from costing a slice for each.
const minPieceBytes = 1 << 10

// partialPublish is a publish whose frames have not all arrived.
type partialPublish struct {
	awaiting  wire.FrameType // 0 between publishes
	mandatory bool
	bodySize  int
	received  int
	pieces    [][]byte // pooled; of a body that has come in several frames
	message   message.Message
}

func (ch *channel) beginPublish(args []byte) error {
	var method wire.BasicPublish
	if err := method.Parse(args); err != nil {
		return err
	}
	if method.Immediate {
		return wire.Errorf(wire.NotImplemented, "immediate=true")
	}
	ch.borrowReadBuffer()
	in := &ch.incoming
	in.awaiting, in.mandatory = wire.FrameHeader, method.Mandatory
	in.message.Exchange, in.message.RoutingKey = method.Exchange, method.RoutingKey
	return nil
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

func (ch *channel) handleContent(frame *wire.Frame) error {
	in := &ch.incoming
	ch.conn.handling = wire.BasicPublishID
	var err error
	switch {
	case frame.Type == wire.FrameBody && in.awaiting == wire.FrameBody:
		err = in.addBody(frame.Payload)
	case frame.Type == wire.FrameHeader && in.awaiting == wire.FrameHeader:
		ch.borrowReadBuffer()
		err = in.addHeader(frame.Payload, ch.conn.options.MaxMessageBytes)
	case in.awaiting == wire.FrameHeader:
		return unexpectedFrame(frame, "a content header")
	default:
		return unexpectedFrame(frame, "a content body")
	}
	if err != nil || in.received < in.bodySize {
		return err
	}
	err = ch.publish(&in.message, in.mandatory)
	in.awaiting, in.received, in.message.Properties, in.message.Body = 0, 0, nil, nil
	return err
}

func (in *partialPublish) addHeader(payload []byte, maxBodySize uint64) error {
	size, properties, err := wire.ParseContentHeader(payload)
	if err != nil {
		return err
	}
	if size > maxBodySize {
		return wire.Errorf(wire.PreconditionFailed, "message size %d is larger than configured max size %d", size, maxBodySize)
	}
	if err := properties.Validate(); err != nil {
		return wire.Errorf(wire.FrameError, "cannot decode the message's properties: %v", err)
	}
	in.awaiting, in.bodySize, in.message.Properties = wire.FrameBody, int(size), properties
	return nil
}

// addBody takes memory for what has arrived, not for what was announced.
func (in *partialPublish) addBody(payload []byte) error {
	if in.received += len(payload); in.received > in.bodySize {
		return wire.Errorf(wire.FrameError, "body frames hold more than the %d bytes announced", in.bodySize)
	}
	if len(payload) == in.bodySize && in.bodySize <= message.LargeBodyBytes {
		in.message.Body = payload
		return nil
	}
	if in.received == in.bodySize {
		in.message.Body = bytes.Join(append(in.pieces, payload), nil)
		for _, piece := range in.pieces {
			pool.Put(piece)
		}
		in.pieces = nil
	} else if n := len(in.pieces); n > 0 && len(payload) <= cap(in.pieces[n-1])-len(in.pieces[n-1]) {
		in.pieces[n-1] = append(in.pieces[n-1], payload...)
	} else if len(payload) > 0 {
		in.pieces = append(in.pieces, append(pool.Get(max(len(payload), minPieceBytes))[:0], payload...))
	}
	return nil
}

func (ch *channel) publish(m *message.Message, mandatory bool) error {
	if m.Properties.Has(wire.ReplyTo) && string(m.Properties.Get(wire.ReplyTo)) == vhost.ReplyQueue {
		if ch.replyQueue == "" {
			return wire.Errorf(wire.PreconditionFailed, "fast reply consumer does not exist")
		}
		m.Properties = m.Properties.Replace(wire.ReplyTo, []byte(ch.replyQueue))
	}
	if ch.tx != nil {
		return ch.publishInTransaction(m, mandatory)
	}
	c := ch.conn
	if ch.confirming {
		ch.origin.Sequence++
	}
	routed, err := c.publisher.Publish(m, &ch.origin)
	if err != nil {
		if ch.confirming {
			ch.origin.Sequence--
		}
		return err
	}
	if mandatory && !routed {
		// This goes out now, so it is ahead of the confirm that covers it.
		ch.sendReturn(m)
	}
	if !ch.inPublished {
		ch.inPublished = true
		c.published = append(c.published, ch)
	}
	if c.publisher.Full() {
		return c.flush()
	}
	return nil
}

func (ch *channel) sendReturn(m *message.Message) {
	ch.out.send(ch.id, &wire.BasicReturn{
		Code: wire.NoRoute, Text: wire.NoRoute.String(), Exchange: string(m.Exchange), RoutingKey: string(m.RoutingKey),
	}, m)
}
