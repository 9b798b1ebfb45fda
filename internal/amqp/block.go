package amqp

import (
	"errors"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
)

// The reasons in connection.blocked, as RabbitMQ spells them.
const (
	lowOnDisk   = "low on disk"
	lowOnMemory = "low on memory"
)

const (
	// blockedPollInterval is how often a blocked reader looks at the disk.
	blockedPollInterval = 100 * time.Millisecond
	// A shorter wait for memory is ordinary flow control, and is not announced.
	announceAfter = time.Second
	// A reader that is not reading learns that its client has gone only by writing.
	probeInterval = time.Second
	// A smaller batch is part of what a connection costs.
	minTurnBytes = 8 << 10
)

var errGoneWhileBlocked = errors.New("the client went away while it was blocked")

// admit returns once the client may hand the store so many bytes. Until then its
// socket is not read.
func (c *connection) admit(bytes int) error {
	if bytes <= message.LargeBodyBytes {
		return c.awaitStore()
	}
	arriving := &c.budget.arriving
	return c.block(func() string {
		if !arriving.takeOrWait(bytes, c) {
			return lowOnMemory
		}
		// What the others are about to submit needs room too.
		if !c.store.HasDiskRoom(int(arriving.used.Load())) {
			arriving.add(-bytes)
			return lowOnDisk
		}
		c.arriving += holding(bytes)
		return ""
	})
}

// takeTurn comes before a batch is submitted, which copies it for each queue.
// Whoever holds some of the share does not wait for more, or all might.
func (c *connection) takeTurn(bytes int) {
	if c.arriving == 0 && bytes > minTurnBytes {
		// A connection that is ending goes ahead, and notices that at its next read.
		if c.pauseUntil(func() bool { return c.budget.arriving.takeOrWait(bytes, c) }) == nil {
			c.arriving = holding(bytes)
		}
	}
}

// awaitStore is admit for what is too small to be counted.
func (c *connection) awaitStore() error {
	if !c.store.Pressed() {
		return nil
	}
	return c.block(func() string {
		if !c.store.HasDiskRoom(0) {
			return lowOnDisk
		}
		return ""
	})
}

// block waits until there is no shortage, and tells the client if that takes long.
func (c *connection) block(shortage func() string) error {
	if !c.store.Jammed() && shortage() == "" {
		return nil
	}
	// What came before is confirmed, and lets go of its memory.
	if err := errors.Join(c.flush(), c.store.AwaitUnjammed()); err != nil {
		return err
	}
	since, announced := time.Now(), false
	err := c.pauseUntil(func() bool {
		reason := shortage()
		if !announced && (reason == lowOnDisk || (reason != "" && time.Since(since) >= announceAfter)) {
			announced = true
			c.options.Logger.Info("publisher blocked", c.logClient(), zap.String("reason", reason))
			c.announce(&wire.ConnectionBlocked{Reason: reason})
		}
		return reason == ""
	})
	if announced && err == nil {
		c.announce(&wire.ConnectionUnblocked{})
	}
	return err
}

func (c *connection) announce(method wire.Method) {
	if c.wantsBlockedNotice {
		c.out.send(0, method, nil)
	}
}

// pauseUntil holds the reader back. It asks again when woken, and now and then.
func (c *connection) pauseUntil(ready func() bool) error {
	if ready() {
		return nil
	}
	poll := time.NewTicker(blockedPollInterval)
	defer poll.Stop()
	for probed := time.Now(); ; {
		select {
		case <-c.woken:
		case <-poll.C:
		}
		if cause := c.in.interruption.Load(); cause != nil {
			return *cause
		}
		if ready() {
			// Acknowledgements may be waiting in the socket.
			c.nextAckCheck = time.Now().Add(c.ackCheckInterval)
			return nil
		}
		if time.Since(probed) >= probeInterval {
			if probed = time.Now(); !c.out.probe() {
				return errGoneWhileBlocked
			}
		}
	}
}

func (c *connection) wake() {
	select {
	case c.woken <- struct{}{}:
	default:
	}
}

// awaitSendingRoom comes before a reply that holds a large body.
func (c *connection) awaitSendingRoom() error {
	return c.pauseUntil(func() bool { return c.budget.sending.takeOrWait(0, c) })
}
