package vhost

import "sync"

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
