package queue

import (
	"time"

	"github.com/sluicemq/sluice/store"
)

// restAfter is how long a queue that has stopped keeps what it had read ahead.
const restAfter = time.Second

// endPass saves progress, and sees to it that a queue whose consumers have
// stalled, or that was asked for one message, does not hold memory for long.
func (q *Queue) endPass() {
	q.save()
	if q.passedLately = true; q.pauseReaders() && !q.resting {
		q.resting = true
		time.AfterFunc(restAfter, q.rest)
	}
}

func (q *Queue) pauseReaders() (holding bool) {
	q.eachReader(func(r *store.Reader) { holding = r.Pause() || holding })
	return holding
}

func (q *Queue) rest() {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.resting = q.passedLately; q.resting {
		q.passedLately = false
		time.AfterFunc(restAfter, q.rest)
	} else {
		q.eachReader((*store.Reader).Rest)
	}
}

func (q *Queue) eachReader(visit func(*store.Reader)) {
	for _, l := range q.lanes {
		if l.fresh != nil {
			visit(l.fresh)
		}
		if l.again != nil {
			visit(l.again)
		}
	}
}
