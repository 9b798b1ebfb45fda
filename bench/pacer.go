package bench

import (
	"context"
	"slices"
	"sync"
	"time"
)

const (
	leadTime = 250 * time.Millisecond
	// minLead leaves room for a full confirm window beside a full prefetch.
	minLead      = 2000
	maxLead      = 1 << 16
	maxLeadBytes = 16 << 20
)

// pacer bounds how far publishers run ahead of the slowest consumer. The bound
// follows the delivery rate, so a fast broker is kept busy and a slow one is not
// buried. Both ends call it once per batch.
type pacer struct {
	maxLead int

	mu        sync.Mutex // guards the rest
	lead      int
	claimed   uint64
	delivered []uint64      // by consumer
	moved     chan struct{} // closed by the next delivery; nil while nobody waits
}

func newPacer(consumers, bodyBytes int) *pacer {
	most := max(1, min(maxLead, maxLeadBytes/bodyBytes))
	return &pacer{maxLead: most, lead: min(minLead, most), delivered: make([]uint64, consumers)}
}

// claim returns how many of the wanted messages may be published now.
func (p *pacer) claim(wanted int) int {
	p.mu.Lock()
	defer p.mu.Unlock()
	granted := min(wanted, p.room())
	p.claimed += uint64(granted)
	return granted
}

func (p *pacer) room() int { return max(0, p.lead-int(p.claimed-slices.Min(p.delivered))) }

// wait returns when a claim is worth trying again.
func (p *pacer) wait(ctx context.Context) error {
	p.mu.Lock()
	if p.room() > 0 {
		p.mu.Unlock()
		return nil
	}
	if p.moved == nil {
		p.moved = make(chan struct{})
	}
	moved := p.moved
	p.mu.Unlock()

	select {
	case <-moved:
		return nil
	case <-ctx.Done():
		return context.Cause(ctx)
	}
}

// report notes a consumer's total after it has consumed for the elapsed time.
func (p *pacer) report(consumer int, total uint64, elapsed time.Duration) {
	p.mu.Lock()
	defer p.mu.Unlock()
	p.delivered[consumer] = total
	perLeadTime := float64(slices.Min(p.delivered)) * float64(leadTime) / float64(max(elapsed, leadTime))
	p.lead = min(max(int(perLeadTime), minLead), p.maxLead)
	// Waking for less would have publishers write a few messages at a time.
	if p.moved != nil && p.room() > p.lead/8 {
		close(p.moved)
		p.moved = nil
	}
}
