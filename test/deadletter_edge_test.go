package test

import (
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestDeadLettersOutliveTheirQueue(t *testing.T) {
	t.Parallel()
	const messages = 500
	for name, end := range map[string]func(c *client, queue string, consumer *consumer){
		"deleted": func(c *client, queue string, _ *consumer) {
			must(c.t, errorOf(c.QueueDelete(queue, false, false, false)))
		},
		"auto-deleted": func(_ *client, _ string, consumer *consumer) { consumer.cancel() },
	} {
		t.Run(name, func(t *testing.T) {
			t.Parallel()
			c := connect(t)
			dead := c.queue()
			work, err := c.QueueDeclare("", false, true, true, false, deadLettersTo(dead, nil))
			must(t, err)
			bodies := slices.Repeat([]string{"m"}, messages)
			c.fill(work.Name, bodies...)
			consumer := c.consume(work.Name)
			must(t, consumer.want(bodies...)[messages-1].Nack(true, false))
			end(c, work.Name, consumer)
			c.awaitReady(dead, messages)
		})
	}
}

func TestGroupDoesNotExpireIntoItsOwnStream(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ has no groups")
	c := connect(t)
	exchange, stream := c.exchange("fanout", nil), c.stream()
	c.bind(stream, exchange, "")
	dead := c.boundQueue(exchange, "")
	c.queueWith(amqp.Table{"x-source-stream": stream, "x-message-ttl": 0, deadExchange: exchange})
	c.fill(stream, "once")
	c.awaitReady(dead, 1)
	c.wantReady(stream, 1)
}

func TestFullQueuesDeadLetterOneOverflowOnceEach(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ multiplies the message")
	const queues = 12
	c := connect(t)
	exchange := c.exchange("fanout", nil)
	for range queues {
		c.bind(c.queueWith(amqp.Table{"x-max-length": 0, "x-overflow": "reject-publish-dlx", deadExchange: exchange}), exchange, "")
	}
	all := c.boundQueue(exchange, "")
	c.publish(exchange, "", text("m"))
	c.wantReady(all, 1+queues)
}

func TestBackOffsDoNotCrowdOutNewMessages(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ 4.2 has no back-off")
	c := connect(t)
	queue := c.queueWith(amqp.Table{"x-max-length": 1, "x-delayed-retry-type": "all", "x-delayed-retry-min": 3_600_000})
	for _, body := range []string{"a", "b", "c"} {
		c.fill(queue, body)
		d := c.get(queue)
		wantEqual(t, "body", string(d.Body), body)
		must(t, d.Reject(true))
	}
	c.wantReady(queue, 3)
}
