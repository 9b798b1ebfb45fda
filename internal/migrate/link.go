package migrate

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/wire"
)

const (
	// lockQueue is held at the target, so that two runs never share a vhost.
	lockQueue      = "sluice.migrate"
	connectionName = "sluice migrate"
	parallelQueues = 4

	// How long an interrupted run may take to finish what is on its way.
	windDownTime = 10 * time.Second
	closeTime    = 2 * time.Second
)

var errSameBroker = errors.New("the source and the target are the same broker, or the source is the target of another migration")

// link joins one vhost of the source to the same at the target.
type link struct {
	*migration
	vhost          string
	source, target *amqp.Connection
}

// moveVHost returns why the queues that it leaves unsettled were not done.
func (m *migration) moveVHost(ctx context.Context, vhost string, queues []*Outcome) (err error) {
	l := &link{migration: m, vhost: vhost}
	if l.source, err = m.Source.DialAMQP(ctx, vhost, connectionName); err != nil {
		return err
	}
	defer hangUp(l.source)
	if l.target, err = m.Target.DialAMQP(ctx, vhost, connectionName); err != nil {
		return err
	}
	defer hangUp(l.target)

	var watchers sync.WaitGroup
	defer watchers.Wait()
	done := make(chan struct{})
	defer close(done)
	watchers.Go(func() { l.cutOffIfStuck(ctx, done) })
	go l.announceBlocks(l.target.NotifyBlocked(make(chan amqp.Blocking, 1))) // ends with the connection

	if err := l.lock(ctx); err != nil {
		return err
	}
	l.each(ctx, queues, l.move)
	// Only now, as one queue may dead-letter into another that was already done.
	l.each(ctx, queues, l.recount)
	return cmp.Or(context.Cause(ctx), l.lost())
}

func hangUp(conn *amqp.Connection) { _ = conn.CloseDeadline(time.Now().Add(closeTime)) }

// cutOffIfStuck ends an interrupted run even if a broker has stopped answering.
func (l *link) cutOffIfStuck(ctx context.Context, done <-chan struct{}) {
	select {
	case <-done:
		return
	case <-ctx.Done():
	}
	select {
	case <-done:
	case <-time.After(windDownTime):
		hangUp(l.target)
		hangUp(l.source)
	}
}

func (l *link) announceBlocks(blocks <-chan amqp.Blocking) {
	for block := range blocks {
		if block.Active {
			l.Progress.Notice("waiting for the target, which is " + block.Reason)
		}
	}
}

func (l *link) lock(ctx context.Context) error {
	channel, err := l.target.Channel()
	if err == nil {
		_, err = channel.QueueDeclare(lockQueue, false, false, true, false, amqp.Table{"x-queue-type": "classic"})
	}
	if apiclient.HasReplyCode(err, wire.ResourceLocked) {
		return errors.New("another migration into this vhost is running")
	} else if err != nil {
		return fmt.Errorf("declare %q at the target: %w", lockQueue, apiclient.AMQPError(err))
	}
	// Names and addresses can differ for one broker, and be equal for two.
	seen, err := describe(ctx, l.Source, l.vhost, lockQueue)
	if err == nil && seen.Exclusive {
		return errSameBroker
	} else if apiclient.IsNotFound(err) {
		return nil
	}
	return err
}

// lost returns an error if either connection has ended.
func (l *link) lost() error {
	switch {
	case l.source.IsClosed():
		return errors.New("the connection to the source was lost")
	case l.target.IsClosed():
		return errors.New("the connection to the target was lost")
	}
	return nil
}

// each does a step for the queues that are not settled, a few at a time. A step
// gets a channel to the source. After an error that is closed, which gives back
// whatever the step had not acknowledged.
func (l *link) each(ctx context.Context, queues []*Outcome, step func(context.Context, *amqp.Channel, *Outcome) error) {
	work := make(chan *Outcome)
	var workers sync.WaitGroup
	for range min(parallelQueues, len(queues)) {
		workers.Go(func() {
			var source *amqp.Channel
			for outcome := range work {
				var err error
				if source == nil || source.IsClosed() {
					source, err = l.source.Channel()
				}
				if err == nil {
					err = step(ctx, source, outcome)
				}
				if err != nil {
					outcome.fail(cmp.Or(context.Cause(ctx), l.lost(), err))
					closeChannel(source)
				}
			}
			closeChannel(source)
		})
	}
	for _, outcome := range queues {
		if !outcome.settled && ctx.Err() == nil && l.lost() == nil {
			work <- outcome
		}
	}
	close(work)
	workers.Wait()
}

func closeChannel(channel *amqp.Channel) {
	if channel != nil {
		_ = channel.Close() // it fails only if it is closed already
	}
}

func (l *link) move(ctx context.Context, source *amqp.Channel, o *Outcome) error {
	switch {
	case o.listed.Exclusive:
		o.settled = true
		if o.Left > 0 {
			return errExclusive
		}
		return nil
	case o.listed.isGroup():
		o.settled, o.Left = true, 0
		o.note("it is a consumer group: at the target it starts where it was declared to")
		return nil
	case o.Type == streamType:
		return l.copyStream(ctx, source, o)
	}
	return l.moveQueue(ctx, source, o)
}

// inspect returns a queue's ready messages and consumers, which are exact but for a stream.
func inspect(channel *amqp.Channel, name string) (amqp.Queue, error) {
	return channel.QueueDeclarePassive(name, false, false, false, false, nil)
}

// describeTarget returns the queue that takes o's messages.
func (l *link) describeTarget(ctx context.Context, o *Outcome) (queueInfo, error) {
	target, err := describe(ctx, l.Target, l.vhost, o.Name)
	switch {
	case apiclient.IsNotFound(err):
		return target, errors.New("the target has no such queue")
	case err == nil && (target.Type == streamType) != (o.Type == streamType):
		return target, fmt.Errorf("at the target its type is %s", target.Type)
	}
	return target, err
}
