package bench

import (
	"context"
	"time"
)

const (
	batchBytes = 128 << 10
	// framingBytes is roughly what a publish adds to its body.
	framingBytes = 64
)

// quota ends publishing when either part is used up.
type quota struct {
	duration time.Duration
	messages uint64 // for each publisher
}

// publisher sends one connection's messages. It reads its confirms itself,
// whenever it cannot send, which saves a hand-over between goroutines.
type publisher struct {
	run       *run
	id        int
	conn      connection
	bodies    bodyPool
	envelopes envelopeFunc
	sampling  sampling
	window    *confirmWindow // nil without confirms
	pacer     *pacer         // nil when nobody consumes meanwhile

	sent       uint64
	finishedAt time.Duration
}

// publish sends until the quota is spent, then one message marked as the last,
// and waits for every confirm.
func (p *publisher) publish(ctx context.Context, limit quota) error {
	deadline := p.run.now() + limit.duration
	batch := max(1, batchBytes/(p.bodies.bodyBytes+framingBytes))
	for last := false; !last; {
		wanted := batch
		if last = p.sent >= limit.messages || p.sent > 0 && p.run.now() >= deadline; last {
			wanted = 1
		}
		count, err := p.awaitRoom(ctx, wanted)
		if err != nil {
			return err
		}
		if err := p.send(count, last); err != nil {
			return err
		}
	}
	for p.awaitsConfirms() {
		if err := p.readConfirms(); err != nil {
			return err
		}
	}
	p.finishedAt = p.run.now()
	return nil
}

func (p *publisher) awaitsConfirms() bool { return p.window != nil && p.window.unconfirmed() > 0 }

// awaitRoom returns how many of the wanted messages may be sent: at least one.
func (p *publisher) awaitRoom(ctx context.Context, wanted int) (int, error) {
	for {
		count := wanted
		if p.window != nil {
			count = min(count, p.window.room())
		}
		if p.pacer != nil && count > 0 {
			count = p.pacer.claim(count)
		}
		var err error
		switch {
		case count > 0:
			return count, nil
		case p.awaitsConfirms():
			err = p.readConfirms()
		default:
			err = p.pacer.wait(ctx)
		}
		if err != nil {
			return 0, err
		}
	}
}

func (p *publisher) send(count int, last bool) error {
	next := stamp{publisher: p.id, last: last, sentAt: p.run.now()}
	for i := range count {
		next.sequence = p.sent
		if i > 0 && p.sampling.takes(next.sequence) {
			next.sentAt = p.run.now()
		}
		body := p.bodies.next()
		stampIn(body).write(next)
		if err := p.conn.publish(p.envelopes(next.sequence, last), body); err != nil {
			return err
		}
		if p.window != nil {
			p.window.add(next.sentAt)
		}
		p.sent++
	}
	p.run.watchdog.feed()
	return p.conn.flush()
}

func (p *publisher) readConfirms() error {
	var arrivedAt time.Duration
	return p.conn.awaitConfirms(func(tag uint64, multiple bool) error {
		if arrivedAt == 0 {
			arrivedAt = p.run.now()
			p.run.watchdog.feed()
		}
		return p.window.confirm(tag, multiple, arrivedAt)
	})
}
