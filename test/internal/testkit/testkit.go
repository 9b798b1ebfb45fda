// Package testkit holds the checks and waits that the black-box tests share.
package testkit

import (
	"testing"
	"time"
)

// NoError ends the test if there is one.
func NoError(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// Next returns the next value from a channel, which must come within patience.
func Next[T any](t *testing.T, patience time.Duration, what string, from <-chan T) T {
	t.Helper()
	select {
	case value, open := <-from:
		if !open {
			t.Fatalf("closed while waiting for %s", what)
		}
		return value
	case <-time.After(patience):
		t.Fatalf("timed out waiting for %s", what)
		panic("unreachable")
	}
}

// Polling returns a wait for a change that the protocol does not announce.
func Polling(interval, patience time.Duration) func(t *testing.T, what string, holds func() bool) {
	return func(t *testing.T, what string, holds func() bool) {
		t.Helper()
		poll := time.NewTicker(interval)
		defer poll.Stop()
		for deadline := time.Now().Add(patience); !holds(); <-poll.C {
			if time.Now().After(deadline) {
				t.Fatalf("timed out waiting until %s", what)
			}
		}
	}
}
