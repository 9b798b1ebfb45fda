package test

import (
	"strings"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	deduplication = "x-message-deduplication"
	dedupHeader   = "x-deduplication-header"
	keepsBoth     = "RabbitMQ stores both copies"
)

var deduplicating = amqp.Table{deduplication: true}

// once is a message whose body is also its deduplication key.
func once(key string) amqp.Publishing { return withHeader(dedupHeader, key, key) }

// gate is an exchange and its one destination, one of which deduplicates.
type gate struct {
	*client
	exchange string
	output   *consumer
}

// runGates runs the test with the arguments on an exchange, a queue and a stream.
func runGates(t *testing.T, name string, args amqp.Table, test func(t *testing.T, g gate)) {
	t.Helper()
	for place, on := range map[string]struct{ exchange, queue amqp.Table }{
		"exchange": {exchange: args}, "queue": {queue: args}, "stream": {queue: streamArgs(args)},
	} {
		run(t, name+"/"+place, func(t *testing.T, c *client) {
			exchange, queue := c.exchange("fanout", on.exchange), c.queueWith(on.queue)
			c.bind(queue, exchange, "")
			test(t, gate{c, exchange, c.read(queue, 1000, nil)})
		})
	}
}

// passed publishes the messages and returns those that got through. Each must
// be confirmed, and none returned.
func (g gate) passed(messages ...amqp.Publishing) string {
	g.t.Helper()
	g.publishConfirmed(g.exchange, "", append(messages, text("end"))...)
	wantEqual(g.t, "returns", len(g.returns), 0)
	var bodies []string
	for {
		delivery := g.output.next()
		must(g.t, delivery.Ack(false))
		if string(delivery.Body) == "end" {
			return strings.Join(bodies, " ")
		}
		bodies = append(bodies, string(delivery.Body))
	}
}

func TestDeduplication(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, keepsBoth)
	a, b, c := once("a"), once("b"), once("c")
	for _, tc := range []struct {
		name string
		args amqp.Table
		sent []amqp.Publishing
		want string
	}{
		{"the first copy wins", nil, []amqp.Publishing{a, a, b, withHeader(dedupHeader, "a", "other body")}, "a b"},
		{"switched off", amqp.Table{deduplication: false}, []amqp.Publishing{a, a}, "a a"},
		{"no header, no check", nil, []amqp.Publishing{text("a"), text("a")}, "a a"},
		{"numbers as keys", nil, []amqp.Publishing{withHeader(dedupHeader, 1, "a"), withHeader(dedupHeader, 2, "b"), withHeader(dedupHeader, 1, "c")}, "a b"},
		{"another header", amqp.Table{dedupHeader: "id"}, []amqp.Publishing{a, a, withHeader("id", "1", "b"), withHeader("id", "1", "c")}, "a a b"},
		{"oldest out first", amqp.Table{"x-cache-size": 2}, []amqp.Publishing{a, b, a, c, b, a}, "a b c a"},
		{"the largest cache", amqp.Table{"x-cache-size": 10_000_000}, []amqp.Publishing{a, a}, "a"},
	} {
		runGates(t, tc.name, merged(deduplicating, tc.args), func(t *testing.T, g gate) {
			wantEqual(t, "passed", g.passed(tc.sent...), tc.want)
		})
	}
	runGates(t, "keys outlive their messages", deduplicating, func(t *testing.T, g gate) {
		var many []amqp.Publishing
		for _, key := range numbers(0, 500) { // more than LavinMQ's default of 128
			many = append(many, once(key))
		}
		wantEqual(t, "passed", strings.Fields(g.passed(many...)), numbers(0, 500))
		wantEqual(t, "passed again", g.passed(many...), "")
	})
	runGates(t, "only a commit leaves a key", deduplicating, func(t *testing.T, g gate) {
		tx := connect(t).transaction()
		tx.publish(g.exchange, "", a)
		tx.rollback()
		tx.publish(g.exchange, "", b)
		tx.publish(g.exchange, "", b)
		tx.commit()
		wantEqual(t, "passed", g.passed(b, a), "b a")
	})
}

