package queue

// Settle finishes with messages that were handed out. Each must be settled or
// requeued exactly once.
func (q *Queue) Settle(offsets []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	for _, offset := range offsets {
		q.settle(offset)
	}
	q.save()
}

// Requeue puts messages that were handed out back in their original places.
func (q *Queue) Requeue(offsets []uint64) {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return
	}
	for _, offset := range offsets {
		if q.countTry(offset) {
			q.returned.push(offset)
		} else {
			q.settle(offset)
		}
	}
	q.schedule()
}

// countTry reports whether the message gets another.
func (q *Queue) countTry(offset uint64) bool {
	if q.maxTries == 0 {
		return true
	}
	if q.tries == nil {
		q.tries = map[uint64]int{}
	}
	q.tries[offset]++
	return q.tries[offset] < q.maxTries
}

func (q *Queue) settle(offset uint64) {
	if len(q.tries) > 0 {
		delete(q.tries, offset)
	}
	if q.ledger != nil {
		q.ledger.settle(offset)
	}
}

func (q *Queue) save() {
	if q.ledger != nil {
		q.ledger.save(q.cursor)
	}
}
