package test

import (
	"fmt"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestHeadersExchange(t *testing.T) {
	t.Parallel()
	type tables = []amqp.Table
	both, onlyA, wrongB := amqp.Table{"a": "1", "b": "2", "c": "3"}, amqp.Table{"a": "1"}, amqp.Table{"a": "1", "b": "0"}
	const lavinMQ = "RabbitMQ has no default x-match per exchange"
	for _, tc := range []struct {
		name              string
		exchange, binding amqp.Table
		takes, misses     tables
		sluiceOnly        string
	}{
		{name: "all by default", binding: amqp.Table{"a": "1", "b": "2"}, takes: tables{both}, misses: tables{onlyA, wrongB, nil}},
		{name: "all", binding: amqp.Table{"x-match": "all", "a": "1", "b": "2"}, takes: tables{both}, misses: tables{onlyA, wrongB, nil}},
		{name: "any", binding: amqp.Table{"x-match": "any", "a": "1", "b": "2"}, takes: tables{both, onlyA, wrongB}, misses: tables{{"a": "2"}, nil}},
		{name: "all skips x- keys", binding: amqp.Table{"a": "1", "x-k": "v"}, takes: tables{onlyA, {"a": "1", "x-k": "w"}}},
		{name: "any skips x- keys", binding: amqp.Table{"x-match": "any", "a": "1", "x-k": "v"}, takes: tables{onlyA}, misses: tables{{"x-k": "v"}}},
		{name: "all-with-x", binding: amqp.Table{"x-match": "all-with-x", "a": "1", "x-k": "v"}, takes: tables{{"a": "1", "x-k": "v"}}, misses: tables{onlyA}},
		{name: "any-with-x", binding: amqp.Table{"x-match": "any-with-x", "a": "1", "x-k": "v"}, takes: tables{{"x-k": "v"}}, misses: tables{{"x-match": "any-with-x"}}},
		{name: "no arguments", takes: tables{both, nil}},
		{name: "all of nothing", binding: amqp.Table{"x-match": "all", "x-k": "v"}, takes: tables{both, nil}},
		{name: "any of nothing", binding: amqp.Table{"x-match": "any"}, misses: tables{both, nil}},
		{name: "void asks for presence", binding: amqp.Table{"a": nil}, takes: tables{onlyA, {"a": false}, {"a": nil}}, misses: tables{{"b": "2"}, nil}},
		{
			name: "integers of any width", binding: amqp.Table{"n": int32(1)},
			takes:  tables{{"n": int8(1)}, {"n": uint8(1)}, {"n": int16(1)}, {"n": uint16(1)}, {"n": uint32(1)}, {"n": int64(1)}},
			misses: tables{{"n": 1.0}, {"n": "1"}, {"n": true}, {"n": 2}},
		},
		{name: "floats", binding: amqp.Table{"n": 1.0}, takes: tables{{"n": 1.0}, {"n": float32(1)}}, misses: tables{{"n": 1}, {"n": "1.0"}}},
		{name: "arrays", binding: amqp.Table{"a": []any{"1", "2"}}, takes: tables{{"a": []any{"1", "2"}}}, misses: tables{{"a": []any{"2", "1"}}, onlyA}},
		{
			name: "the exchange's x-match is the default", exchange: amqp.Table{"x-match": "any"},
			binding: amqp.Table{"a": "1", "b": "2"}, takes: tables{onlyA}, misses: tables{nil}, sluiceOnly: lavinMQ,
		},
		{
			name: "the binding's x-match wins", exchange: amqp.Table{"x-match": "any"},
			binding: amqp.Table{"x-match": "all", "a": "1", "b": "2"}, takes: tables{both}, misses: tables{onlyA},
		},
	} {
		run(t, tc.name, func(t *testing.T, c *client) {
			sluiceOnly(t, tc.sluiceOnly)
			exchange := c.exchange("headers", tc.exchange)
			must(t, c.QueueBind(c.queue(), "ignored", exchange, false, tc.binding))
			for i, headers := range append(tc.takes, tc.misses...) {
				wantEqual(t, fmt.Sprintf("%#v routed", headers), c.routes(exchange, "", amqp.Publishing{Headers: headers}), i < len(tc.takes))
			}
		})
	}
}

func TestHeadersExchangeRefusals(t *testing.T) {
	t.Parallel()
	bind := func(mode fieldValue) func(*client) error {
		return func(c *client) error {
			return c.QueueBind(c.queue(), "", c.exchange("headers", nil), false, amqp.Table{"x-match": mode})
		}
	}
	testRefusals(t, []refusal{
		{"unknown x-match", precondition("x-match"), bind("most")},
		{"x-match in capitals", precondition("x-match"), bind("ALL")},
		{"x-match is a number", precondition("x-match"), bind(1)},
	})
}
