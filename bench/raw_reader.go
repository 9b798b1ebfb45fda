package bench

import (
	"errors"
	"fmt"
	"io"

	"github.com/sluicemq/sluice/internal/wire"
)

const noMethod wire.MethodID = 0

var errContentOutOfPlace = errors.New("the broker sent a delivery's frames out of order")

// handlers takes the methods that come once per message. One that has no
// handler is treated like any other method.
type handlers struct {
	deliver deliveryHandler
	confirm func(tag uint64, multiple bool) error
}

// frameReader parses the broker's frames in place.
type frameReader struct {
	source     io.Reader
	buffer     []byte
	start, end int  // the bytes of buffer that are read and not yet parsed
	exhausted  bool // those bytes hold no whole frame

	// The delivery being assembled.
	due       wire.FrameType // its next frame, or 0 between deliveries
	tag       uint64
	bodyBytes uint64
	pieces    []byte // used only by a body of several frames
}

// next reads at most once, and handles frames until it meets a method without
// a handler, which it returns, or runs out and returns noMethod.
func (r *frameReader) next(on handlers) (wire.MethodID, []byte, error) {
	if r.exhausted || r.start == r.end {
		if err := r.fill(); err != nil {
			return noMethod, nil, err
		}
	}
	var frame wire.Frame
	for {
		size, err := frame.Parse(r.buffer[r.start:r.end], rawFrameMax)
		if err != nil {
			return noMethod, nil, fmt.Errorf("the broker does not speak AMQP 0-9-1: %w", err)
		}
		if size == 0 {
			r.exhausted = true
			return noMethod, nil, nil
		}
		r.start += size

		switch {
		case frame.Type == wire.FrameMethod:
			id, args, err := r.method(frame.Payload, on)
			if err != nil || id != noMethod {
				return id, args, err
			}
		case frame.Type == wire.FrameHeartbeat:
		case frame.Type != r.due || on.deliver == nil:
			err = errContentOutOfPlace
		case frame.Type == wire.FrameHeader:
			err = r.header(frame.Payload, on.deliver)
		default:
			err = r.body(frame.Payload, on.deliver)
		}
		if err != nil {
			return noMethod, nil, err
		}
	}
}

func (r *frameReader) fill() error {
	r.start, r.end, r.exhausted = 0, copy(r.buffer, r.buffer[r.start:r.end]), false
	size, err := r.source.Read(r.buffer[r.end:])
	r.end += size
	if size == 0 && err != nil {
		return lostConnection(err)
	}
	return nil
}

// method returns noMethod for one that it has handled.
func (r *frameReader) method(payload []byte, on handlers) (wire.MethodID, []byte, error) {
	id, args, err := wire.SplitMethod(payload)
	switch {
	case err != nil:
		return noMethod, nil, err
	case id == wire.BasicDeliverID && on.deliver != nil:
		if r.due != 0 {
			return noMethod, nil, errContentOutOfPlace
		}
		var deliver wire.BasicDeliver
		err := deliver.Parse(args)
		r.due, r.tag = wire.FrameHeader, deliver.DeliveryTag
		return noMethod, nil, err
	case id == wire.BasicAckID && on.confirm != nil:
		var ack wire.Settlement
		if err := ack.Parse(id, args); err != nil {
			return noMethod, nil, err
		}
		return noMethod, nil, on.confirm(ack.DeliveryTag, ack.Multiple)
	case id == wire.BasicNackID:
		return noMethod, nil, errNacked
	}
	return id, args, nil
}

func (r *frameReader) header(payload []byte, deliver deliveryHandler) error {
	size, _, err := wire.ParseContentHeader(payload)
	if err != nil {
		return err
	}
	r.due, r.bodyBytes = wire.FrameBody, size
	if size == 0 {
		return r.body(nil, deliver)
	}
	return nil
}

func (r *frameReader) body(payload []byte, deliver deliveryHandler) error {
	if len(r.pieces) > 0 || uint64(len(payload)) < r.bodyBytes {
		r.pieces = append(r.pieces, payload...)
		if uint64(len(r.pieces)) < r.bodyBytes {
			return nil
		}
		payload, r.pieces = r.pieces, r.pieces[:0]
	}
	r.due = 0
	return deliver(r.tag, payload)
}
