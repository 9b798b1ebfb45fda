package vhost

import "time"

// A queue with x-expires is deleted once it has gone that long with no consumer,
// declare or get. The time starts again at a restart.

// noteUse needs no lock.
func (q *queueNode) noteUse() {
	if q.settings.Load().expires > 0 {
		q.lastUsed.Store(new(time.Now()))
	}
}

// watchExpiry needs v.mu, and starts the time again.
func (v *VHost) watchExpiry(q *queueNode) {
	if q.expiry != nil {
		q.expiry.Stop()
	}
	if after := q.settings.Load().expires; after > 0 {
		q.noteUse()
		q.expiry = time.AfterFunc(after, func() { v.background.spawn(func() { v.expire(q) }) })
	}
}

func (v *VHost) expire(q *queueNode) {
	hadRoom := q.finishDeadLetters()
	v.mu.Lock()
	defer v.mu.Unlock()
	after := q.settings.Load().expires
	switch left := after - time.Since(*q.lastUsed.Load()); {
	case v.queues[q.name] != q || after == 0:
	case q.consumers > 0 || v.spares(q):
		q.expiry.Reset(after)
	case left > 0:
		q.expiry.Reset(left)
	case !hadRoom:
		q.expiry.Reset(retryMoveAfter)
	default:
		v.removeQueue(q)
		v.define()
	}
}

func (q *queueNode) close() {
	if q.closed.Store(true); q.expiry != nil {
		q.expiry.Stop()
	}
	q.holder.Close()
}
