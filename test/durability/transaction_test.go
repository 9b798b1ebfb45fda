package durability

import (
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

var errTorn = errors.New("a transaction is half done")

// The bodies that each transaction sends to each output: tiny ones, one that is
// stored in pieces, and more than the store takes in one commit.
var transactions = []struct{ messages, bodyBytes int }{{1, 8}, {50, 8}, {1, 600 << 10}, {30, 40 << 10}, {1, 8}}

var transactionOutputs = map[string]amqp.Table{"classic": nil, "quorum": {"x-queue-type": "quorum"}, "left": streamType, "right": streamType}

// checkEverySync runs transactions that each ack a message from a queue, a group
// and a stream, and publish to queues and streams. It cuts the power before and
// after every sync. The planted fault is a commit between the two halves.
func checkEverySync(t *testing.T, splitInTwo bool) error {
	m := newMachine(t)
	recorder := recordCuts(m)
	url := m.start()
	c := connect(t, url)
	for name, arguments := range transactionOutputs {
		c.declare(name, "", "", arguments)
	}
	c.declare("queue", "", "", nil)
	c.declare("stream", "", "", streamType)
	c.declare("group", "", "", amqp.Table{"x-source-stream": "stream"})
	c.fill("queue", 0, len(transactions)+1)
	c.fill("stream", 0, len(transactions)+1)

	tx, err := dial(t, url)
	must(t, err)
	must(t, tx.Tx())
	inputs := []<-chan amqp.Delivery{
		tx.mustConsume("queue", "", 1, nil), tx.mustConsume("group", "", 1, nil), tx.mustConsume("stream", "stream-reader", 1, trackedFromFirst),
	}
	recorder.set(true, 0)
	noise := rand.NewChaCha8([32]byte{})
	for n, sizes := range transactions {
		for _, input := range inputs {
			must(t, tx.next(input).Ack(false))
		}
		if splitInTwo {
			must(t, tx.TxCommit())
		}
		for name := range transactionOutputs {
			for range sizes.messages {
				body := make([]byte, sizes.bodyBytes)
				_, _ = noise.Read(body)
				must(t, tx.Publish("", name, false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: body}))
			}
		}
		must(t, tx.TxCommit())
		recorder.set(true, n+1)
		recorder.cut(0)
	}
	recorder.set(false, 0)

	for _, cut := range recorder.cuts {
		if err := cut.check(t); err != nil {
			return err
		}
	}
	return nil
}

func (cut powerCut) check(t *testing.T) error {
	c, stop := bootCopy(t, cut.disk)
	defer stop()
	acked := map[string]int{}
	for input, arguments := range map[string]amqp.Table{"queue": nil, "group": nil, "stream": trackedFromFirst} {
		acked[input] = numberOf(c.next(c.mustConsume(input, input+"-reader", 1, arguments)))
	}
	done := acked["queue"]
	if slices.ContainsFunc(slices.Collect(maps.Values(acked)), func(n int) bool { return n != done }) {
		return fmt.Errorf("%w: the inputs are at %v", errTorn, acked)
	}
	if done < cut.committed {
		return fmt.Errorf("%d transactions were committed, and %d are left", cut.committed, done)
	}
	var want []int
	for _, sizes := range transactions[:done] {
		want = append(want, slices.Repeat([]int{sizes.bodyBytes}, sizes.messages)...)
	}
	for name, arguments := range transactionOutputs {
		held := c.look(name, arguments["x-queue-type"] == "stream")
		if !slices.EqualFunc(held, want, func(d amqp.Delivery, size int) bool { return len(d.Body) == size }) {
			return fmt.Errorf("%w: after %d of them %s holds %d messages, want %d whole ones", errTorn, done, name, len(held), len(want))
		}
	}
	return nil
}

func TestTransactionsAreWholeAtEverySync(t *testing.T) {
	t.Parallel()
	must(t, checkEverySync(t, false))
}

func TestTwoTransactionsAreNotWhole(t *testing.T) {
	t.Parallel()
	wantBroken(t, checkEverySync(t, true), errTorn)
}
