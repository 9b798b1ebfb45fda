package simulation

import (
	"errors"
	"fmt"
	"maps"
	"math"
	"slices"

	amqp "github.com/rabbitmq/amqp091-go"
)

// sighting is what a restarted broker shows of churn's topology.
type sighting struct {
	exchanges, queues []string
	held              map[string][]received
	positions         map[string]int64
}

func (ch *churn) audit(c *client) error {
	for _, m := range ch.possible {
		m.restart()
	}
	seen, err := ch.look(c)
	if err != nil {
		return err
	}
	var fitting []*model
	var mismatches error
	for i, m := range ch.possible {
		if err := seen.match(m); err != nil {
			mismatches = errors.Join(mismatches, fmt.Errorf("with %d unanswered operations done: %w", i, err))
		} else {
			fitting = append(fitting, m)
		}
	}
	if len(fitting) == 0 {
		return fmt.Errorf("the broker is in no state that it could have crashed in:\n%w", mismatches)
	}
	// The broker refuses these unless it has kept the flags and the arguments.
	for name, kind := range fitting[0].exchanges {
		if err := kind.declare(c, name); err != nil {
			return err
		}
	}
	return ch.adopt(c, fitting[0], fitting[len(fitting)-1])
}

// adopt goes on from the later of two models that fit. They can differ in a binding
// that no probe shows, as it leads nowhere new, so it is made, which unlike
// removing it can auto-delete nothing.
func (ch *churn) adopt(c *client, earlier, later *model) (err error) {
	for _, q := range later.queues {
		q.noteDelivered(len(q.held))
	}
	ch.possible = []*model{later}
	for _, m := range []*model{earlier, later} {
		for b := range m.bindings {
			if earlier.bindings[b] != later.bindings[b] {
				later.bindings[b], err = true, errors.Join(err, b.set(c, true))
			}
		}
	}
	return err
}

func (ch *churn) look(c *client) (seen sighting, err error) {
	if seen.exchanges, err = existing(c, churnExchanges, func(c *client, name string) error {
		return c.ExchangeDeclarePassive(name, "direct", true, false, false, false, nil)
	}); err != nil {
		return seen, err
	}
	if seen.queues, err = existing(c, churnQueues, func(c *client, name string) error {
		_, err := c.count(name)
		return err
	}); err != nil {
		return seen, err
	}
	if err := ch.probe(c, seen); err != nil {
		return seen, err
	}
	seen.held, seen.positions = map[string][]received{}, map[string]int64{}
	for _, name := range seen.queues {
		if err := seen.read(c, name, ch.kindOf(name)); err != nil {
			return seen, err
		}
	}
	return seen, nil
}

// existing returns the names that a passive declare finds.
func existing(c *client, names []string, declare func(*client, string) error) (found []string, err error) {
	for _, name := range names {
		err := c.forked(func(c *client) error { return declare(c, name) })
		if err == nil {
			found = append(found, name)
		} else if !refusedWith(err, amqp.NotFound) {
			return nil, err
		}
	}
	return found, nil
}

// kindOf can use any model that has the queue, as it takes two answered
// operations to change its kind.
func (ch *churn) kindOf(name string) queueKind {
	for _, m := range ch.possible {
		if q := m.queues[name]; q != nil {
			return q.queueKind
		}
	}
	return queueKind{}
}

// probe sends a message by every route, so that contents give the bindings away,
// and one to each stream, so that its position has something to read.
func (ch *churn) probe(c *client, seen sighting) error {
	var probes []outgoing
	for _, exchange := range seen.exchanges {
		for _, key := range churnKeys {
			probes = append(probes, ch.newMessage(route{exchange, key}, 0))
		}
	}
	for _, name := range seen.queues {
		if ch.kindOf(name).stream {
			probes = append(probes, ch.newMessage(route{key: name}, slight))
		}
	}
	for _, m := range ch.possible {
		for _, probe := range probes {
			m.publish(probe)
		}
	}
	_, err := c.publishAll(probes)
	return err
}

func (s sighting) read(c *client, name string, kind queueKind) (err error) {
	// The broker refuses this unless it has kept the arguments.
	if err := kind.declare(c, name); err != nil {
		return err
	}
	switch {
	// A group's count may include what retention has taken, and a consumer would auto-delete.
	case kind.source != "" || kind.autoDelete:
		return c.forked(func(c *client) (err error) {
			s.held[name], err = c.take(name, math.MaxInt)
			return err
		})
	case !kind.stream:
		s.held[name], err = c.peekAll(name, nil)
		return err
	}
	if s.held[name], err = c.peekAll(name, fromFirst); err != nil {
		return err
	}
	next, err := c.peek(name, positionOf(name), 1, fromPosition)
	if err == nil {
		s.positions[name] = next[0].offset
	}
	return err
}

func (s sighting) match(m *model) error {
	if want := slices.Sorted(maps.Keys(m.exchanges)); !slices.Equal(s.exchanges, want) {
		return fmt.Errorf("%w: the exchanges are %v, want %v", errBroken, s.exchanges, want)
	}
	if want := slices.Sorted(maps.Keys(m.queues)); !slices.Equal(s.queues, want) {
		return fmt.Errorf("%w: the queues are %v, want %v", errBroken, s.queues, want)
	}
	for _, name := range s.queues {
		q := m.queues[name]
		q.resolve(idsOf(s.held[name]))
		if err := matchEntries(fmt.Sprintf("%s %+v", name, q.queueKind), s.held[name], q.held); err != nil {
			return err
		}
		if q.stream && s.positions[name] != q.position {
			return fmt.Errorf("%w: the position in %s is %d, want %d", errBroken, name, s.positions[name], q.position)
		}
	}
	return nil
}
