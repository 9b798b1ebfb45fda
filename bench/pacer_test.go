package bench

import (
	"math"
	"testing"
	"time"
)

func TestTheLeadFollowsTheSlowestConsumer(t *testing.T) {
	for _, c := range []struct {
		bodyBytes int
		perSecond uint64
		want      int
	}{
		{usualBodyBytes, 100, minLead},
		{usualBodyBytes, 40_000, 10_000},
		{minBodyBytes, 4_000_000, maxLead},
		{largeBodyBytes, 300_000, maxLeadBytes / largeBodyBytes},
	} {
		p := newPacer(2, c.bodyBytes)
		p.claimed = c.perSecond + 50
		p.report(0, p.claimed, time.Second)
		p.report(1, c.perSecond, time.Second)
		if lead := 50 + p.claim(math.MaxInt); lead != c.want || p.claim(1) != 0 {
			t.Errorf("%+v: the lead is %d", c, lead)
		}
	}
}