func TestDeduplicationKeysExpire(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, keepsBoth)
	const short, long = 100, 3_600_000 // milliseconds
	lasting := func(key string, ttl int) amqp.Publishing {
		message := once(key)
		message.Headers["x-cache-ttl"] = ttl
		return message
	}
	for _, tc := range []struct {
		name           string
		args           amqp.Table
		stays, expires amqp.Publishing
	}{
		{"by the argument", amqp.Table{"x-cache-ttl": short}, lasting("stays", long), once("expires")},
		{"by the header", amqp.Table{"x-cache-ttl": long}, once("stays"), lasting("expires", short)},
		{"by the header alone", nil, once("stays"), lasting("expires", short)},
	} {
		runGates(t, tc.name, merged(deduplicating, tc.args), func(t *testing.T, g gate) {
			start := time.Now()
			wantEqual(t, "passed", g.passed(tc.stays, tc.expires), "stays expires")
			eventually(t, "the key expires", func() bool { return g.passed(tc.expires) == "expires" })
			if age := time.Since(start); age < (short-1)*time.Millisecond {
				t.Fatalf("the key expired after %v", age)
			}
			wantEqual(t, "passed", g.passed(tc.stays), "")
		})
	}
}

func TestDeduplicationScope(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, keepsBoth)
	run(t, "each destination decides for itself", func(_ *testing.T, c *client) {
		exchange, knows, fresh := c.exchange("fanout", nil), c.queueWith(deduplicating), c.queueWith(deduplicating)
		plain := c.boundQueue(exchange, "")
		c.bind(knows, exchange, "")
		c.bind(fresh, exchange, "")
		c.publishConfirmed("", knows, withHeader(dedupHeader, "a", "earlier"))
		c.publishConfirmed(exchange, "", once("a"), once("a"))
		c.wantDrained(knows, "earlier")
		c.wantDrained(fresh, "a")
		c.wantDrained(plain, "a", "a")
	})
	run(t, "a duplicate takes no offset", func(_ *testing.T, c *client) {
		stream := c.queueWith(streamArgs(deduplicating))
		c.publishConfirmed("", stream, once("0"), once("0"), once("1"))
		c.read(stream, 10, from("first")).wantOffsets(0, 2)
	})
	run(t, "an unroutable message leaves no key", func(t *testing.T, c *client) {
		exchange := c.exchange("fanout", deduplicating)
		wantEqual(t, "routed", c.routes(exchange, "", once("a")), false)
		queue := c.boundQueue(exchange, "")
		c.publishConfirmed(exchange, "", once("a"))
		c.wantDrained(queue, "a")
	})
	run(t, "keys go with their queue", func(t *testing.T, c *client) {
		queue := c.queueWith(deduplicating)
		c.publishConfirmed("", queue, once("a"))
		must(t, errorOf(c.QueueDelete(queue, false, false, false)))
		must(t, errorOf(c.QueueDeclare(queue, true, false, false, false, deduplicating)))
		c.publishConfirmed("", queue, once("a"))
		c.wantDrained(queue, "a")
	})
}

func TestDeduplicationRefusals(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ ignores these")
	var refusals []refusal
	for _, arg := range []argument{
		{"x-cache-size", 0}, {"x-cache-size", 10_000_001}, {"x-cache-size", "100"}, {"x-cache-ttl", -1}, {dedupHeader, 7},
	} {
		args := merged(deduplicating, arg.table())
		refusals = append(refusals,
			refusal{"queue " + arg.String(), precondition(arg.name), declaring(args)},
			refusal{"exchange " + arg.String(), precondition(arg.name), func(c *client) error { return errorOf(c.tryExchange("direct", args)) }})
	}
	testRefusals(t, refusals)
}
