package simulation

import "slices"

// transact acknowledges messages of queues, groups and positions, and publishes,
// all as one operation. Closing the channel afterwards requeues the rest.
func (ch *churn) transact(c *client) error {
	if err := c.Tx(); err != nil {
		return err
	}
	var effects []func(*model)
	for _, name := range churnQueues {
		q := ch.now().queues[name]
		if q == nil || oneIn(c.random, 2) {
			continue
		}
		acknowledge := acknowledgeInQueue
		if q.stream {
			acknowledge = acknowledgeAtPosition
		}
		effect, err := acknowledge(c, name, q)
		if err != nil {
			return err
		}
		effects = append(effects, effect)
	}
	messages := ch.compose(c.random, c.random.IntN(5), 0)
	if oneIn(c.random, 60) { // more than the store likes to put in one commit
		messages = ch.compose(c.random, 12, bulky)
	}
	for _, message := range messages {
		if _, err := c.publish(message); err != nil {
			return err
		}
		effects = append(effects, func(m *model) { m.publish(message) })
	}
	if oneIn(c.random, 8) {
		return c.TxRollback()
	}
	return ch.perform(func(m *model) {
		for _, effect := range effects {
			effect(m)
		}
	}, c.TxCommit)
}

func acknowledgeInQueue(c *client, name string, q *queueModel) (effect func(*model), err error) {
	limit := 1 + c.random.IntN(4)
	taken, err := c.take(name, limit)
	if err != nil {
		q.noteDelivered(min(len(taken), len(q.held)))
		return nil, err
	}
	if err := matchEntries(name, taken, q.held[:min(limit, len(q.held))]); err != nil {
		return nil, err
	}
	q.noteDelivered(len(taken))
	var gone []messageID
	for _, r := range taken {
		if oneIn(c.random, 4) {
			continue
		}
		if err := r.Ack(false); err != nil {
			return nil, err
		}
		gone = append(gone, r.id)
	}
	return func(m *model) { m.queues[name].drop(func(e entry) bool { return slices.Contains(gone, e.id) }) }, nil
}

// positionOf is the consumer tag that a stream's position is stored under.
func positionOf(stream string) string { return "reader of " + stream }

// acknowledgeAtPosition may leave a message out, and the position must stop there.
func acknowledgeAtPosition(c *client, name string, q *queueModel) (effect func(*model), err error) {
	limit, position := 1+c.random.IntN(8), q.position
	deliveries, err := c.subscribe(name, positionOf(name), limit, fromPosition)
	if err != nil {
		return nil, err
	}
	unread := q.held[q.position-q.head():]
	for _, e := range unread[:min(limit, len(unread))] {
		r, err := deliveries.next()
		if err == nil {
			err = matchEntries(positionOf(name), []received{r}, []entry{e})
		}
		if err == nil && !oneIn(c.random, 8) {
			if err = r.Ack(false); position == e.offset {
				position++
			}
		}
		if err != nil {
			return nil, err
		}
	}
	return func(m *model) { m.queues[name].position = position }, nil
}
