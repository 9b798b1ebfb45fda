package test

import (
	"slices"
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	filter      = "x-stream-filter"
	filterValue = "x-stream-filter-value"
	matchType   = "x-filter-match-type"
	unfiltered  = "x-stream-match-unfiltered"
	topic       = "x-stream-topic"

	byBatch = "RabbitMQ filters whole write batches"
)

func withHeader(name string, value fieldValue, body string) amqp.Publishing {
	return amqp.Publishing{DeliveryMode: amqp.Persistent, Headers: amqp.Table{name: value}, Body: []byte(body)}
}

func TestFilters(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, byBatch)
	messages := []struct {
		body, key string
		headers   amqp.Table
	}{
		{"eu", "order.eu.created", amqp.Table{filterValue: "eu", "tier": "gold"}},
		{"us", "order.us.created", amqp.Table{filterValue: "us", "tier": "gold", "size": int16(7)}},
		{"both", "order.eu.paid", amqp.Table{filterValue: "eu, us", "tier": "basic"}},
		{"bare", "audit", nil},
		{"seven", "order", amqp.Table{filterValue: 7, "size": "7"}},
		{"europe", "orders.eu", amqp.Table{filterValue: "europe"}},
	}
	const everything = "eu us both bare seven europe"
	for _, tc := range []struct {
		name string
		args amqp.Table
		want string
	}{
		{"one value", amqp.Table{filter: "eu"}, "eu both"},
		{"a value after a comma", amqp.Table{filter: "us"}, "us both"},
		{"commas", amqp.Table{filter: "europe , us"}, "us both europe"},
		{"commas, all", amqp.Table{filter: "us,eu", matchType: "all"}, "both"},
		{"array", amqp.Table{filter: []fieldValue{"us", "europe"}}, "us both europe"},
		{"array, all", amqp.Table{filter: []fieldValue{"us", "eu"}, matchType: "ALL"}, "both"},
		{"a number in the header", amqp.Table{filter: "7"}, "seven"},
		{"table", amqp.Table{filter: amqp.Table{"tier": "gold", "size": "7"}}, "us"},
		{"table with a number", amqp.Table{filter: amqp.Table{"size": 7}}, "us seven"},
		{"table, any", amqp.Table{filter: amqp.Table{"tier": "gold", "size": "7"}, matchType: "Any"}, "eu us seven"},
		{"unfiltered too", amqp.Table{filter: "eu", unfiltered: true}, "eu both bare"},
		{"unfiltered off", amqp.Table{filter: "eu", unfiltered: false}, "eu both"},
		{"unfiltered as a string", amqp.Table{filter: "eu", unfiltered: "true"}, "eu both"},
		{"a number is no filter", amqp.Table{filter: 7}, everything},
		{"an empty array is no filter", amqp.Table{filter: []fieldValue{}}, everything},
		{"topic", amqp.Table{topic: "audit"}, "bare"},
		{"topic with a star", amqp.Table{topic: "order.*.created"}, "eu us"},
		{"topic with a hash", amqp.Table{topic: "order.#"}, "eu us both seven"},
		{"topics that overlap", amqp.Table{topic: []fieldValue{"#.eu.#", "*.*.created"}}, "eu us both europe"},
		{"topic and value", amqp.Table{topic: "#.created", filter: "eu"}, "eu"},
		{"topic and value, any", amqp.Table{topic: "#.created", filter: "eu", matchType: "any"}, "eu"},
		{"topic and unfiltered", amqp.Table{topic: "order.#", filter: "eu", unfiltered: true}, "eu both"},
	} {
		run(t, tc.name, func(_ *testing.T, c *client) {
			exchange, stream := c.exchange("fanout", nil), c.stream()
			c.bind(stream, exchange, "")
			publishAll := func() {
				for _, m := range messages {
					c.publishConfirmed(exchange, m.key, amqp.Publishing{Headers: m.headers, Body: []byte(m.body)})
				}
			}
			// Once as a backlog and once live, which also shows where the first lot ends.
			publishAll()
			direct, grouped := c.read(stream, 20, merged(tc.args, from("first"))), c.read(c.group(stream, tc.args), 20, nil)
			publishAll()
			twice := slices.Repeat(strings.Fields(tc.want), 2)
			direct.want(twice...)
			grouped.want(twice...)
		})
	}
}

func TestSkippedMessagesAreSettled(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, byBatch)
	wanted := amqp.Table{"x-stream-offset": "first", tracking: true, filter: "eu"}
	run(t, "between two that match", func(t *testing.T, c *client) {
		const gap = 50_000
		stream := c.stream()
		c.publish("", stream, withHeader(filterValue, "eu", "first"))
		for range gap {
			c.publish("", stream, withHeader(filterValue, "us", "skipped"))
		}
		c.publishConfirmed("", stream, withHeader(filterValue, "eu", "last"))

		consumer := c.readAs("billing", stream, 1, wanted)
		must(t, consumer.want("first")[0].Ack(false))
		last := consumer.want("last")
		wantEqual[fieldValue](t, "offset", last[0].Headers["x-stream-offset"], int64(gap+1))
		wantSkipped(t, last, 0)
		consumer.leave()
		c.readAs("billing", stream, 1, nil).want("last")
	})
	run(t, "when none matches", func(t *testing.T, c *client) {
		stream := c.stream(numbers(0, 100)...)
		eventually(t, "the position is at the end", func() bool {
			c.readAs("billing", stream, 1, wanted).leave()
			c.fill(stream, "new")
			probe := c.readAs("billing", stream, 1, nil)
			defer probe.leave()
			return string(probe.next().Body) == "new"
		})
	})
	run(t, "but not past one that is held", func(t *testing.T, c *client) {
		stream, eu := c.stream(), withHeader(filterValue, "eu", "eu")
		c.publishConfirmed("", stream, text("before"), eu, text("after"), eu)
		consumer := c.readAs("billing", stream, 10, wanted)
		must(t, consumer.want("eu", "eu")[1].Ack(false))
		consumer.leave()
		c.readAs("billing", stream, 10, nil).want("eu", "after", "eu")
	})
}

func TestFilterRefusals(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ ignores these")
	var refusals []refusal
	for _, tc := range []struct {
		name, culprit string
		args          amqp.Table
	}{
		{"unknown match type", matchType, amqp.Table{filter: "eu", matchType: "most"}},
		{"a number as topic", topic, amqp.Table{topic: 7}},
		{"a number among the topics", topic, amqp.Table{topic: []fieldValue{"order.#", 7}}},
		{"radius", "geo-within-radius", amqp.Table{filter: amqp.Table{"geo-within-radius": amqp.Table{"lat": 1.0, "lon": 2.0, "radius_km": 3.0}}}},
		{"box", "geo-bbox", amqp.Table{filter: amqp.Table{"geo-bbox": amqp.Table{"min_lat": 1.0}}}},
		{"polygon in an array", "geo-polygon", amqp.Table{filter: []fieldValue{amqp.Table{"geo-polygon": amqp.Table{}}}}},
	} {
		refusals = append(refusals,
			refusal{tc.name + " for a consumer", precondition(tc.culprit), readingStream(tc.args)},
			refusal{tc.name + " for a group", precondition(tc.culprit), declaringGroup(tc.args)})
	}
	testRefusals(t, refusals)
}
