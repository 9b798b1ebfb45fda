package bench

import "testing"

func TestConfirmsInAnyOrderFreeTheWindow(t *testing.T) {
	window := newConfirmWindow(4, fullSampling)
	for base := uint64(0); base < 20; base += 4 {
		for range 4 {
			window.add(0)
		}
		for _, step := range []struct {
			tag      uint64
			multiple bool
			room     int
		}{{2, false, 0}, {1, false, 2}, {4, false, 2}, {3, true, 4}} {
			if err := window.confirm(base+step.tag, step.multiple, 0); err != nil || window.room() != step.room {
				t.Fatalf("after %+v: room for %d, error %v", step, window.room(), err)
			}
		}
	}
	if samples := window.latency.summary().Samples; samples != 20 {
		t.Errorf("20 messages gave %d samples", samples)
	}
	requireError(t, window.confirm(20, false, 0), "twice")
	requireError(t, window.confirm(21, true, 0), "only 20 were sent")
}
