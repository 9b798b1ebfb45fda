package simulation

import (
	"fmt"
	"slices"
)

// worker consumes a backlog for one life. It holds a few messages back, and
// acknowledges or requeues them in any order.
type worker struct {
	*backlog
	deliveries subscription
	holding    []received
	newest     map[uint32]messageID // by sender, of those that are not redelivered
	completed  map[string]int64     // by key, the offset after the last ack
}

const workerPrefetch = 12

func newWorker(b *backlog) *worker {
	return &worker{backlog: b, newest: map[uint32]messageID{}, completed: map[string]int64{}}
}

func (w *worker) step(c *client) (err error) {
	if w.deliveries == nil {
		if w.deliveries, err = w.subscribe(c, workerPrefetch); err != nil {
			return err
		}
	}
	r, err := w.receive(w.deliveries)
	if err == nil {
		err = w.checkOrder(r)
	}
	if err != nil {
		return err
	}
	w.holding = append(w.holding, r)
	for keep := c.random.IntN(workerPrefetch / 2); err == nil && len(w.holding) > keep; {
		err = w.answer(c, c.random.IntN(len(w.holding)))
	}
	if err == nil && oneIn(c.random, 12) {
		err = w.barrier(c)
	}
	return err
}

func (w *worker) answer(c *client, index int) error {
	r := w.holding[index]
	if w.holding = slices.Delete(w.holding, index, index+1); oneIn(c.random, 8) {
		return r.Nack(false, true)
	}
	w.completed[r.id.orderKey()] = r.offset + 1
	return w.ack(r)
}

func (w *worker) checkOrder(r received) error {
	key := r.id.orderKey()
	switch {
	case w.progress[r.id] >= acked:
		return fmt.Errorf("%w: %v delivered %v again after its acknowledgement", errBroken, w.backlog, r.id)
	case w.keyed && slices.ContainsFunc(w.holding, func(held received) bool { return held.id.orderKey() == key }):
		return fmt.Errorf("%w: %v delivered %v while its key was busy", errBroken, w.backlog, r.id)
	case w.keyed && r.offset < w.completed[key]:
		return fmt.Errorf("%w: %v delivered %v after a later message with its key", errBroken, w.backlog, r.id)
	case w.keyed || r.Redelivered:
		return nil
	case r.id <= w.newest[r.id.sender()]:
		return fmt.Errorf("%w: %v delivered %v after %v", errBroken, w.backlog, r.id, w.newest[r.id.sender()])
	}
	w.newest[r.id.sender()] = r.id
	return nil
}
