package test

import (
	"bytes"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// transaction opens another channel, in transaction mode.
func (c *client) transaction() *client {
	c.t.Helper()
	tx := c.channel()
	must(c.t, tx.Tx())
	return tx
}

func (c *client) commit() {
	c.t.Helper()
	must(c.t, c.TxCommit())
}

func (c *client) rollback() {
	c.t.Helper()
	must(c.t, c.TxRollback())
}

func TestTransactionalPublish(t *testing.T) {
	t.Parallel()
	run(t, "reaches every destination at the commit, in order", func(_ *testing.T, c *client) {
		exchange, stream, tx := c.exchange("fanout", nil), c.stream(), c.transaction()
		queue := c.boundQueue(exchange, "")
		c.bind(stream, exchange, "")
		for n := 1; n < 50; n++ {
			tx.publish(exchange, "", mixed(n))
		}
		tx.roundTrip()
		c.publishConfirmed(exchange, "", text("0"))
		c.wantDrained(queue, "0")
		tx.commit()
		tx.wantDrained(queue, numbers(1, 50)...)
		c.read(stream, 50, from("first")).wantOffsets(0, 50)
	})
	for name, abandon := range map[string]func(tx *client){
		"a rollback":       func(tx *client) { tx.rollback(); tx.commit() },
		"a closed channel": func(tx *client) { must(tx.t, tx.Close()) },
		"a dead client":    (*client).die,
		"a channel error": func(tx *client) {
			tx.publish(uniqueName(), "", text("lost"))
			tx.wantRefused(tx.TxCommit(), channelError(404))
		},
	} {
		run(t, name+" undoes everything", func(t *testing.T, c *client) {
			input, queue, stream, tx := c.queue("input"), c.queue(), c.stream(), connect(t).transaction()
			must(t, tx.get(input).Ack(false))
			tx.publish("", queue, persistent("abandoned"))
			tx.publish("", stream, persistent("abandoned"))
			abandon(tx)
			_ = tx.Close() // it is still open only after the rollback
			c.consume(input).want("input*")
			c.wantDrained(queue)
			c.fill(stream, "0")
			c.read(stream, 1, from("first")).wantOffsets(0, 1)
		})
	}
	run(t, "one follows another", func(t *testing.T, c *client) {
		queue, tx := c.queue(), c.transaction()
		tx.commit()
		tx.publish("", queue, text("0"))
		must(t, tx.Tx())
		tx.commit()
		tx.publish("", queue, text("dropped"))
		tx.rollback()
		tx.publish("", queue, text("1"))
		tx.commit()
		tx.commit()
		tx.wantDrained(queue, "0", "1")
	})
	run(t, "each channel has its own", func(_ *testing.T, c *client) {
		queue, kept, dropped := c.queue(), c.transaction(), c.transaction()
		kept.publish("", queue, text("kept"))
		dropped.publish("", queue, text("dropped"))
		dropped.rollback()
		kept.commit()
		kept.wantDrained(queue, "kept")
	})
	run(t, "bodies stay whole", func(t *testing.T, c *client) {
		queue, tx, bodies := c.queue(), c.transaction(), [][]byte{noise(10), noise(1 << 20), nil, noise(70_000), noise(300)}
		for _, body := range bodies {
			tx.publish("", queue, persistent(string(body)))
		}
		tx.commit()
		for i, body := range bodies {
			if !bytes.Equal(tx.get(queue).Body, body) {
				t.Fatalf("body %d has changed", i)
			}
		}
	})
	run(t, "a destination may go before the commit", func(t *testing.T, c *client) {
		sluiceOnly(t, "RabbitMQ answers 506")
		gone, stays, tx := c.queue(), c.queue(), c.transaction()
		tx.publish("", gone, persistent("lost"))
		tx.publish("", stays, persistent("kept"))
		tx.roundTrip()
		must(t, errorOf(c.QueueDelete(gone, false, false, false)))
		tx.commit()
		tx.wantDrained(stays, "kept")
	})
	run(t, "a return comes at the commit", func(t *testing.T, c *client) {
		tx := c.transaction()
		must(t, tx.Publish("", uniqueName(), true, false, text("rolled back")))
		tx.rollback()
		must(t, tx.Publish("", uniqueName(), true, false, text("committed")))
		tx.roundTrip()
		wantEqual(t, "returns before the commit", len(tx.returns), 0)
		tx.commit()
		wantEqual(t, "returns after the commit", len(tx.returns), 1)
		wantEqual(t, "returned", string((<-tx.returns).Body), "committed")
	})
}

func TestTransactionalSettlement(t *testing.T) {
	t.Parallel()
	run(t, "takes effect at the commit", func(t *testing.T, c *client) {
		queue, tx := c.queue(numbers(0, 5)...), c.transaction()
		got := []amqp.Delivery{tx.get(queue), tx.get(queue), tx.get(queue), tx.get(queue), tx.get(queue)}
		must(t, got[1].Ack(true))
		must(t, got[2].Reject(false))
		must(t, got[3].Reject(true))
		tx.wantReady(queue, 0)
		tx.commit()
		tx.wantDrained(queue, "3*")
		must(t, tx.Close())
		c.awaitReady(queue, 1)
		c.wantDrained(queue, "4*")
	})
	run(t, "a rollback leaves the messages unsettled", func(t *testing.T, c *client) {
		queue, tx := c.queue("0", "1", "2"), c.transaction()
		got := tx.consume(queue).want("0", "1", "2")
		must(t, got[1].Ack(true))
		must(t, got[2].Reject(true))
		tx.rollback()
		tx.wantReady(queue, 0)
		must(t, got[1].Ack(false))
		tx.commit()
		must(t, tx.Close())
		c.awaitReady(queue, 2)
		c.wantDrained(queue, "0*", "2*")
	})
	run(t, "prefetch room is freed at the commit", func(_ *testing.T, c *client) {
		queue, tx := c.queue("0", "1"), c.transaction()
		consumer := tx.read(queue, 1, nil)
		consumer.work("0")
		tx.wantReady(queue, 1)
		tx.commit()
		consumer.want("1")
	})
	run(t, "moves a position and a group", func(t *testing.T, c *client) {
		sluiceOnly(t, noPositions)
		stream := c.stream(numbers(0, 3)...)
		group, named := c.group(stream, nil), c.readAs("billing", stream, 10, amqp.Table{"x-stream-offset": 0, tracking: true})
		tx := named.client
		must(t, tx.Tx())
		step := func(body string) {
			named.work(body)
			must(t, tx.get(group).Ack(false))
		}
		step("0")
		tx.commit()
		step("1")
		tx.rollback()
		step("2")
		named.leave()
		c.readAs("billing", stream, 10, nil).wantOffsets(1, 3)
		c.awaitReady(group, 2)
		c.wantDrained(group, "1*", "2*")
	})
}

func TestTransactionRefusals(t *testing.T) {
	t.Parallel()
	inTransaction := func(provoke func(*client) error) func(*client) error {
		return func(c *client) error {
			must(c.t, c.Tx())
			return provoke(c)
		}
	}
	testRefusals(t, []refusal{
		{"commit without select", channelError(406), (*client).TxCommit},
		{"rollback without select", channelError(406), (*client).TxRollback},
		{"select after confirms", channelError(406), func(c *client) error {
			must(c.t, c.Confirm(false))
			return c.Tx()
		}},
		{"confirms after select", channelError(406), inTransaction(func(c *client) error { return c.Confirm(false) })},
		{"unknown delivery tag", precondition("delivery tag"), inTransaction(func(c *client) error { return c.Ack(7, false) })},
		{"two acks of one message", precondition("delivery tag"), inTransaction(func(c *client) error {
			delivery := c.get(c.channel().queue("0"))
			return c.ack(delivery, delivery)
		})},
	})
}

func TestOpenTransactionsShareASizeLimit(t *testing.T) {
	t.Parallel()
	sluiceOnly(t, "RabbitMQ has no limit")
	const limitMiB = 256
	c := connect(t)
	queue, message := c.queue(), amqp.Publishing{Body: make([]byte, 1<<20)}
	stage := func(tx *client, mebibytes int) (err error) {
		for n := 0; n < mebibytes && err == nil; n++ {
			err = tx.Publish("", queue, false, false, message)
		}
		return err
	}
	large, refused, later := c.transaction(), c.transaction(), c.transaction()
	must(t, stage(large, limitMiB-8))
	large.roundTrip()
	refused.wantRefused(stage(refused, 9), channelError(406))

	must(t, stage(later, 6)) // fits only if the closed channel gave its share back
	later.roundTrip()
	large.rollback()
	must(t, stage(later, 6))
	later.commit()
	c.wantReady(queue, 12)
}
