package migrate

import (
	"cmp"
	"context"
	"errors"
	"math"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	offsetHeader = "x-stream-offset"
	// OffsetHeader is added to each message of a stream, and holds its offset at the source.
	OffsetHeader = "x-migrated-offset"

	noOffset = -1
	// emptyStreamTime is how long a stream that RabbitMQ says is empty gets to prove otherwise.
	emptyStreamTime = time.Second
)

var (
	errOtherStream   = errors.New("the target holds a copy of another stream of this name: delete it there to copy this one")
	errUnreadableEnd = errors.New("the source does not deliver its last message, which may be in a compressed batch")
)

// streamCopy appends what a stream at the target lacks.
type streamCopy struct {
	*courier
	// anchor is the newest copy, until the source has shown that it has the same message there.
	anchor *anchor
	read   int64 // the newest offset that was delivered
	end    int64 // the newest offset when the run began
	unread int64 // offsets in gaps that a change of segment does not explain
}

func (l *link) copyStream(ctx context.Context, source *amqp.Channel, o *Outcome) error {
	end, bodyBytes, err := l.findEnd(ctx, o.Name)
	if err != nil || end == noOffset {
		return err
	}
	to, err := l.describeTarget(ctx, o)
	if err != nil {
		return err
	}
	newest, err := l.findAnchor(ctx, o.Name)
	if err != nil {
		return err
	}
	arguments := amqp.Table{offsetHeader: "first"}
	switch {
	case newest != nil && newest.sourceOffset > end:
		return errOtherStream
	case newest != nil:
		arguments[offsetHeader], o.Left = newest.sourceOffset, end-newest.sourceOffset
	case to.Messages > 0:
		o.note("the target had %s already, and the copies come after", messages(to.Messages))
	}
	c, err := l.newCourier(source, o, to)
	if err != nil {
		return err
	}
	c.expectBodies(bodyBytes)
	s := &streamCopy{courier: c, anchor: newest, read: noOffset, end: end}
	err = cmp.Or(s.run(ctx, arguments), c.close(), context.Cause(ctx))
	if s.unread > 0 {
		o.note("%d offsets gave no message: they hold stream clients' saved offsets, or COMPRESSED BATCHES, which cannot be copied", s.unread)
	}
	if err != nil {
		return err
	}
	o.copied = s.read
	// What was delivered past the end would hold up the next consumer of this channel.
	closeChannel(source)
	if to, err = l.describeTarget(ctx, o); err == nil && to.Messages < o.Moved {
		o.note("its retention keeps only the newest %s at the target", messages(to.Messages))
	}
	return err
}

func (s *streamCopy) run(ctx context.Context, arguments amqp.Table) error {
	sub, err := subscribe(s.source, s.outcome.Name, s.window, arguments)
	if err != nil {
		return err
	}
	return s.pump(ctx, sub, func() bool { return s.read >= s.end }, s.take, func() error { return nil })
}

func (s *streamCopy) take(d *amqp.Delivery) (err error) {
	previous := s.read
	if s.read, err = offsetOf(d); err != nil {
		return err
	}
	if gap := s.read - previous - 1; previous != noOffset && gap > 1 {
		s.unread += gap
	} else if previous == noOffset && s.anchor == nil {
		s.outcome.Left = s.end - s.read + 1
	}
	if a := s.anchor; a != nil {
		s.anchor = nil
		switch {
		case s.read > a.sourceOffset:
			s.outcome.note("the source no longer has offset %d, where the last run stopped, and goes on at %d", a.sourceOffset, s.read)
		case s.read == a.sourceOffset && a.matches(d.Body):
			return d.Ack(false)
		default:
			return errOtherStream
		}
	}
	delete(d.Headers, offsetHeader)
	d.Headers[OffsetHeader] = s.read
	return s.send(d)
}

func offsetOf(d *amqp.Delivery) (int64, error) {
	offset, given := d.Headers[offsetHeader].(int64)
	if !given {
		return 0, errors.New("the source delivered a message without its offset")
	}
	return offset, nil
}

// findEnd returns the offset of a stream's newest message, or noOffset, and the
// size of the largest body near it.
//
// RabbitMQ's count is stale and its offsets have gaps, so this has to read. There
// "last" is a whole batch, which is sent in one go: once any of it has come, the
// rest comes before the answer to a cancel.
func (l *link) findEnd(ctx context.Context, name string) (end, bodyBytes int64, err error) {
	channel, err := l.source.Channel()
	if err != nil {
		return 0, 0, err
	}
	defer closeChannel(channel)
	state, err := inspect(channel, name)
	if err != nil || state.Messages == 0 && l.exactCounts {
		return noOffset, 0, err
	}
	patience, silence := stallTime, errUnreadableEnd
	if state.Messages == 0 {
		patience, silence = emptyStreamTime, nil
	}
	s, err := subscribe(channel, name, math.MaxUint16, amqp.Table{offsetHeader: "last"})
	if err != nil {
		return 0, 0, err
	}
	take := func(d *amqp.Delivery) (err error) {
		bodyBytes = max(bodyBytes, int64(len(d.Body)))
		end, err = offsetOf(d)
		return err
	}
	select {
	case <-ctx.Done():
		return 0, 0, context.Cause(ctx)
	case <-time.After(patience):
		return noOffset, 0, silence
	case d, open := <-s.deliveries:
		if !open {
			return 0, 0, s.whyEnded()
		}
		err = cmp.Or(take(&d), s.cancel(take))
		return end, bodyBytes, err
	}
}
