package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/apiclient"
)

const (
	// consumerTag looks like one that a library invents, for which no stream position is stored.
	consumerTag = "ctag-sluice-migrate"

	quietTime = 100 * time.Millisecond
	stallTime = 2 * time.Minute
)

var errStalled = fmt.Errorf("the source has delivered nothing for %v", stallTime)

// subscription is a consumer at the source.
type subscription struct {
	channel    *amqp.Channel
	deliveries <-chan amqp.Delivery
	closed     chan *amqp.Error
}

func subscribe(channel *amqp.Channel, queue string, prefetch int, arguments amqp.Table) (*subscription, error) {
	s := &subscription{channel: channel, closed: channel.NotifyClose(make(chan *amqp.Error, 1))}
	err := channel.Qos(prefetch, 0, false)
	if err == nil {
		s.deliveries, err = channel.Consume(queue, consumerTag, false, false, false, false, arguments)
	}
	return s, err
}

// whyEnded explains deliveries that ended without a cancel of ours.
func (s *subscription) whyEnded() error {
	if !s.channel.IsClosed() {
		return errors.New("the source cancelled the consumer: the queue was deleted, or its node is down")
	}
	if reason := <-s.closed; reason != nil {
		return fmt.Errorf("the source closed the channel: %w", apiclient.AMQPError(reason))
	}
	return amqp.ErrClosed
}

// cancel ends the consumer, and hands over what had been delivered until then.
func (s *subscription) cancel(take func(*amqp.Delivery) error) error {
	err := s.channel.Cancel(consumerTag, false)
	if err != nil {
		return err
	}
	for d := range s.deliveries {
		if err == nil {
			err = take(&d)
		}
	}
	return err
}

// pump passes deliveries to take and acknowledges them as they are confirmed,
// until done or ctx ends. It calls onQuiet now and then while none arrive.
func (c *courier) pump(ctx context.Context, s *subscription, done func() bool, take func(*amqp.Delivery) error, onQuiet func() error) (err error) {
	ticker := time.NewTicker(quietTime)
	defer ticker.Stop()
	for quietTicks := 0; err == nil && !done(); {
		select {
		case <-ctx.Done():
			return nil
		case d, open := <-s.deliveries:
			if !open {
				return s.whyEnded()
			}
			quietTicks, err = 0, take(&d)
		case confirmation, open := <-c.confirms:
			quietTicks, err = 0, c.onConfirm(confirmation, open)
		case <-ticker.C:
			if quietTicks++; quietTicks > 1 {
				err = cmp.Or(c.acknowledge(), onQuiet())
			}
			if quietTicks > int(stallTime/quietTime) && c.held() == 0 {
				return errStalled
			}
		}
	}
	return err
}
