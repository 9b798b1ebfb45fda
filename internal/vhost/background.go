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

// move repeats a step that moves messages, for as long as it reports more. If
// the disk is nearly full it stops, and has resume run later.
func (v *VHost) move(step func() (more bool), resume func()) {
	for more := true; more && !v.background.stopping(); more = v.moveOnce(step) {
		if !v.store.HasDiskRoomToMove() {
			time.AfterFunc(retryMoveAfter, func() { v.background.spawn(resume) })
			return
		}
	}
}

func (v *VHost) moveOnce(step func() bool) bool {
	v.moving <- struct{}{}
	defer func() { <-v.moving }()
	return step()
}
