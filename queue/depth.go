package queue

// Depth is what a queue holds at one moment. A group counts no bytes.
type Depth struct {
	Ready, Unacked           uint64
	ReadyBytes, UnackedBytes uint64
	AtRisk                   uint64 // the messages that a restart would lose
}

// Depth is exact, except that with a filter Ready is an upper bound.
func (q *Queue) Depth() Depth {
	q.mu.Lock()
	defer q.mu.Unlock()
	if q.closed {
		return Depth{}
	}
	q.catchUp()
	if q.applyRetention(); q.follows {
		return Depth{Ready: q.length(), Unacked: q.handedOut}
	}
	q.countBytesExactly()
	waitingBytes := uint64(q.takenBytes) + q.backoffBytes
	d := Depth{Ready: q.heldBack(), Unacked: q.handedOut, ReadyBytes: waitingBytes}
	var durable uint64
	for _, l := range q.lanes {
		end, stored := l.log.ReadableAndStored()
		d.Ready += uint64(len(l.due)) + l.freshUpTo(end.Messages)
		d.ReadyBytes += l.freshBytesUpTo(end.BodyBytes)
		d.UnackedBytes += l.ledger.(*chunkLedger).takenBytes
		durable += stored
	}
	d.UnackedBytes -= min(d.UnackedBytes, waitingBytes)
	all := d.Ready + d.Unacked + uint64(len(q.dying))
	d.AtRisk = min(all-min(all, durable), d.Ready+d.Unacked)
	return d
}

func (q *Queue) countBytesExactly() {
	for _, l := range q.lanes {
		l.countBytesExactly()
	}
}

// Standing is how far a follower with a bookmark has come.
type Standing struct {
	// Lowest is the lowest offset that is not settled, and that the stream still holds.
	Lowest uint64
	// ArrivalMillis is when that message arrived, or 0 if there is none yet.
	ArrivalMillis uint64
}

// Standing reads from the log only if the lowest offset has changed.
func (q *Queue) Standing() Standing {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.applyRetention()
	l := q.lanes[0]
	lowest := l.cursor
	if ledger, stored := l.ledger.(*bookmarkLedger); stored {
		lowest = ledger.lowest(lowest)
	}
	lowest = max(lowest, l.log.Head())
	if !q.closed && (lowest != q.standing.Lowest || q.standing.ArrivalMillis == 0) {
		q.standing = Standing{lowest, l.log.ArrivalMillis(lowest)}
	}
	return q.standing
}
