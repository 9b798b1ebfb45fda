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

// budget is the memory for bodies, and for the messages and lists in answers.
type budget struct {
	*semaphore.Weighted
	bytes int64
}

func newBudget(bytes int64) *budget { return &budget{semaphore.NewWeighted(bytes), bytes} }

// shortfall is what the request must add to hold total bytes. Something larger
// than the user's part takes all of it.
func (r *request) shortfall(total int64) int64 {
	if total <= freeBytes {
		return 0
	}
	return max(0, min(total-freeBytes, r.ownMemory.bytes)-r.heldBytes)
}

// awaitMemory waits for the user's part first, so that one who has used it up is
// in nobody else's way.
func (r *request) awaitMemory(total int64) error {
	ctx, cancel := context.WithTimeout(r.in.Context(), memoryTimeout)
	defer cancel()
	if !r.takeMemory(total, func(b *budget, bytes int64) bool { return b.Acquire(ctx, bytes) == nil }) {
		return errBusy
	}
	return nil
}

func (r *request) tryMemory(total int64) bool { return r.takeMemory(total, (*budget).TryAcquire) }

func (r *request) takeMemory(total int64, take func(*budget, int64) bool) bool {
	switch more := r.shortfall(total); {
	case more == 0:
	case !take(r.ownMemory, more):
		return false
	case !take(r.memory, more):
		r.ownMemory.Release(more)
		return false
	default:
		r.heldBytes += more
	}
	return true
}

func (r *request) releaseMemory() {
	if r.heldBytes > 0 {
		r.memory.Release(r.heldBytes)
		r.ownMemory.Release(r.heldBytes)
		r.heldBytes = 0
	}
}
