package queue

import (
	"math"
	"time"

	"github.com/sluicemq/sluice/store"
)

// A message dies only at the front of its lane, as in RabbitMQ: one that has
// expired behind another waits its turn, and is never delivered.

const (
	// A message that finds a consumer waiting is delivered however short its TTL,
	// which would otherwise be spent on the sync. That takes less than this.
	arrivalGraceMillis = 1000
	// catchUpPasses bounds how long a count or a get waits for a sweep.
	catchUpPasses = 64
)

// ExpectExpirations says that a message with the expiration property is coming.
func (q *Queue) ExpectExpirations() {
	if !q.sweeps.Load() {
		q.sweeps.Store(true)
		q.schedule()
	}
}

// ttlMillis ignores the expiration property in a stream, which replays ignore too.
func (q *Queue) ttlMillis(next *candidate) uint64 {
	ttl := q.options.TTLMillis.orMax()
	if own, given := next.Properties.ExpirationMillis(); given && !q.follows {
		return min(ttl, own)
	}
	return ttl
}

func (q *Queue) expired(next *candidate) bool {
	ttl := q.ttlMillis(next)
	if (ttl == 0 || next.awaited == next.lane) && next.purpose == dispatching && next.reader == next.lane.fresh {
		ttl = max(ttl, arrivalGraceMillis)
	}
	return ttl == 0 || next.NowMillis > next.reader.ArrivalMillis()+ttl
}

// sweep removes what has expired or is over the length limit, and arranges to be
// woken when there may be more.
func (q *Queue) sweep(next *candidate) error {
	next.purpose = sweeping
	var ends []store.Amount
	if q.options.dropsHead() {
		for _, l := range q.lanes {
			ends = append(ends, l.log.Readable())
		}
	}
	for level := len(q.lanes) - 1; level >= 0; level-- {
		l := q.lanes[level]
		// What has arrived since the consumers were served is theirs first.
		if l.asleep && len(l.due) == 0 && (len(q.ready) > 0 || l.freshUpTo(l.log.End()) == 0) {
			continue
		}
		found, err := q.peekLane(l, next)
		for ; found && ends != nil && q.options.overflows(q.waitingUpTo(ends)); found, err = q.peekLane(l, next) {
			q.bury(next, Overflowed)
		}
		if err != nil {
			return err
		}
		if !found {
			continue
		}
		if ttl := q.ttlMillis(next); ttl != math.MaxInt64 {
			q.wakeAt(next.reader.ArrivalMillis()+ttl+1, next.NowMillis)
		}
		if ends != nil {
			q.awaitArrivals(l, ends[level].Messages)
		}
	}
	return nil
}

func (q *Queue) awaitArrivals(l *lane, end uint64) {
	if l.fresh == nil {
		l.fresh = l.log.NewReader(l.cursor, q.wake)
	}
	l.fresh.WakeAfter(end)
}

// waitingUpTo is what the length limits count, which leaves out back-offs.
func (q *Queue) waitingUpTo(ends []store.Amount) store.Amount {
	waiting := store.Amount{Messages: q.parked(), BodyBytes: uint64(q.takenBytes)}
	for level, l := range q.lanes {
		waiting.Messages += uint64(len(l.due)) + l.freshUpTo(ends[level].Messages)
		waiting.BodyBytes += l.freshBytesUpTo(ends[level].BodyBytes)
	}
	return waiting
}

func (o *Options) overflows(waiting store.Amount) bool {
	return o.MaxMessages.exceededBy(waiting.Messages) || o.MaxBodyBytes.exceededBy(waiting.BodyBytes)
}

func (q *Queue) wakeAt(millis, nowMillis uint64) {
	if q.timerMillis != 0 && q.timerMillis <= millis {
		return
	}
	// The cap keeps the wait within a Duration.
	q.timerMillis = min(millis, nowMillis+uint64(time.Hour.Milliseconds()))
	wait := time.Duration(q.timerMillis-min(q.timerMillis, nowMillis)) * time.Millisecond
	if q.timer == nil {
		q.timer = time.AfterFunc(wait, q.timerFired)
	} else {
		q.timer.Reset(wait)
	}
}

func (q *Queue) timerFired() {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.timerMillis = 0
	q.dispatch()
}

// catchUp dispatches, and sweeps until what has died is gone.
func (q *Queue) catchUp() {
	for range catchUpPasses {
		if more := q.dispatch(); !more || !q.sweeps.Load() {
			return
		}
	}
}

// Room is how much more a queue that refuses overflow takes.
type Room struct {
	options Options      // a copy, as a policy may change them
	waiting store.Amount // counting what is not synced yet
	credit  uint64       // how many its consumers will take at once
}

// Room stays true only as long as its caller is the only one to append.
func (q *Queue) Room() Room {
	q.mu.Lock()
	defer q.mu.Unlock()
	q.catchUp()
	ends := make([]store.Amount, len(q.lanes))
	for level, l := range q.lanes {
		ends[level] = l.log.Appended()
	}
	room := Room{options: q.options, waiting: q.waitingUpTo(ends)}
	if q.parked() == 0 {
		for _, c := range q.ready {
			room.credit += uint64(c.sink.Credit())
		}
	}
	return room
}

// Take reports whether a message fits, and counts it if so.
func (r *Room) Take(bodySize int) bool {
	after := store.Amount{Messages: r.waiting.Messages + 1, BodyBytes: r.waiting.BodyBytes + uint64(bodySize)}
	if after.Messages > r.credit && r.options.overflows(store.Amount{Messages: after.Messages - r.credit, BodyBytes: after.BodyBytes}) {
		return false
	}
	if after.Messages <= r.credit {
		after.BodyBytes = 0
	}
	r.waiting = after
	return true
}
