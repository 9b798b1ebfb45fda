package httpapi

import (
	"cmp"
	"slices"
	"time"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/queue"
)

var errNoQueue = notFound("queue_not_found")

var disposals = map[string]vhost.Disposal{
	"ack_requeue_true": vhost.Requeue, "reject_requeue_true": vhost.Requeue,
	"ack_requeue_false": vhost.Remove, "reject_requeue_false": vhost.DeadLetter,
}

func (r *request) getMessages() error {
	body := struct {
		selection
		AckMode string `json:"ackmode"`
	}{selection: defaultSelection}
	if err := r.decode(&body, "ackmode", "count", "encoding"); err != nil {
		return err
	}
	disposal, known := disposals[body.AckMode]
	if !known {
		return badRequest("Invalid ackmode value: %s. Valid values are: ack_requeue_true, ack_requeue_false, reject_requeue_true, reject_requeue_false", body.AckMode)
	}
	body.Count = min(body.Count, maxBatchMessages)
	b, err := r.newBatch(body.selection)
	if err != nil {
		return err
	}
	if err := r.awaitMemory(r.likelyBytes(body.selection)); err != nil {
		return err
	}
	taken, err := r.vhost.Take(r.client(), r.path["name"], int(body.Count), func(m *queue.Seen, left uint64) bool {
		kept, more := b.keep(m)
		kept.left = left
		return more
	})
	if err != nil {
		return asMissing(err, errNoQueue)
	}
	finished := false
	finish := func() error {
		finished = true
		return taken.Finish(disposal)
	}
	defer func() {
		if !finished {
			_ = taken.Finish(vhost.Requeue) // fails only if the store has
		}
	}()
	if b.starved {
		return errBusy
	}
	return b.send(finish)
}

// likelyBytes is what a get takes beforehand, as a refusal afterwards marks messages
// as redelivered. It allows for twice the queue's average size.
func (r *request) likelyBytes(s selection) int64 {
	q, err := r.vhost.Queue(r.path["name"])
	if err != nil {
		return 0
	}
	depth := q.Depth()
	count := min(uint64(s.Count), depth.Ready)
	each := min(2*depth.ReadyBytes/max(1, depth.Ready), uint64(s.Truncate))
	return int64(min(count*each, depth.ReadyBytes, max(each, maxBatchBytes)) + 2*count*keptMessageBytes)
}

// look fills a batch with messages that stay where they are. If it leaves out the
// last one that it was shown, it returns that one's offset.
func (r *request) look(s selection, read func(visit func(*queue.Seen) bool) error) (b *batch, leftOut *uint64, err error) {
	q, absent := r.vhost.Queue(r.path["name"])
	b, err = r.newBatch(s)
	if err = cmp.Or(err, atMost("count", s.Count, maxBatchMessages), asMissing(absent, errNoQueue)); err != nil {
		return nil, nil, err
	}
	report := q.Report()
	visit := func(m *queue.Seen) bool {
		if s.Count == 0 {
			leftOut = new(m.Offset)
			return false
		}
		kept, more := b.keep(m)
		kept.left, kept.arrived = report.Ready, time.UnixMilli(int64(m.ArrivalMillis)).UTC()
		if report.Stream != nil || report.Source != "" {
			kept.offset = new(m.Offset)
		}
		if b.starved {
			leftOut, b.messages = new(m.Offset), slices.Delete(b.messages, len(b.messages)-1, len(b.messages))
		}
		return more
	}
	// With nothing to send, it waits for memory without the message, and reads it again.
	for err = read(visit); err == nil && b.starved && len(b.messages) == 0; {
		r.releaseMemory()
		if err = r.awaitMemory(b.bytes); err == nil {
			b.bytes, b.starved, leftOut = 0, false, nil
			err = read(visit)
		}
	}
	return b, leftOut, err
}

func (r *request) browse() error {
	body := struct {
		selection
		Skip natural `json:"skip"`
	}{selection: defaultSelection}
	if err := r.decode(&body); err != nil {
		return err
	}
	b, _, err := r.look(body.selection, func(visit func(*queue.Seen) bool) error {
		return r.vhost.Browse(r.client(), r.path["name"], uint64(body.Skip), visit)
	})
	if err != nil {
		return err
	}
	return b.send(nil)
}
