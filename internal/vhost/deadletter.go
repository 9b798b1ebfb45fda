package vhost

import (
	"sync/atomic"
	"time"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/queue"
)

// retryDeadLettersAfter is how often at-least-once looks for a new route for the
// letters that had none.
const retryDeadLettersAfter = 5 * time.Second

type deadLetterSettings struct {
	exchange, key       string
	hasKey, atLeastOnce bool
}

// undertaker publishes one queue's dead messages to its dead-letter exchange,
// and settles them in the same commit.
type undertaker struct {
	vhost *VHost
	from  *queueNode
	// to keeps the last exchange when a policy takes it away, for those that died before.
	to atomic.Pointer[deadLetterSettings]

	mover // running keeps the letters in order, and guards the rest
	// With at-least-once: the letters that had nowhere to go, in this topology.
	stranded   map[queue.Cause][]queue.Receipt
	generation uint64
}

// Summon implements queue.Undertaker.
func (u *undertaker) Summon() { u.vhost.background.spawn(u.run) }

// finishRounds bounds how long a delete waits for a queue in which deaths go on.
const finishRounds = 1024

// finishDeadLetters forwards what has died in a queue that is about to be deleted,
// and reports whether the disk had room. The caller must not hold VHost.mu.
func (q *queueNode) finishDeadLetters() (hadRoom bool) {
	u := q.settings.Load().undertaker
	if u == nil {
		return true
	}
	u.running.Lock()
	defer u.running.Unlock()
	p, result := u.vhost.NewPublisher(nil), movedSome
	for round := 0; round < finishRounds && result == movedSome; round++ {
		result = u.burySome(p)
	}
	if result == foundNoRoom {
		u.vhost.logger.Warn("the disk is too full for dead letters, which go with their queue if a client deletes it", zap.String("queue", u.from.name))
	}
	return result != foundNoRoom
}

func (u *undertaker) run() {
	if u.move(u.vhost, u.burySome, u.resume) {
		u.from.queue.Wake() // it need not wait for the undertaker now
	}
}

func (u *undertaker) resume() {
	if !u.from.queue.Closed() {
		u.run()
	}
}

func (u *undertaker) burySome(p *Publisher) moved {
	all := u.from.queue.TakeDead()
	if len(all) == 0 {
		return movedAll
	}
	var buried []queue.Receipt
	var unroutable []queue.Dead
	var origin Origin
	generation, submitted := u.vhost.generation.Load(), 0
	for i, dead := range all {
		if dead.Message == nil || u.forward(p, dead, detour{}, &origin) {
			buried = append(buried, dead.Receipt)
		} else {
			unroutable = append(unroutable, dead)
		}
		if !p.Full() && i < len(all)-1 {
			continue
		}
		if !p.fitsOrDiscards() {
			u.from.queue.ReturnDead(all[submitted:])
			return foundNoRoom
		}
		p.Submit(map[*queue.Queue][]queue.Receipt{u.from.queue: buried})
		for _, dead := range unroutable {
			u.strand(dead, generation)
		}
		if buried, unroutable, submitted = buried[:0], unroutable[:0], i+1; p.Throttle() != nil {
			return movedAll
		}
	}
	return movedSome
}

func (u *undertaker) strand(dead queue.Dead, generation uint64) {
	if u.stranded == nil {
		u.stranded, u.generation = map[queue.Cause][]queue.Receipt{}, generation
		u.retryLater()
	}
	u.stranded[dead.Cause] = append(u.stranded[dead.Cause], dead.Receipt)
}

func (u *undertaker) retryLater() {
	time.AfterFunc(retryDeadLettersAfter, func() { u.vhost.background.spawn(u.retry) })
}

func (u *undertaker) retry() {
	u.running.Lock()
	defer u.running.Unlock()
	if u.vhost.generation.Load() == u.generation {
		u.retryLater()
		return
	}
	for cause, receipts := range u.stranded {
		u.from.queue.RetryDead(receipts, cause)
	}
	u.stranded = nil
}

// Reject stages the dead-lettering of a message that a transaction rejects, and
// reports whether it then only has to be settled.
func (p *Publisher) Reject(from *queue.Queue, receipt queue.Receipt) (staged bool, err error) {
	staged = true
	if u, forwards := from.Undertaker().(*undertaker); forwards {
		m, err := from.Copy(receipt)
		if err != nil {
			return false, err
		}
		staged = m == nil || u.forward(p, queue.Dead{Message: m, Receipt: receipt, Cause: queue.Rejected}, detour{}, &Origin{})
	}
	if p.rejected == nil {
		p.rejected = map[*queue.Queue]int{}
	}
	if staged {
		p.rejected[from]++
	}
	return staged, nil
}

// forward stages a dead letter, and reports false if it has to wait for a route.
func (u *undertaker) forward(p *Publisher, dead queue.Dead, how detour, origin *Origin) bool {
	to, e := u.to.Load(), envelopes.Get().(*envelope)
	defer e.release()
	letter, cycle := u.letter(dead, to, e)
	how.avoid, how.ignoresCopies, how.ignoresLimits = cycle, to.hasKey, to.atLeastOnce
	routed, looped := p.forward(letter, how, origin)
	if looped {
		u.vhost.logger.Warn("a dead letter was kept from a queue that it would circle back to", zap.String("queue", u.from.name))
	}
	return routed || looped || !to.atLeastOnce
}
