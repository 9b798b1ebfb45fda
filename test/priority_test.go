package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	maxPriority  = "x-max-priority"
	singleActive = "x-single-active-consumer"
)

// ranked makes messages whose priority is the first digit of the body.
func ranked(bodies ...string) []amqp.Publishing {
	messages := make([]amqp.Publishing, len(bodies))
	for i, body := range bodies {
		messages[i] = persistent(body)
		messages[i].Priority = body[0] - '0'
	}
	return messages
}

func TestPriorityQueue(t *testing.T) {
	t.Parallel()
	sent, levels := ranked("0a", "5a", "1a", "9a", "5b", "0b"), amqp.Table{maxPriority: 5}
	for name, tc := range map[string]struct {
		args amqp.Table
		want []string
	}{
		"every level":       {amqp.Table{maxPriority: 255}, []string{"9a", "5a", "5b", "1a", "0a", "0b"}},
		"above the maximum": {levels, []string{"5a", "9a", "5b", "1a", "0a", "0b"}},
		"zero acts as one":  {amqp.Table{maxPriority: 0}, []string{"5a", "1a", "9a", "5b", "0a", "0b"}},
		"without a maximum": {nil, []string{"0a", "5a", "1a", "9a", "5b", "0b"}},
	} {
		runKinds(t, name, onlyClassic, tc.args, func(t *testing.T, s subject) {
			s.send(sent...)
			s.wantReady(s.name, len(sent))
			for _, got := range s.consume(s.name).want(tc.want...) {
				wantEqual(t, "priority", got.Priority, got.Body[0]-'0')
			}
		})
	}
	runKinds(t, "a requeue goes back to its level", onlyClassic, levels, func(t *testing.T, s subject) {
		s.send(ranked("1a", "1b", "3a", "3b")...)
		s.get(s.name)
		s.get(s.name)
		last := s.get(s.name)
		s.send(ranked("2a", "3c", "4a")...)
		must(t, last.Nack(true, true))
		s.wantDrained(s.name, "4a", "3a*", "3b*", "3c", "2a", "1a*", "1b")
	})
	runKinds(t, "a latecomer overtakes the backlog", onlyClassic, levels, func(t *testing.T, s subject) {
		s.send(ranked("0a", "0b")...)
		worker := s.read(s.name, 1, nil)
		held := worker.want("0a")[0]
		s.send(ranked("5a")...)
		must(t, held.Ack(false))
		worker.work("5a", "0b")
	})
	runKinds(t, "a purge covers every level", onlyClassic, levels, func(_ *testing.T, s subject) {
		s.send(sent...)
		s.wantPurged(s.name, len(sent))
		s.wantDrained(s.name)
	})
	runKinds(t, "expiry covers every level", onlyClassic, merged(levels, amqp.Table{messageTTL: soon}), func(_ *testing.T, s subject) {
		s.send(sent...)
		s.awaitReady(s.dead, len(sent))
		s.wantDrained(s.name)
	})
	runKinds(t, "the head that overflows is the highest", onlyClassic, merged(levels, amqp.Table{lengthLimit: 2}), func(_ *testing.T, s subject) {
		s.send(ranked("1a", "5a", "3a")...)
		s.wantDead("maxlen", "5a")
		s.wantDrained(s.name, "3a", "1a")
	})
}

func TestConsumerPriorities(t *testing.T) {
	t.Parallel()
	runKinds(t, "the highest with room is served", everyKind, nil, func(t *testing.T, s subject) {
		low := s.channel().read(s.name, 5, amqp.Table{"x-priority": -1})
		usual := s.channel().read(s.name, 1, nil)
		high := s.channel().read(s.name, 2, amqp.Table{"x-priority": 10})
		s.put(numbers(0, 4)...)
		held := high.want("0", "1")
		usual.want("2")
		low.want("3")
		must(t, held[0].Reject(true))
		high.want("0*")
	})
	runKinds(t, "zero is the default", everyKind, nil, func(_ *testing.T, s subject) {
		first, second := s.read(s.name, 5, amqp.Table{"x-priority": 0}), s.read(s.name, 5, nil)
		s.put("a", "a")
		first.want("a")
		second.want("a")
	})
}

func TestSingleActiveConsumer(t *testing.T) {
	t.Parallel()
	single := amqp.Table{singleActive: true}
	for name, tc := range map[string]struct {
		leave func(*consumer)
		next  []string
	}{
		"cancels":     {func(c *consumer) { c.cancel(); must(c.client.t, c.client.Ack(2, true)) }, []string{"c"}},
		"disconnects": {func(c *consumer) { c.client.die() }, []string{"a*", "b*", "c"}},
	} {
		runKinds(t, "the next takes over when it "+name, everyKind, single, func(t *testing.T, s subject) {
			active := connect(t).read(s.name, 2, nil)
			second, third := s.channel().read(s.name, 5, nil), s.channel().read(s.name, 5, nil)
			s.put("a", "b", "c")
			active.want("a", "b")
			s.wantReady(s.name, 1)
			if s.kind != quorumQueue { // for which RabbitMQ counts only the active one
				wantEqual(t, "consumers", s.inspect(s.name).Consumers, 3)
			}
			tc.leave(active)
			second.want(tc.next...)
			third.cancel()
		})
	}
	runKinds(t, "false shares the work", everyKind, amqp.Table{singleActive: false}, func(_ *testing.T, s subject) {
		first, second := s.read(s.name, 1, nil), s.read(s.name, 1, nil)
		s.put("a", "a")
		first.want("a")
		second.want("a")
	})
}
