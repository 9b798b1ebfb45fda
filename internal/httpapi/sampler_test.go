package httpapi

import (
	"testing"
	"time"
)

func TestRate(t *testing.T) {
	now := time.Now()
	for _, tc := range []struct {
		from          time.Time
		before, after uint64
		want          float64
	}{
		{now.Add(-8 * time.Second), 100, 300, 25},
		{now.Add(-8 * time.Second), 300, 100, -25},
		{now.Add(-8 * time.Second), 7, 7, 0},
		{now.Add(-time.Millisecond), 0, 3, 3},
		{time.Time{}, 0, 1_000_000, 0},
	} {
		if got := (window{from: tc.from, until: now}).rate(tc.after, tc.before).PerSecond; got != tc.want {
			t.Errorf("from %d to %d in %v: got %v, want %v", tc.before, tc.after, now.Sub(tc.from), got, tc.want)
		}
	}
}
