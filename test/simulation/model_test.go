package simulation

import (
	"fmt"
	"maps"
	"slices"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// queueKind is how a queue was declared.
type queueKind struct {
	transient, quorum, stream bool
	autoDelete                bool
	expires                   bool // but not within a run
	maxPriority               uint8
	maxLength, maxBytes       int    // of a stream; 0 is no limit
	source                    string // of a group
}

func (k queueKind) arguments() amqp.Table {
	switch {
	case k.quorum:
		return uncountedQuorum
	case k.maxPriority > 0:
		return amqp.Table{"x-max-priority": int(k.maxPriority)}
	case k.maxLength > 0:
		return streamWith(amqp.Table{"x-max-length": k.maxLength})
	case k.maxBytes > 0:
		return streamWith(amqp.Table{"x-max-length-bytes": k.maxBytes})
	case k.expires:
		return amqp.Table{"x-expires": time.Hour.Milliseconds()}
	case k.stream:
		return streamWith(nil)
	case k.source != "":
		return amqp.Table{"x-source-stream": k.source}
	}
	return nil
}

func (k queueKind) declare(c *client, name string) error {
	_, err := c.QueueDeclare(name, !k.transient, k.autoDelete, false, false, k.arguments())
	return err
}

// exchangeKind is how an exchange was declared.
type exchangeKind struct {
	transient, autoDelete bool
	alternate             string // which need not exist
}

func (k exchangeKind) declare(c *client, name string) error {
	arguments := amqp.Table{}
	if k.alternate != "" {
		arguments["alternate-exchange"] = k.alternate
	}
	return c.ExchangeDeclare(name, "direct", !k.transient, k.autoDelete, false, false, arguments)
}

type entry struct {
	id        messageID
	offset    int64
	delivered bool
	doubtful  bool // a purge that was cut short may have taken it
}

type queueModel struct {
	queueKind
	held          []entry // in the order of delivery
	end, position int64   // of a stream
}

func (q *queueModel) head() int64 { return q.end - int64(len(q.held)) }

func (q *queueModel) drop(gone func(entry) bool) { q.held = slices.DeleteFunc(q.held, gone) }

type binding struct {
	from       route
	to         string
	toExchange bool
}

// model is a plain broker with direct exchanges, one client and no disk.
type model struct {
	exchanges map[string]exchangeKind
	queues    map[string]*queueModel
	bindings  map[binding]bool
}

func newModel() *model {
	return &model{map[string]exchangeKind{}, map[string]*queueModel{}, map[binding]bool{}}
}

func (m *model) clone() *model {
	copied := &model{maps.Clone(m.exchanges), map[string]*queueModel{}, maps.Clone(m.bindings)}
	for name, q := range m.queues {
		copied.queues[name] = &queueModel{q.queueKind, slices.Clone(q.held), q.end, q.position}
	}
	return copied
}

func (m *model) declareQueue(name string, kind queueKind) {
	q := &queueModel{queueKind: kind}
	if kind.source != "" {
		q.held = slices.Clone(m.queues[kind.source].held)
	}
	m.queues[name] = q
}

func (m *model) groupsOf(stream string) map[string]*queueModel {
	groups := maps.Clone(m.queues)
	maps.DeleteFunc(groups, func(_ string, q *queueModel) bool { return q.source != stream })
	return groups
}

func (m *model) deleteQueue(name string) {
	delete(m.queues, name)
	m.unbind(func(b binding) bool { return b.to == name })
	for group := range m.groupsOf(name) {
		delete(m.queues, group)
	}
}

func (m *model) deleteExchange(name string) {
	delete(m.exchanges, name)
	m.unbind(func(b binding) bool { return b.to == name || b.from.exchange == name })
}

// unbind also deletes each auto-delete exchange that loses its last binding.
func (m *model) unbind(gone func(binding) bool) {
	for b := range m.bindings {
		if !gone(b) {
			continue
		}
		delete(m.bindings, b)
		used := false
		for other := range m.bindings {
			used = used || other.from.exchange == b.from.exchange
		}
		if !used && m.exchanges[b.from.exchange].autoDelete {
			m.deleteExchange(b.from.exchange)
		}
	}
}

func (m *model) purge(name string) { m.keepNewest(name, 0) }

// beginPurge allows for a queue's purge taking more than one commit. Only its
// answer promises anything.
func (m *model) beginPurge(name string) {
	q := m.queues[name]
	for i := range q.held {
		q.held[i].doubtful = !q.stream
	}
}

// resolve settles what a purge has left in doubt, by what the queue turns out to hold.
func (q *queueModel) resolve(found []messageID) {
	q.drop(func(e entry) bool { return e.doubtful && !slices.Contains(found, e.id) })
	for i := range q.held {
		q.held[i].doubtful = false
	}
}

// keepNewest also moves the groups and the position of a stream past what is gone.
func (m *model) keepNewest(name string, n int) {
	q := m.queues[name]
	q.held = q.held[max(0, len(q.held)-n):]
	q.position = max(q.position, q.head())
	for _, group := range m.groupsOf(name) {
		group.drop(func(e entry) bool { return e.offset < q.head() })
	}
}

func (m *model) publish(message outgoing) {
	if message.to.exchange == "" {
		m.enqueue(message.to.key, message.id)
		return
	}
	reached := map[string]bool{message.to.exchange: true}
	for pending := []string{message.to.exchange}; len(pending) > 0; pending = pending[1:] {
		for _, b := range m.matches(route{pending[0], message.to.key}) {
			if reached[b.to] {
				continue
			}
			if reached[b.to] = true; b.toExchange {
				pending = append(pending, b.to)
			} else {
				m.enqueue(b.to, message.id)
			}
		}
	}
}

// matches treats the alternate exchange as a binding of last resort.
func (m *model) matches(from route) (found []binding) {
	for b := range m.bindings {
		if b.from == from {
			found = append(found, b)
		}
	}
	if alternate := m.exchanges[from.exchange].alternate; found == nil && alternate != "" {
		return []binding{{from, alternate, true}}
	}
	return found
}

func (m *model) enqueue(name string, id messageID) {
	q := m.queues[name]
	if q == nil {
		return
	}
	if !q.stream {
		at := len(q.held)
		for at > 0 && min(q.held[at-1].id.priority(), q.maxPriority) < min(id.priority(), q.maxPriority) {
			at--
		}
		q.held = slices.Insert(q.held, at, entry{id: id, offset: noOffset})
		return
	}
	added := entry{id: id, offset: q.end}
	q.held, q.end = append(q.held, added), q.end+1
	for _, group := range m.groupsOf(name) {
		group.held = append(group.held, added)
	}
	if q.maxLength > 0 {
		m.keepNewest(name, q.maxLength)
	}
	for q.maxBytes > 0 && bodyBytes(idsOfEntries(q.held)) > q.maxBytes {
		m.keepNewest(name, len(q.held)-1)
	}
}

// restart drops all that is not durable. That auto-deletes nothing.
func (m *model) restart() {
	maps.DeleteFunc(m.bindings, func(b binding, _ bool) bool {
		return m.exchanges[b.from.exchange].transient || m.exchanges[b.to].transient || (!b.toExchange && m.queues[b.to].transient)
	})
	for name, kind := range m.exchanges {
		if kind.transient {
			m.deleteExchange(name)
		}
	}
	for name, q := range m.queues {
		if q.transient {
			m.deleteQueue(name)
		} else if !q.quorum {
			q.drop(func(e entry) bool { return e.offset == noOffset && !e.id.persistent() })
		}
	}
}

func idsOfEntries(all []entry) []messageID {
	ids := make([]messageID, len(all))
	for i, e := range all {
		ids[i] = e.id
	}
	return ids
}

// matchEntries compares deliveries with the entries that they should be.
func matchEntries(queue string, got []received, want []entry) error {
	if err := sameIDs(queue, idsOf(got), idsOfEntries(want)); err != nil {
		return err
	}
	for i, e := range want {
		if got[i].offset != e.offset {
			return fmt.Errorf("%w: %v has offset %d in %s, want %d", errBroken, e.id, got[i].offset, queue, e.offset)
		}
		if e.delivered && !got[i].Redelivered {
			return fmt.Errorf("%w: %v came back from %s without the redelivered flag", errBroken, e.id, queue)
		}
	}
	return nil
}

// noteDelivered marks the first n messages of a queue or a group.
func (q *queueModel) noteDelivered(n int) {
	for i := range q.held[:n] {
		q.held[i].delivered = !q.stream
	}
}
