package simulation

import (
	"maps"
	"math/rand/v2"
	"slices"
)

// churn changes topology, publishes and commits transactions, one operation after
// another, and does the same to a model. A crash must leave the broker exactly as
// the model was after some operation, no earlier than the last that was answered.
type churn struct {
	next messageID
	// possible is the model after that operation, and after each one sent since.
	possible []*model
}

var (
	churnExchanges = []string{"x0", "x1", "x2"}
	churnQueues    = []string{"q0", "q1", "q2", "q3", "q4", "q5"}
	churnKeys      = []string{"a", "b"}
)

// maxHeld keeps audits short.
const maxHeld = 40

func newChurn(random *rand.Rand) *churn {
	return &churn{next: firstID(random, 0), possible: []*model{newModel()}}
}

func (ch *churn) now() *model { return ch.possible[len(ch.possible)-1] }

// propose notes an operation that is about to be sent.
func (ch *churn) propose(change func(*model)) {
	changed := ch.now().clone()
	change(changed)
	ch.possible = append(ch.possible, changed)
}

// perform is for an operation that the broker answers.
func (ch *churn) perform(change func(*model), request func() error) error {
	ch.propose(change)
	if err := request(); err != nil {
		return err
	}
	ch.possible = []*model{ch.now()}
	return nil
}

// declare gives the operations something to start on.
func (ch *churn) declare(c *client) (err error) {
	for i := 0; i < 40 && err == nil; i++ {
		err = ch.changeTopology(c)
	}
	// The first audit expects what a restart would leave.
	for _, name := range churnExchanges {
		if ch.now().exchanges[name].transient && err == nil {
			err = ch.toggleExchange(c, name)
		}
	}
	for _, name := range churnQueues {
		if q := ch.now().queues[name]; q != nil && q.transient && err == nil {
			err = ch.toggleQueue(c, name)
		}
	}
	return err
}

func (ch *churn) clients() []step { return []step{ch.step} }

func (ch *churn) step(c *client) error {
	name := pick(c.random, churnQueues...)
	q := ch.now().queues[name]
	switch choice := c.random.IntN(20); {
	case q != nil && (choice == 0 || len(q.held) > maxHeld):
		ch.propose(func(m *model) { m.beginPurge(name) })
		return ch.perform(func(m *model) { m.purge(name) }, func() error {
			_, err := c.QueuePurge(name, false)
			return err
		})
	case choice < 7:
		return ch.changeTopology(c)
	case choice < 11:
		return ch.publishAll(c, ch.compose(c.random, 1+c.random.IntN(8), 0))
	}
	return c.forked(ch.transact)
}

// changeTopology makes more than it removes, so that most things exist.
func (ch *churn) changeTopology(c *client) error {
	m, random := ch.now(), c.random
	exchange, queue := pick(random, churnExchanges...), pick(random, churnQueues...)
	_, exchangeExists := m.exchanges[exchange]
	b := binding{from: route{exchange, pick(random, churnKeys...)}, to: queue}
	switch other := pick(random, churnExchanges...); {
	case !exchangeExists || oneIn(random, 20):
		return ch.toggleExchange(c, exchange)
	case m.queues[queue] == nil || oneIn(random, 8) || (m.queues[queue].autoDelete && oneIn(random, 2)):
		return ch.toggleQueue(c, queue)
	case m.queues[queue].source != "": // a group cannot be bound
		if _, exists := m.exchanges[other]; !exists {
			return ch.toggleExchange(c, other)
		}
		b.to, b.toExchange = other, true
	}
	return ch.toggleBinding(c, b)
}

func (ch *churn) toggleExchange(c *client, name string) error {
	if _, exists := ch.now().exchanges[name]; exists {
		return ch.perform(func(m *model) { m.deleteExchange(name) }, func() error { return c.ExchangeDelete(name, false, false) })
	}
	kind := exchangeKind{transient: oneIn(c.random, 4), autoDelete: oneIn(c.random, 3)}
	if oneIn(c.random, 2) {
		kind.alternate = pick(c.random, churnExchanges...)
	}
	return ch.perform(func(m *model) { m.exchanges[name] = kind }, func() error { return kind.declare(c, name) })
}

func (ch *churn) toggleQueue(c *client, name string) error {
	if q := ch.now().queues[name]; q != nil {
		return ch.perform(func(m *model) { m.deleteQueue(name) }, func() error {
			if q.autoDelete {
				return abandon(c, name)
			}
			_, err := c.QueueDelete(name, false, false, false)
			return err
		})
	}
	kinds := []queueKind{
		{}, {transient: true}, {quorum: true}, {maxPriority: 3}, {autoDelete: true}, {expires: true},
		{stream: true}, {stream: true, maxLength: 15}, {stream: true, maxBytes: 2000},
	}
	for _, source := range churnQueues {
		if q := ch.now().queues[source]; q != nil && q.stream {
			kinds = append(kinds, queueKind{source: source})
		}
	}
	kind := pick(c.random, kinds...)
	return ch.perform(func(m *model) { m.declareQueue(name, kind) }, func() error { return kind.declare(c, name) })
}

// abandon has a queue's only consumer leave. The commit puts what follows from that on disk.
func abandon(c *client, queue string) error {
	if err := c.forked(func(c *client) error {
		_, err := c.subscribe(queue, "", 1, nil)
		return err
	}); err != nil {
		return err
	}
	return c.awaitCommit()
}

func (ch *churn) toggleBinding(c *client, b binding) error {
	bound := ch.now().bindings[b]
	return ch.perform(func(m *model) {
		if m.bindings[b] = true; bound {
			m.unbind(func(other binding) bool { return other == b })
		}
	}, func() error { return b.set(c, !bound) })
}

func (b binding) set(c *client, bound bool) error {
	switch {
	case b.toExchange && bound:
		return c.ExchangeBind(b.to, b.from.key, b.from.exchange, false, nil)
	case b.toExchange:
		return c.ExchangeUnbind(b.to, b.from.key, b.from.exchange, false, nil)
	case bound:
		return c.QueueBind(b.to, b.from.key, b.from.exchange, false, nil)
	}
	return c.QueueUnbind(b.to, b.from.key, b.from.exchange, nil)
}

func (ch *churn) newMessage(to route, traits messageID) outgoing {
	ch.next++
	return outgoing{ch.next | traits, to}
}

// compose returns n messages for the exchanges that exist.
func (ch *churn) compose(random *rand.Rand, n int, traits messageID) (messages []outgoing) {
	exchanges := slices.Sorted(maps.Keys(ch.now().exchanges))
	for len(exchanges) > 0 && len(messages) < n {
		messages = append(messages, ch.newMessage(route{pick(random, exchanges...), pick(random, churnKeys...)}, traits))
	}
	return messages
}

func (ch *churn) publishAll(c *client, messages []outgoing) error {
	for _, message := range messages {
		ch.propose(func(m *model) { m.publish(message) })
	}
	confirmed, err := c.publishAll(messages)
	ch.possible = ch.possible[confirmed:]
	return err
}
