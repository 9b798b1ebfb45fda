package test

import (
	"slices"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const noGroups = "RabbitMQ has no consumer groups"

func groupArgs(stream string, extra amqp.Table) amqp.Table {
	return merged(amqp.Table{"x-source-stream": stream}, extra)
}

func (c *client) group(stream string, args amqp.Table) string {
	c.t.Helper()
	return c.queueWith(groupArgs(stream, args))
}

func declaringGroup(args amqp.Table) func(*client) error {
	return func(c *client) error { return errorOf(c.tryQueue(groupArgs(c.stream(), args))) }
}

func TestWhereAGroupStarts(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noGroups)
	const next = 10
	for _, tc := range []struct {
		name  string
		args  amqp.Table
		start int
	}{
		{"absent", nil, 0},
		{"first", from("first"), 0},
		{"last", from("last"), next - 1},
		{"next", from("next"), next},
		{"offset", from(4), 4},
		{"past the end", from(1000), next},
		{"the last three", from(-3), next - 3},
		{"interval", from("1h"), 0},
		{"timestamp in the future", from(time.Now().Add(time.Hour)), next},
		{"typed classic", amqp.Table{"x-queue-type": "classic"}, 0},
		{"typed quorum", amqp.Table{"x-queue-type": "quorum"}, 0},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			stream := c.stream(numbers(0, next)...)
			group := c.group(stream, tc.args)
			c.fill(stream, numbers(next, next+2)...)
			again, err := c.QueueDeclare(group, true, false, false, false, groupArgs(stream, tc.args))
			must(t, err)
			wantEqual(t, "lag", again.Messages, next+2-tc.start)
			wantSkipped(t, c.consume(group).wantOffsets(tc.start, next+2), 0)
		})
	}
}

func TestGroupIsConsumedLikeAQueue(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noGroups)
	run(t, "consumers compete", func(t *testing.T, c *client) {
		stream := c.stream()
		group := c.group(stream, nil)
		workers := []*consumer{c.read(group, 2, nil), connect(t).read(group, 2, nil), connect(t).read(group, 2, nil)}
		c.fill(stream, numbers(0, 8)...)
		var got []amqp.Delivery
		for _, worker := range workers {
			got = append(got, worker.next(), worker.next())
		}
		wantEqual(t, "deliveries", slices.Sorted(slices.Values(labels(got))), numbers(0, 6))
		wantEqual(t, "group", c.inspect(group), amqp.Queue{Name: group, Messages: 2, Consumers: 3})
	})
	run(t, "acks in any order", func(t *testing.T, c *client) {
		group := c.group(c.stream(numbers(0, 6)...), nil)
		worker := c.channel().read(group, 10, nil)
		got := worker.wantOffsets(0, 6)
		must(t, worker.client.ack(got[5], got[1]))
		must(t, got[3].Reject(false))
		worker.leave()
		c.awaitReady(group, 3)
		c.wantDrained(group, "0*", "2*", "4*")
	})
	run(t, "get and requeue", func(t *testing.T, c *client) {
		group := c.group(c.stream("0", "1", "2"), nil)
		c.get(group)
		must(t, c.get(group).Reject(true))
		again := c.get(group)
		wantEqual(t, "message", label(again.Body, again.Redelivered), "1*")
		wantEqual[fieldValue](t, "offset", again.Headers["x-stream-offset"], int64(1))
		wantEqual(t, "messages left", again.MessageCount, 1)
	})
	run(t, "no-ack", func(_ *testing.T, c *client) {
		group := c.group(c.stream("0", "1"), nil)
		worker := c.channel().consumeWith(group, consumeOptions{autoAck: true})
		worker.wantOffsets(0, 2)
		worker.leave()
		c.wantDrained(group)
	})
	run(t, "the message is the stream's", func(t *testing.T, c *client) {
		exchange, stream, want := c.exchange("topic", nil), c.stream(), everyProperty()
		c.bind(stream, exchange, "#")
		c.publishConfirmed(exchange, "order.eu", want)
		got := c.get(c.group(stream, nil))
		want.Headers = merged(want.Headers, from(int64(0)))
		wantEqual(t, "origin", []string{got.Exchange, got.RoutingKey}, []string{exchange, "order.eu"})
		wantEqual(t, "message", asPublished(got), want)
	})
	run(t, "a filtered count is an upper bound", func(t *testing.T, c *client) {
		stream := c.stream()
		group := c.group(stream, amqp.Table{filter: "eu"})
		c.publishConfirmed("", stream, text("other"), withHeader(filterValue, "eu", "eu"), text("other"))
		if count := c.inspect(group).Messages; count < 1 || count > 3 {
			t.Fatalf("the count is %d, with one match among three messages", count)
		}
		c.wantDrained(group, "eu")
		c.wantReady(group, 0)
	})
}

