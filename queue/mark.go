package queue

import "github.com/sluicemq/sluice/store"

// The step doubles with each reservation, so a quiet queue flags few messages
// after a crash and a busy one seldom writes its mark.
const (
	firstMarkStep = 256
	maxMarkStep   = 128 << 10
)

// deliveredMark keeps the redelivered flag honest across a crash. A durable
// message is handed out only below a mark that is already synced, so everything
// that may have been seen is below the mark that a restart finds.
type deliveredMark struct {
	store *store.Store
	set   func(mark uint64) store.Ticket
	wake  func()

	beforeRestart uint64 // messages below it may have been delivered by an earlier run
	synced        uint64
	asked         uint64
	ticket        store.Ticket // of asked
	step          uint64
}

func newDeliveredMark(q *Queue, log *store.Log, stored uint64, set func(uint64) store.Ticket) *deliveredMark {
	return &deliveredMark{
		store: q.store, set: set, wake: q.wake, step: firstMarkStep,
		beforeRestart: min(stored, log.End()), synced: stored, asked: stored,
	}
}

// cover reserves ahead of offset. If it returns a ticket, the message has to
// wait for it, and the queue is woken then.
func (m *deliveredMark) cover(offset uint64) (redelivered bool, mustWait store.Ticket) {
	for offset+m.step/4 >= m.synced {
		if m.asked == m.synced {
			m.asked = max(offset, m.synced) + m.step
			m.step = min(2*m.step, maxMarkStep)
			m.ticket = m.set(m.asked)
			m.store.Notify(m.ticket, m, 0)
		}
		if !m.store.Done(m.ticket) {
			if offset >= m.synced {
				mustWait = m.ticket
			}
			break
		}
		m.synced = m.asked
	}
	return offset < m.beforeRestart, mustWait
}

// Committed implements store.Waiter.
func (m *deliveredMark) Committed(uint64) { m.wake() }

// close stores the exact mark, so that a clean restart flags nothing needlessly.
func (m *deliveredMark) close(cursor uint64) {
	if exact := max(cursor, m.beforeRestart); exact < m.asked {
		m.set(exact)
	}
}
