package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func copiedTo(cc, bcc string) amqp.Publishing {
	return amqp.Publishing{Headers: amqp.Table{"CC": []fieldValue{cc}, "BCC": []fieldValue{bcc}}, Body: []byte("a")}
}

func TestCarbonCopies(t *testing.T) {
	t.Parallel()
	for _, kind := range []string{"direct", "topic"} {
		run(t, kind, func(t *testing.T, c *client) {
			exchange := c.exchange(kind, nil)
			other := c.boundQueue(exchange, "other")
			queues := []string{c.boundQueue(exchange, "to"), c.boundQueue(exchange, "cc"), c.boundQueue(exchange, "bcc"), c.boundQueue(exchange, "to", "cc", "bcc")}
			c.publishConfirmed(exchange, "to", copiedTo("cc", "bcc"))
			for _, queue := range queues {
				got := c.get(queue)
				wantEqual(t, "routing key", got.RoutingKey, "to")
				wantEqual(t, "headers", got.Headers, amqp.Table{"CC": []fieldValue{"cc"}})
				c.wantDrained(queue)
			}
			c.wantDrained(other)
		})
	}
	run(t, "default exchange", func(t *testing.T, c *client) {
		cc, bcc := c.queue(), c.queue()
		wantEqual(t, "routed", c.routes("", uniqueName(), copiedTo(cc, bcc)), true)
		c.wantDrained(cc, "a")
		c.wantDrained(bcc, "a")
	})
	run(t, "a dead letter keeps its CC", func(t *testing.T, c *client) {
		exchange := c.exchange("direct", nil)
		queue, dead := c.queueWith(amqp.Table{deadExchange: exchange}), c.boundQueue(exchange, "cc")
		c.publishConfirmed("", queue, copiedTo("cc", "bcc"))
		must(t, c.get(queue).Reject(false))
		wantEqual(t, "routing keys", deaths(t, c.consume(dead).next())[0].Keys, []string{queue, "cc"})
	})
	runKinds(t, "a dead-letter routing key overrides them", onlyClassic, nil, func(t *testing.T, s subject) {
		cc := s.queue()
		s.send(copiedTo(cc, cc))
		must(t, s.get(s.name).Reject(false))
		wantEqual[fieldValue](t, "CC", s.wantDead("rejected", "a")[0].Headers["CC"], []fieldValue{cc})
		s.wantDrained(cc, "a")
	})
	var refusals []refusal
	for _, header := range []string{"CC", "BCC"} {
		refusals = append(refusals, refusal{header + " is no array", precondition(header), func(c *client) error {
			return c.Publish("", c.queue(), false, false, withHeader(header, "other", ""))
		}})
	}
	testRefusals(t, refusals)
}
