package vhost

import (
	"sync"
	"time"
)

// background runs the work that no client waits for, so that Close can.
type background struct {
	mu      sync.Mutex // taken last of all
	stopped bool
	running sync.WaitGroup
}

func (b *background) spawn(work func()) {
	b.mu.Lock()
	defer b.mu.Unlock()
	if !b.stopped {
		b.running.Go(work)
	}
}

func (b *background) stopping() bool {
	b.mu.Lock()
	defer b.mu.Unlock()
	return b.stopped
}

func (b *background) stop() {
	b.mu.Lock()
	b.stopped = true
	b.mu.Unlock()
	b.running.Wait()
}

const (
	// maxMovers bounds the memory of dead letters and delayed messages on their way.
	maxMovers = 4
	// retryMoveAfter is how often a move that found no disk space looks again.
	retryMoveAfter = time.Second
)

// moved is how one step of moving messages ended.
type moved int

const (
	movedAll moved = iota // or the store has failed
	movedSome
	foundNoRoom
)

// mover is what an undertaker and a delayer share.
type mover struct {
	running  sync.Mutex
	resuming bool // it found no room, and a timer will run it again
}

// move repeats a step until it has moved all. If the disk is too full for that it
// has resume run later, reports that, and does nothing until then.
func (m *mover) move(v *VHost, step func(*Publisher) moved, resume func()) (paused bool) {
	m.running.Lock()
	defer m.running.Unlock()
	if m.resuming {
		return false
	}
	p, result := v.NewPublisher(nil), movedSome
	for result == movedSome && !v.background.stopping() {
		result = v.moveOnce(step, p)
	}
	if m.resuming = result == foundNoRoom; m.resuming {
		v.retryMove(func() {
			m.running.Lock()
			m.resuming = false
			m.running.Unlock()
			resume()
		})
	}
	return m.resuming
}

func (v *VHost) retryMove(again func()) {
	time.AfterFunc(retryMoveAfter, func() { v.background.spawn(again) })
}

func (v *VHost) moveOnce(step func(*Publisher) moved, p *Publisher) moved {
	if !v.store.HasDiskRoomToMove(0) {
		return foundNoRoom
	}
	v.set.moving <- struct{}{}
	defer func() { <-v.set.moving }()
	return step(p)
}

// fitsOrDiscards comes before a move's Submit.
func (p *Publisher) fitsOrDiscards() bool {
	fits := p.vhost.store.HasDiskRoomToMove(p.Bytes())
	if !fits {
		p.Discard()
	}
	return fits
}
