package vhost

import (
	"cmp"
	"context"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/store"
)

// borrowedBytes is roughly what a borrowed message costs beyond its own bytes.
const borrowedBytes = 256

// redrive moves dead letters back in batches. Each leaves its queue in the commit
// that puts it where it died.
type redrive struct {
	*Publisher
	from *queueNode

	unseen, most uint64 // how many more to look at, and to move
	moved        uint64
	staying      queue.Loans // held until the end, so that each is looked at once
	refusal      error       // the first
	ticket       store.Ticket
	reviver      queue.Reviver
}

// Redrive moves up to most dead letters back to the queues in which they last
// died, and counts what is left. One stays as it is if a client wrote its x-death,
// or if its queue is gone, full, or not the client's to write to.
func (v *VHost) Redrive(ctx context.Context, c *Client, name string, most uint64) (moved, left uint64, err error) {
	q, err := v.lookUpQueueToRead(c, name, "redrive")
	if err != nil {
		return 0, 0, err
	}
	q.noteUse()
	r := &redrive{Publisher: v.NewPublisher(c), from: q, unseen: q.queue.Len(), most: most}
	for r.unseen > 0 && r.moved < r.most && err == nil {
		err = cmp.Or(r.step(), r.Throttle(), ctx.Err())
	}
	q.queue.GiveBack(r.staying)
	if err = cmp.Or(v.store.Wait(r.ticket), v.explainClosed(q, err)); err == nil && r.moved == 0 {
		err = r.refusal
	}
	return r.moved, q.queue.Len(), err
}

func (r *redrive) step() error {
	v := r.vhost
	v.set.redriving.Lock()
	defer v.set.redriving.Unlock()
	defer r.reviver.Close()
	letters, err := r.borrow()
	v.mu.RLock()
	defer v.mu.RUnlock()
	v.admitting.Lock()
	defer v.admitting.Unlock()
	all := queue.Settlements{Receipts: map[*queue.Queue][]queue.Receipt{}, Revived: map[*queue.Queue][]uint64{}, Moved: true}
	rooms := map[*queueNode]*queue.Room{}
	var leaving queue.Loans
	for _, letter := range letters {
		if r.sendBack(letter.Message, rooms, &all) {
			all.Receipts[r.from.queue] = append(all.Receipts[r.from.queue], letter.Receipt)
			leaving.Add(letter)
		} else {
			r.staying.Add(letter)
		}
	}
	if !r.fitsOrDiscards() {
		r.staying = append(r.staying, leaving...)
		return ErrShortOfDisk
	}
	r.ticket, r.moved = max(r.ticket, queue.SettleWith(r.batch, all)), r.moved+uint64(len(leaving))
	return err
}

// borrow must not hold VHost.mu, as it may wait for the queue's undertaker.
func (r *redrive) borrow() (letters []queue.Borrowed, err error) {
	for bytes := 0; bytes < store.FullBatchBytes && r.unseen > 0 && uint64(len(letters)) < r.most-r.moved; r.unseen-- {
		letter, found, err := r.from.queue.Borrow()
		if !found {
			if len(letters) == 0 { // or else more may be waiting for the keys of these
				r.unseen = 0
			}
			return letters, err
		}
		letters, bytes = append(letters, letter), bytes+len(letter.Message.Properties)+len(letter.Message.Body)+borrowedBytes
	}
	return letters, nil
}

// sendBack stages m with the exchange and key that it had, and its x-death, so
// that the count goes on. It passes no deduplication, which has seen it before.
func (r *redrive) sendBack(m *message.Message, rooms map[*queueNode]*queue.Room, all *queue.Settlements) bool {
	death := lastDeath(m, r.from.name)
	name, died := death.Text("queue")
	q := r.vhost.queues[string(name)]
	if !died || q == nil || q.stream != nil {
		return false
	}
	if err := r.vhost.check(r.client, auth.Write, kindQueue, q.name); err != nil {
		r.refusal = cmp.Or(r.refusal, err)
		return false
	}
	if q.source != nil {
		return r.revive(q, m, death, all)
	}
	if q.settings.Load().options.LimitsLength() && !takeRoom(rooms, q, len(m.Body)) {
		return false
	}
	if m.Properties.Has(wire.Expiration) {
		q.queue.ExpectExpirations()
	}
	r.batch.Add(asBefore(m, death), []*store.Log{q.logFor(priorityOf(m.Properties))}, &r.ticket)
	return true
}

// revive has a group deliver the stream's own copy again, as no other reader of
// the stream may see the message twice.
func (r *redrive) revive(q *queueNode, m *message.Message, death wire.RawTable, all *queue.Settlements) bool {
	group := q.queue
	log, offset, known := placeOf(death)
	if !known || log != q.source.logs[0].ID() || !r.reviver.CanRevive(group, offset, m.Body) {
		return false
	}
	if _, listed := all.Receipts[group]; !listed {
		all.Receipts[group] = nil
	}
	all.Revived[group] = append(all.Revived[group], offset)
	return true
}
