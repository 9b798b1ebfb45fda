package test

import (
	"strings"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

const directReplyTo = "amq.rabbitmq.reply-to"

// ask sends a request on a channel of its own, and returns where to reply.
func (c *client) ask() (replies *consumer, address string) {
	c.t.Helper()
	queue, asker := c.queue(), connect(c.t)
	replies = asker.consumeWith(directReplyTo, consumeOptions{autoAck: true})
	asker.publishConfirmed("", queue, amqp.Publishing{ReplyTo: directReplyTo})
	return replies, c.get(queue).ReplyTo
}

func TestDirectReplyTo(t *testing.T) {
	t.Parallel()
	run(t, "each asker gets its own replies", func(t *testing.T, c *client) {
		first, firstAddress := c.ask()
		second, secondAddress := c.ask()
		wantEqual(t, "prefix of "+firstAddress, strings.HasPrefix(firstAddress, directReplyTo+"."), true)
		c.publishConfirmed("", secondAddress, text("b"), persistent("c"))
		c.publish("", firstAddress, amqp.Publishing{CorrelationId: "7", Body: []byte("a")})
		got := first.want("a")[0]
		wantEqual(t, "reply", []string{got.CorrelationId, got.ConsumerTag, got.RoutingKey}, []string{"7", first.tag, firstAddress})
		second.want("b", "c")
	})
	for name, leave := range map[string]func(*consumer){"cancels": (*consumer).cancel, "closes": (*consumer).leave} {
		run(t, "the address lasts until the asker "+name, func(t *testing.T, c *client) {
			replies, address := c.ask()
			wantEqual(t, "consumers", c.inspect(address).Consumers, 1)
			leave(replies)
			eventually(t, "the address is gone", func() bool { return !c.hasQueue(address) })
			c.publishConfirmed("", address, text("late"))
		})
	}
	listen := func(c *client) error { return errorOf(c.tryConsume(directReplyTo, consumeOptions{autoAck: true})) }
	testRefusals(t, []refusal{
		{"asking without listening", channelError(406), func(c *client) error {
			must(c.t, listen(c.channel()))
			return c.Publish("", c.queue(), false, false, amqp.Publishing{ReplyTo: directReplyTo})
		}},
		{"listening with acks", channelError(406), func(c *client) error { return errorOf(c.tryConsume(directReplyTo, consumeOptions{})) }},
		{"listening twice", channelError(406), func(c *client) error {
			must(c.t, listen(c))
			return listen(c)
		}},
	})
}
