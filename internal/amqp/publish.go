package amqp

import (
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
)

func (ch *channel) beginPublish(args []byte) error {
	var method wire.BasicPublish
	if err := method.Parse(args); err != nil {
		return err
	}
	if method.Immediate {
		return wire.Errorf(wire.NotImplemented, "immediate=true")
	}
	if err := ch.conn.awaitStore(); err != nil {
		return err
	}
	ch.borrowReadBuffer()
	in := &ch.incoming
	in.awaiting, in.mandatory = wire.FrameHeader, method.Mandatory
	in.message.Exchange, in.message.RoutingKey = method.Exchange, method.RoutingKey
	return nil
}

func (ch *channel) handleContent(frame *wire.Frame) error {
	in := &ch.incoming
	ch.conn.handling = wire.BasicPublishID
	var err error
	switch {
	case frame.Type == wire.FrameBody && in.awaiting == wire.FrameBody:
		err = in.addBody(ch.conn, frame.Payload)
	case frame.Type == wire.FrameHeader && in.awaiting == wire.FrameHeader:
		ch.borrowReadBuffer()
		err = in.addHeader(ch.conn, frame.Payload)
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
	ch.origin.Mandatory = mandatory
	routed, err := c.publisher.Publish(m, &ch.origin)
	if err == nil && mandatory && !routed {
		// This goes out now, so it is ahead of the confirm that covers it.
		err = ch.sendReturn(m)
	}
	if err != nil {
		if ch.confirming {
			ch.origin.Sequence--
		}
		return err
	}
	if ch.tally.add(routed, mandatory); !ch.inPublished {
		ch.inPublished = true
		c.published = append(c.published, ch)
	}
	if c.publisher.Full() {
		return c.flush()
	}
	return nil
}

func (ch *channel) sendReturn(m *message.Message) error {
	if m.HasLargeBody() {
		if err := ch.conn.awaitReturnRoom(); err != nil {
			return err
		}
	}
	ch.out.send(ch.id, &wire.BasicReturn{
		Code: wire.NoRoute, Text: wire.NoRoute.String(), Exchange: string(m.Exchange), RoutingKey: string(m.RoutingKey),
	}, m)
	return nil
}