func TestGroupAndItsStream(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noGroups)
	for name, use := range map[string]func(c *client, group string){
		"draining": func(c *client, group string) { c.wantDrained(group, "0", "1", "2") },
		"purging":  func(c *client, group string) { c.wantPurged(group, 3) },
		"deleting": func(c *client, group string) { must(c.t, errorOf(c.QueueDelete(group, false, false, false))) },
	} {
		run(t, name+" one group leaves the rest", func(_ *testing.T, c *client) {
			stream := c.stream("0", "1", "2")
			group, other := c.group(stream, nil), c.group(stream, nil)
			use(c, group)
			c.wantDrained(other, "0", "1", "2")
			c.read(stream, 10, from("first")).wantOffsets(0, 3)
		})
	}
	run(t, "a purge skips to the end", func(t *testing.T, c *client) {
		stream := c.stream("0", "1", "2")
		group := c.group(stream, nil)
		held := c.get(group)
		c.wantPurged(group, 2)
		c.fill(stream, "3")
		must(t, held.Reject(true))
		c.wantDrained(group, "0*", "3")
	})
	run(t, "declared anew, it starts again", func(t *testing.T, c *client) {
		stream := c.stream("0", "1")
		group := c.group(stream, nil)
		c.wantDrained(group, "0", "1")
		must(t, errorOf(c.QueueDelete(group, false, false, false)))
		must(t, errorOf(c.QueueDeclare(group, true, false, false, false, groupArgs(stream, nil))))
		c.wantDrained(group, "0", "1")
	})
	run(t, "a publish to it is unroutable", func(t *testing.T, c *client) {
		stream := c.stream()
		group := c.group(stream, nil)
		wantEqual(t, "routed", c.routes("", group, text("stray")), false)
		c.wantReady(group, 0)
		c.wantReady(stream, 0)
	})
	run(t, "auto-delete", func(t *testing.T, c *client) {
		stream, group := c.stream(), queueName(t)
		must(t, errorOf(c.QueueDeclare(group, true, true, false, false, groupArgs(stream, nil))))
		c.consume(group).cancel()
		eventually(t, "the group is gone", func() bool { return !c.hasQueue(group) })
		must(t, errorOf(c.QueueDelete(stream, true, false, false)))
	})
	run(t, "deleting the stream deletes its groups", func(t *testing.T, c *client) {
		stream := c.stream("0")
		busy, idle, worker := c.group(stream, nil), c.group(stream, nil), connect(t)
		cancelled, consumer := worker.NotifyCancel(make(chan string, 1)), worker.consume(busy)
		held := consumer.wantOffsets(0, 1)[0]
		must(t, errorOf(c.QueueDelete(stream, false, false, false)))
		wantEqual(t, "cancelled consumer", await(t, "basic.cancel", cancelled), consumer.tag)
		wantEqual(t, "groups exist", []bool{c.hasQueue(busy), c.hasQueue(idle)}, []bool{false, false})
		must(t, held.Ack(false))
		worker.roundTrip()
	})
}

func TestGroupRefusals(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, noGroups)
	refused := channelError(406)
	over := func(source func(*client) string) func(*client) error {
		return func(c *client) error { return errorOf(c.tryQueue(groupArgs(source(c), nil))) }
	}
	flags := func(durable, exclusive bool) func(*client) error {
		return func(c *client) error {
			return errorOf(c.QueueDeclare(uniqueName(), durable, false, exclusive, false, groupArgs(c.stream(), nil)))
		}
	}
	newGroup := func(c *client) string { return c.group(c.stream(), nil) }
	refusals := []refusal{
		{"missing source", channelError(404), over(func(*client) string { return uniqueName() })},
		{"a queue as source", refused, over(func(c *client) string { return c.queue() })},
		{"a group as source", refused, over(newGroup)},
		{"transient", precondition("durable"), flags(false, false)},
		{"exclusive", precondition("exclusive"), flags(true, true)},
		{"typed stream", refused, declaringGroup(streamArgs(nil))},
		{"binding", refused, func(c *client) error { return c.QueueBind(newGroup(c), "", "amq.fanout", false, nil) }},
		{"again as a queue", precondition("x-source-stream"), func(c *client) error {
			return errorOf(c.QueueDeclare(newGroup(c), true, false, false, false, nil))
		}},
		{"again on another stream", precondition("x-source-stream"), func(c *client) error {
			return errorOf(c.QueueDeclare(newGroup(c), true, false, false, false, groupArgs(c.stream(), nil)))
		}},
		{"deleting its stream if unused", refused, func(c *client) error {
			stream := c.stream()
			c.group(stream, nil)
			return errorOf(c.QueueDelete(stream, true, false, false))
		}},
	}
	for _, arg := range []argument{
		{"x-source-stream", 7}, {"x-stream-offset", "oldest"}, {"x-max-priority", 5}, {"x-max-length", 10},
		{"x-max-length-bytes", 1000}, {"x-max-age", "1h"}, {deduplication, true},
	} {
		refusals = append(refusals, refusal{arg.String(), precondition(arg.name), declaringGroup(arg.table())})
	}
	selectors := []argument{{"x-stream-offset", "next"}, {filter, "eu"}, {topic, "order.#"}}
	for _, arg := range selectors {
		refusals = append(refusals, refusal{"consumer with " + arg.String(), precondition(arg.name), func(c *client) error {
			return errorOf(c.tryConsume(newGroup(c), consumeOptions{args: arg.table()}))
		}})
	}
	for _, arg := range append(selectors, argument{orderBy, "routing-key"}) {
		refusals = append(refusals, refusal{"again with " + arg.String(), precondition(arg.name), func(c *client) error {
			stream := c.stream()
			return errorOf(c.QueueDeclare(c.group(stream, nil), true, false, false, false, groupArgs(stream, arg.table())))
		}})
	}
	testRefusals(t, refusals)
}
