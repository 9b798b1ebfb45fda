package bench

import (
	"context"
	"encoding/binary"
	"errors"
	"os"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

func (c *rawConnection) startPublishing(options publishOptions) error {
	c.publishing.Exchange = []byte(options.exchange)
	c.deliveryMode = options.deliveryMode()
	c.properties = append(binary.BigEndian.AppendUint16(nil, uint16(wire.DeliveryMode)), c.deliveryMode)
	if options.window == 0 {
		return nil
	}
	return c.call(&wire.ConfirmSelect{}, wire.ConfirmSelectOkID)
}

func (c *rawConnection) publish(to *envelope, body []byte) error {
	c.publishing.RoutingKey = to.key
	out := c.publishing.Append(c.out, rawChannel)
	out = wire.AppendContentHeader(out, rawChannel, len(body), c.propertiesFor(to))
	c.out = wire.AppendBody(out, rawChannel, body, c.frameMax)
	return nil
}

func (c *rawConnection) propertiesFor(e *envelope) wire.Properties {
	if len(e.headers) == 0 && e.priority == 0 && e.expiration == "" {
		return c.properties
	}
	p, flags := c.scratch[:0], wire.DeliveryMode
	p = append(p, 0, 0) // the flags, once they are known
	if len(e.headers) > 0 {
		flags |= wire.Headers
		p = append(binary.BigEndian.AppendUint32(p, uint32(len(e.headers))), e.headers...)
	}
	p = append(p, c.deliveryMode)
	if e.priority != 0 {
		flags |= wire.Priority
		p = append(p, e.priority)
	}
	if e.expiration != "" {
		flags |= wire.Expiration
		p = append(append(p, byte(len(e.expiration))), e.expiration...)
	}
	binary.BigEndian.PutUint16(p, uint16(flags))
	c.scratch = p
	return p
}

func (c *rawConnection) awaitConfirms(confirm func(tag uint64, multiple bool) error) error {
	return c.readBatch(handlers{confirm: confirm})
}

func (c *rawConnection) watch(ctx context.Context) error {
	stop := context.AfterFunc(ctx, func() { _ = c.socket.SetReadDeadline(time.Now()) })
	defer stop()
	for {
		err := c.readBatch(handlers{})
		if errors.Is(err, os.ErrDeadlineExceeded) {
			return c.socket.SetReadDeadline(time.Time{})
		}
		if err != nil {
			return err
		}
	}
}

func (c *rawConnection) startConsuming(queue string, options consumeOptions) error {
	if options.prefetch > 0 {
		if err := c.call(&wire.BasicQos{PrefetchCount: options.prefetch}, wire.BasicQosOkID); err != nil {
			return err
		}
	}
	return c.call(&wire.BasicConsume{
		Queue:       queue,
		ConsumerTag: consumerTag,
		NoAck:       options.ackEvery == 0,
		Arguments:   options.arguments,
	}, wire.BasicConsumeOkID)
}

func (c *rawConnection) receive(deliver deliveryHandler) error {
	return c.readBatch(handlers{deliver: deliver})
}

func (c *rawConnection) ack(tag uint64, multiple bool) error {
	ack := wire.Settlement{Method: wire.BasicAckID, DeliveryTag: tag, Multiple: multiple}
	c.out = ack.Append(c.out, rawChannel)
	return nil
}

func (c *rawConnection) stopConsuming(deliver deliveryHandler) error {
	c.send(rawChannel, &wire.BasicCancel{ConsumerTag: consumerTag})
	_, err := c.await(wire.BasicCancelOkID, deliver)
	return err
}
