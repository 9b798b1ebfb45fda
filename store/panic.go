package store

import (
	"fmt"
	"sync"
)

// A panic runs deferred unlocks on its way out, and until the process has ended
// other goroutines would build commits from whatever it left half changed. So
// the locks of such state stop the store first, and then let the panic go on.
// For that, Unlock itself must be the deferred call.

// Mutex guards state that commits are built from.
type Mutex struct {
	sync.Mutex
	Store *Store
}

// Unlock stops the store if a panic is passing.
func (m *Mutex) Unlock() {
	if cause := recover(); cause != nil {
		if err := fmt.Errorf("panic: %v", cause); m == &m.Store.mu {
			m.Store.failLocked(err)
		} else {
			m.Store.fail(err)
		}
		m.Mutex.Unlock()
		panic(cause)
	}
	m.Mutex.Unlock()
}

// RWMutex is Mutex for state that has many readers.
type RWMutex struct {
	sync.RWMutex
	Store *Store
}

// Unlock stops the store if a panic is passing.
func (m *RWMutex) Unlock() {
	if cause := recover(); cause != nil {
		m.Store.fail(fmt.Errorf("panic: %v", cause))
		m.RWMutex.Unlock()
		panic(cause)
	}
	m.RWMutex.Unlock()
}
