package messages

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"

	"github.com/sluicemq/sluice/internal/apiclient"
)

const (
	// unconfirmedMessages is how many may be on their way at once.
	unconfirmedMessages = 4096
	// After an interrupt, confirms are awaited for this long.
	confirmGrace = 2 * time.Second
	closeTimeout = 2 * time.Second
)

// Tally says what became of the messages that were sent. The last four add up to Sent.
type Tally struct {
	Sent        uint64 `json:"sent"`
	Published   uint64 `json:"published"`
	Unroutable  uint64 `json:"unroutable"`
	Refused     uint64 `json:"refused"`
	Unconfirmed uint64 `json:"unconfirmed"` // the broker may or may not have them
}

// Publishing sends messages with confirms, and stops sending at the first that fails.
type Publishing struct {
	AllowUnroutable bool
	Warn            func(string)
	Progress        func(confirmed uint64)

	channel *amqp.Channel
	window  chan *amqp.DeferredConfirmation // in the order sent; closed when the sender is done
	failed  chan struct{}                   // closed when failure is set

	mu      sync.Mutex // guards the rest
	sent    uint64
	failure error // once it is set, no more are sent
}

// Run publishes all of source, and closes the connection.
func (p *Publishing) Run(ctx context.Context, conn *amqp.Connection, source Source) (tally Tally, err error) {
	if p.channel, err = conn.Channel(); err == nil {
		err = p.channel.Confirm(false)
	}
	if err != nil {
		Close(conn)
		return tally, apiclient.AMQPError(err)
	}
	p.window, p.failed = make(chan *amqp.DeferredConfirmation, unconfirmedMessages), make(chan struct{})
	var watchers sync.WaitGroup
	returns, blocks := p.channel.NotifyReturn(make(chan amqp.Return)), conn.NotifyBlocked(make(chan amqp.Blocking))
	closes := p.channel.NotifyClose(make(chan *amqp.Error, 1))
	var unroutable uint64
	watchers.Go(func() { unroutable = p.countReturns(returns) })
	watchers.Go(func() { p.reportBlocks(blocks) })
	watchers.Go(func() {
		if cause := <-closes; cause != nil {
			p.fail(apiclient.AMQPError(cause))
		}
	})
	go p.sendAll(source) // not awaited, as a read of standard input cannot be cancelled

	tally = p.awaitConfirms(ctx)
	Close(conn)
	watchers.Wait()

	p.mu.Lock()
	defer p.mu.Unlock()
	tally.Sent, tally.Unconfirmed = p.sent, p.sent-tally.Published-tally.Refused
	tally.Unroutable = min(unroutable, tally.Published) // a returned message is confirmed too
	tally.Published -= tally.Unroutable
	if p.failure == nil && tally.Unconfirmed > 0 {
		return tally, errors.New("the connection ended before the broker's confirm")
	}
	return tally, p.failure
}

// Close closes a connection, without waiting long for a broker that has stopped reading.
func Close(conn *amqp.Connection) { _ = conn.CloseDeadline(time.Now().Add(closeTimeout)) }

// fail stops the sending, unless cause is nil. The first cause is kept.
func (p *Publishing) fail(cause error) {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil && cause != nil {
		p.failure = cause
		close(p.failed)
	}
}

func (p *Publishing) sentSoFar() uint64 {
	p.mu.Lock()
	defer p.mu.Unlock()
	return p.sent
}

func (p *Publishing) admit() bool {
	p.mu.Lock()
	defer p.mu.Unlock()
	if p.failure == nil {
		p.sent++
	}
	return p.failure == nil
}

func (p *Publishing) sendAll(source Source) {
	defer close(p.window)
	p.fail(source(func(m *outgoing) bool {
		if !p.admit() {
			return false
		}
		// An error means that the channel is closing, and its watcher learns why.
		confirm, err := p.channel.PublishWithDeferredConfirm(m.exchange, m.routingKey, true, false, m.Publishing)
		if err == nil {
			p.window <- confirm
		}
		return err == nil
	}))
}

// awaitConfirms returns once no more will be sent, and all that was is answered.
func (p *Publishing) awaitConfirms(ctx context.Context) (tally Tally) {
	outOfPatience := make(chan struct{})
	defer context.AfterFunc(ctx, func() {
		p.fail(context.Cause(ctx))
		time.AfterFunc(confirmGrace, func() { close(outOfPatience) })
	})()
	for answered := uint64(0); ; answered++ {
		confirm := p.nextSent(answered, outOfPatience)
		if confirm == nil {
			return tally
		}
		select {
		case <-confirm.Done():
		case <-outOfPatience:
			return tally
		}
		switch {
		case confirm.Acked():
			tally.Published++
			p.Progress(tally.Published)
		case !p.channel.IsClosed(): // a close ends each wait as a nack does
			tally.Refused++
			p.fail(fmt.Errorf("the broker refused message %d, as a full queue does", answered+1))
		}
	}
}

// nextSent returns nil if there is nothing more to wait for.
func (p *Publishing) nextSent(answered uint64, outOfPatience <-chan struct{}) *amqp.DeferredConfirmation {
	select {
	case confirm := <-p.window:
		return confirm
	case <-p.failed:
	}
	if answered == p.sentSoFar() {
		return nil
	}
	select {
	case confirm := <-p.window:
		return confirm
	case <-outOfPatience:
		return nil
	}
}

func (p *Publishing) countReturns(returns <-chan amqp.Return) (count uint64) {
	for returned := range returns {
		if count++; count > 1 || p.AllowUnroutable {
			continue
		}
		if returned.Exchange == "" {
			p.fail(fmt.Errorf("unroutable: there is no queue or stream %q", returned.RoutingKey))
		} else {
			p.fail(fmt.Errorf("unroutable: exchange %q has no queue for the key %q (see sluice explain)", returned.Exchange, returned.RoutingKey))
		}
	}
	return count
}

func (p *Publishing) reportBlocks(blocks <-chan amqp.Blocking) {
	for block := range blocks {
		if block.Active {
			p.Warn(fmt.Sprintf("The broker is blocking publishers (%s). Waiting.", block.Reason))
		}
	}
}
