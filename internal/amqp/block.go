package amqp

import (
	"errors"
	"slices"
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
	return c.block(func() string { return c.claim(bytes) })
}

// claim takes memory until the next flush, or returns what is short.
func (c *connection) claim(bytes int) (shortage string) {
	arriving := &c.budget.arriving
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
}

// takeTurn comes before a batch is submitted, which copies it for each queue.
// Whoever holds some of the share does not wait for more, or all might.
func (c *connection) takeTurn(bytes int) error {
	if c.arriving > 0 || bytes <= minTurnBytes {
		return nil
	}
	return c.waitOut(func() string { return c.claim(bytes) })
}

// awaitStore is admit for what is too small to be counted.
func (c *connection) awaitStore() error {
	if !c.store.Pressed() {
		return nil
	}
	return c.awaitDisk(func() bool { return c.store.HasDiskRoom(0) })
}

func (c *connection) awaitDisk(hasRoom func() bool) error {
	return c.block(func() string {
		if !hasRoom() {
			return lowOnDisk
		}
		return ""
	})
}

// block is waitOut for the middle of a read.
func (c *connection) block(shortage func() string) error {
	if !c.store.Jammed() && shortage() == "" {
		return nil
	}
	// What came before is confirmed, and lets go of its memory.
	if err := c.flush(); err != nil {
		return err
	}
	if err := c.store.AwaitUnjammed(); err != nil {
		return err
	}
	return c.waitOut(shortage)
}

// waitOut waits until there is no shortage, and tells the client if that takes long.
func (c *connection) waitOut(shortage func() string) error {
	if shortage() == "" {
		return nil
	}
	since, announced := time.Now(), false
	err := c.pauseUntil(func() bool {
		reason := shortage()
		if !announced && (reason == lowOnDisk || (reason != "" && time.Since(since) >= announceAfter)) {
			announced = true
			c.options.Logger.Info("publisher blocked", c.logClient(), zap.String("reason", reason))
			c.announce(reason, &wire.ConnectionBlocked{Reason: reason})
		}
		return reason == ""
	})
	if announced && err == nil {
		c.announce("", &wire.ConnectionUnblocked{})
	}
	return err
}

// abandonStaged is for a connection that ends while its batch is blocked. Those
// publishes are never confirmed, so the answers read with them, which may rest on
// them, become requeues.
func (c *connection) abandonStaged() {
	c.publisher.Discard()
	for _, ch := range c.published {
		ch.inPublished, ch.origin.Sequence, ch.tally = false, ch.submitted, tally{}
	}
	c.published, c.blameless = nil, true
	for _, consumer := range c.settling {
		answers := &consumer.answers
		answers[returned] = slices.Concat(answers[returned], answers[acked], answers[rejected])
		answers[acked], answers[rejected] = nil, nil
	}
}

func (c *connection) announce(blockedBy string, method wire.Method) {
	c.out.mu.Lock()
	defer c.out.mu.Unlock()
	if c.blockedBy = blockedBy; c.wantsBlockedNotice {
		c.out.sendLocked(0, method, nil)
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

// awaitReturnRoom comes before the return of a large body. It gives up soon, as
// other publishers wait for the memory that the body holds meanwhile.
func (c *connection) awaitReturnRoom() error {
	since, hasRoom := time.Now(), false
	err := c.pauseUntil(func() bool {
		hasRoom = c.budget.sending.takeOrWait(0, c)
		return hasRoom || time.Since(since) >= announceAfter
	})
	if err == nil && !hasRoom {
		return wire.Errorf(wire.PreconditionFailed, "a large message is unroutable, and memory is too short to return it")
	}
	return err
}
