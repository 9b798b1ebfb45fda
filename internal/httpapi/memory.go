package httpapi

import (
	"context"
	"time"

	"golang.org/x/sync/semaphore"
)

// freeBytes is what a request may hold without asking. The limit on connections
// bounds the sum, and small requests never wait for large ones.
const freeBytes = 64 << 10

const memoryTimeout = 10 * time.Second

var errBusy = unavailable("too many large requests are in progress: try again")

// budget is the memory for bodies and for the messages in answers.
type budget struct {
	*semaphore.Weighted
	bytes int64
}

func newBudget(bytes int64) *budget { return &budget{semaphore.NewWeighted(bytes), bytes} }

// shortfall is what the request must add to hold total bytes. Something larger
// than the budget takes all of it.
func (r *request) shortfall(total int64) int64 {
	return max(0, min(total-freeBytes, r.memory.bytes)-r.heldBytes)
}

// awaitMemory is for a request that holds none yet, so no two wait for each other.
func (r *request) awaitMemory(total int64) error {
	more := r.shortfall(total)
	if more == 0 {
		return nil
	}
	ctx, cancel := context.WithTimeout(r.in.Context(), memoryTimeout)
	defer cancel()
	if r.memory.Acquire(ctx, more) != nil {
		return errBusy
	}
	r.heldBytes += more
	return nil
}

func (r *request) tryMemory(total int64) bool {
	more := r.shortfall(total)
	if more > 0 && !r.memory.TryAcquire(more) {
		return false
	}
	r.heldBytes += more
	return true
}

func (r *request) releaseMemory() {
	r.memory.Release(r.heldBytes)
	r.heldBytes = 0
}
