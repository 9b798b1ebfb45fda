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

// move repeats a step until it has moved all. If the disk is too full for that it
// has resume run later, and reports that.
func (v *VHost) move(step func() moved, resume func()) (resuming bool) {
	result := movedSome
	for result == movedSome && !v.background.stopping() {
		result = v.moveOnce(step)
	}
	if result == foundNoRoom {
		v.retryMove(resume)
	}
	return result == foundNoRoom
}

func (v *VHost) retryMove(again func()) {
	time.AfterFunc(retryMoveAfter, func() { v.background.spawn(again) })
}

func (v *VHost) moveOnce(step func() moved) moved {
	if !v.store.HasDiskRoomToMove(0) {
		return foundNoRoom
	}
	v.moving <- struct{}{}
	defer func() { <-v.moving }()
	return step()
}

// fitsOrDiscards comes before a move's Submit.
func (p *Publisher) fitsOrDiscards() bool {
	fits := p.vhost.store.HasDiskRoomToMove(p.Bytes())
	if !fits {
		p.Discard()
	}
	return fits
}
