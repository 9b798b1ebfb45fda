package bench

import (
	"fmt"
	"math/bits"
	"time"
)

// confirmWindow tracks a publisher's unconfirmed messages, which the broker may
// confirm in any order. A message's delivery tag is its sequence plus one.
type confirmWindow struct {
	size      int
	sampling  sampling
	sent      uint64
	confirmed uint64       // every sequence below this is confirmed
	slots     []windowSlot // a ring by sequence; its length is a power of two
	latency   histogram
}

type windowSlot struct {
	sentAt    time.Duration
	confirmed bool
}

func newConfirmWindow(size int, sampling sampling) *confirmWindow {
	return &confirmWindow{size: size, sampling: sampling, slots: make([]windowSlot, 1<<bits.Len(uint(size)))}
}

func (w *confirmWindow) slot(sequence uint64) *windowSlot {
	return &w.slots[sequence&uint64(len(w.slots)-1)]
}

func (w *confirmWindow) unconfirmed() int { return int(w.sent - w.confirmed) }

func (w *confirmWindow) room() int { return w.size - w.unconfirmed() }

func (w *confirmWindow) add(sentAt time.Duration) {
	*w.slot(w.sent) = windowSlot{sentAt: sentAt}
	w.sent++
}

func (w *confirmWindow) confirm(tag uint64, multiple bool, now time.Duration) error {
	if tag == 0 || tag > w.sent {
		return fmt.Errorf("the broker confirmed publish %d, but only %d were sent", tag, w.sent)
	}
	first := w.confirmed
	if !multiple {
		if first = tag - 1; first < w.confirmed || w.slot(first).confirmed {
			return fmt.Errorf("the broker confirmed publish %d twice", tag)
		}
	}
	for sequence := first; sequence < tag; sequence++ {
		slot := w.slot(sequence)
		if w.sampling.takes(sequence) && !slot.confirmed {
			w.latency.record(now - slot.sentAt)
		}
		slot.confirmed = true
	}
	for w.confirmed < w.sent && w.slot(w.confirmed).confirmed {
		w.confirmed++
	}
	return nil
}
