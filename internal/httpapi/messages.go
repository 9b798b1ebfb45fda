package httpapi

import (
	"cmp"
	"time"

	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/queue"
)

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
	taken, err := r.vhost.Take(r.client(), r.path["name"], int(body.Count), func(m *queue.Seen, left uint64) bool {
		kept, more := b.keep(m)
		kept.left = left
		return more
	})
	if err != nil {
		return b.ready(err)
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
	if err := b.ready(nil); err != nil {
		return err
	}
	return b.send(finish)
}

// look starts a batch of messages that stay where they are.
func (r *request) look(s selection) (*batch, func(*queue.Seen) bool, error) {
	q, absent := r.vhost.Queue(r.path["name"])
	b, err := r.newBatch(s)
	if err = cmp.Or(err, atMost("count", s.Count, maxBatchMessages), asMissing(absent, notFound("queue_not_found"))); err != nil {
		return nil, nil, err
	}
	report := q.Report()
	return b, func(m *queue.Seen) bool {
		if s.Count == 0 {
			return false
		}
		kept, more := b.keep(m)
		kept.left, kept.arrived = report.Ready, time.UnixMilli(int64(m.ArrivalMillis)).UTC()
		if report.Stream != nil || report.Source != "" {
			kept.offset = new(m.Offset)
		}
		return more
	}, nil
}

func (r *request) browse() error {
	body := struct {
		selection
		Skip natural `json:"skip"`
	}{selection: defaultSelection}
	if err := r.decode(&body); err != nil {
		return err
	}
	b, visit, err := r.look(body.selection)
	if err != nil {
		return err
	}
	if err := b.ready(r.vhost.Browse(r.client(), r.path["name"], uint64(body.Skip), visit)); err != nil {
		return err
	}
	return b.send(nil)
}
