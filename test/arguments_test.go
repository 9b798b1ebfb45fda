package test

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var quorumType = amqp.Table{"x-queue-type": "quorum"}

func TestBadQueueArguments(t *testing.T) {
	t.Parallel()
	var refusals []refusal
	for _, group := range []struct {
		name       string
		with       amqp.Table
		sluiceOnly string
		args       []argument
	}{
		{"classic", nil, "", []argument{
			{messageTTL, -1}, {messageTTL, "1000"}, {messageTTL, 1.5}, {messageTTL, int64(1) << 62},
			{expires, 0}, {expires, -1}, {expires, "1000"}, {expires, int64(1) << 62},
			{lengthLimit, -1}, {lengthLimit, "10"}, {bytesLimit, -1}, {bytesLimit, true},
			{overflow, "drop-tail"}, {overflow, 1}, {deadExchange, 1}, {deadKey, "without an exchange"},
			{maxPriority, -1}, {maxPriority, 256}, {maxPriority, "5"}, {singleActive, "true"},
		}},
		{"dead-lettering", amqp.Table{deadExchange: ""}, "", []argument{{deadKey, 1}}},
		{"quorum", quorumType, "", []argument{{maxPriority, 5}, {"x-queue-mode", "lazy"}}},
		{"quorum", quorumType, "RabbitMQ accepts it", []argument{{deliveryLimit, "3"}}},
		{"timeout", nil, "RabbitMQ ignores them", []argument{{"x-consumer-timeout", "1000"}, {"x-consumer-timeout", -1}}},
		{"back-off", amqp.Table{retryType: "all", retryMin: 10}, noBackOff, []argument{
			{retryType, "some"}, {retryType, true}, {retryMin, -1}, {retryMin, "10"}, {retryMax, -1}, {retryMax, "10"},
		}},
	} {
		for _, arg := range group.args {
			want := precondition(arg.name).unlikeRabbitMQ(group.sluiceOnly)
			refusals = append(refusals, refusal{group.name + "/" + arg.String(), want, declaring(merged(group.with, arg.table()))})
		}
	}
	refusals = append(refusals, refusal{"back-off without a minimum", precondition(retryMin).unlikeRabbitMQ(noBackOff), declaring(amqp.Table{retryType: "all"})})
	for arg, reason := range map[argument]string{{"x-priority", "high"}: "", {"x-consumer-timeout", "1000"}: "RabbitMQ ignores it"} {
		refusals = append(refusals, refusal{"consumer/" + arg.String(), precondition(arg.name).unlikeRabbitMQ(reason), func(c *client) error {
			return errorOf(c.tryConsume(c.queue(), consumeOptions{args: arg.table()}))
		}})
	}
	testRefusals(t, refusals)
}

func TestRedeclaringComparesArguments(t *testing.T) {
	t.Parallel()
	for _, tc := range []struct {
		with                amqp.Table
		name                string
		first, same, second fieldValue
	}{
		{nil, messageTTL, int16(1000), int64(1000), 2000},
		{nil, expires, int32(never), int64(never), 2 * never},
		{nil, lengthLimit, int8(1), int64(1), 2},
		{nil, bytesLimit, uint8(1), int32(1), 2},
		{nil, maxPriority, int8(5), int32(5), 6},
		{nil, overflow, "reject-publish", "reject-publish", "drop-head"},
		{nil, singleActive, true, true, false},
		{nil, deadExchange, "a", "a", "b"},
		{amqp.Table{deadExchange: ""}, deadKey, "a", "a", "b"},
		{quorumType, deliveryLimit, int8(1), int64(1), 2},
	} {
		for change, args := range map[string]amqp.Table{"changed": {tc.name: tc.second}, "left out": nil} {
			run(t, tc.name+" "+change, func(t *testing.T, c *client) {
				queue := c.queueWith(merged(tc.with, amqp.Table{tc.name: tc.first}))
				again := func(args amqp.Table) error {
					return errorOf(c.QueueDeclare(queue, true, false, false, false, merged(tc.with, args)))
				}
				must(t, again(amqp.Table{tc.name: tc.same}))
				c.wantRefused(again(args), precondition(tc.name))
			})
		}
	}
}
