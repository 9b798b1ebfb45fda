package overload

import (
	"errors"
	"maps"
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

// fillDisk returns once the broker has noticed.
func fillDisk(t *testing.T, url string, setFree func(uint64)) {
	t.Helper()
	setFree(0)
	produce(connect(t, url), "nowhere", 0, 100).awaitBlocked(true)
}

var deadLettersToDead = amqp.Table{"x-dead-letter-exchange": "", "x-dead-letter-routing-key": "dead"}

func TestDeadLettersWaitForANearlyFullDisk(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c := connect(t, url)
	c.declare("dead", nil)
	c.declare("q", deadLettersToDead)
	c.fill("q", 0, 1, 100)
	fillDisk(t, url, setFree)
	must(t, await(t, "a delivery", c.consume("q", 0, nil)).Reject(false))
	if c.inspect("q"); c.inspect("dead").Messages != 0 {
		t.Fatal("it was written to a full disk")
	}
	setFree(100 * mib) // too little for publishers
	c.want(c.consume("dead", 0, nil), 0, 1, 100)
}

func TestWaitingDeadLettersHoldUpNeitherConsumersNorDeletes(t *testing.T) {
	const rejected = 10_000
	url, setFree := startOnPretendDisk(t)
	c := connect(t, url)
	c.declare("dead", nil)
	c.declare("q", deadLettersToDead)
	c.fill("q", 0, rejected+2000, 8)
	fillDisk(t, url, setFree)
	deliveries := c.consume("q", 500, nil)
	for range rejected {
		must(t, await(t, "a delivery", deliveries).Reject(false))
	}
	c.want(deliveries, rejected, rejected+2000, 8)
	_, err := c.QueueDelete("q", false, false, false)
	if must(t, err); c.inspect("dead").Messages != 0 {
		t.Error("dead letters were written to a full disk")
	}
}

func TestLargeMovesWaitUntilTheyFit(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c := connect(t, url)
	c.declare("dead", nil)
	c.declare("q", deadLettersToDead)
	c.fill("q", 0, 1, 100)
	c.fill("q", 1, 2, 16*mib)
	c.fill("q", 2, 3, 100)
	setFree(100 * mib) // room to move the first only
	produce(connect(t, url), "nowhere", 0, 100).awaitBlocked(true)
	deliveries, dead := c.consume("q", 0, nil), c.consume("dead", 0, nil)
	must(t, await(t, "a delivery", deliveries).Reject(false))
	c.want(dead, 0, 1, 100)
	for range 2 {
		must(t, await(t, "a delivery", deliveries).Reject(false))
	}
	// A delete forwards all that it can before it is refused.
	if _, err := connect(t, url).QueueDelete("q", true, false, false); err == nil || c.inspect("dead").Messages+len(dead) != 0 {
		t.Fatal("the large one was moved")
	}
	setFree(1 << 30)
	c.want(dead, 1, 2, 16*mib)
	c.want(dead, 2, 3, 100)
}

func TestTransactionThatDeadLettersIsBlocked(t *testing.T) {
	url, setFree := startOnPretendDisk(t)
	c := connect(t, url)
	c.declare("dead", nil)
	c.declare("q", deadLettersToDead)
	c.fill("q", 0, 1, 100)
	fillDisk(t, url, setFree)
	blockings := c.conn.NotifyBlocked(make(chan amqp.Blocking, 2))
	must(t, errors.Join(c.Tx(), await(t, "a delivery", c.consume("q", 0, nil)).Reject(false)))
	committed := inBackground(c.TxCommit)
	await(t, "connection.blocked", blockings)
	setFree(1 << 30)
	must(t, await(t, "the commit", committed))
	c.want(c.consume("dead", 0, nil), 0, 1, 100)
}

func TestQueueOutlivesItsWaitingDeadLetters(t *testing.T) {
	for name, expires := range map[string]amqp.Table{"auto-delete": {}, "expiring": {"x-expires": 300}} {
		t.Run(name, func(t *testing.T) {
			url, setFree := startOnPretendDisk(t)
			c := connect(t, url)
			c.declare("dead", nil)
			maps.Copy(expires, deadLettersToDead)
			_, err := c.QueueDeclare("q", true, name == "auto-delete", false, false, expires)
			must(t, err)
			deliveries := c.consume("q", 0, nil)
			c.fill("q", 0, 1, 100)
			d := await(t, "a delivery", deliveries)
			fillDisk(t, url, setFree)
			must(t, errors.Join(d.Reject(false), c.Cancel(d.ConsumerTag, false)))
			if _, err := connect(t, url).QueueDelete("q", false, true, false); err == nil {
				t.Fatal("it counts as empty")
			}
			// A bare queue that expires later shows that this one's time has passed.
			c.declare("clock", amqp.Table{"x-expires": 600})
			must(t, c.ExchangeDeclare("tick", "fanout", false, true, false, false, nil))
			must(t, c.QueueBind("clock", "", "tick", false, nil))
			eventually(t, "the time has passed", func() bool {
				return connect(t, url).ExchangeDeclarePassive("tick", "fanout", false, true, false, false, nil) != nil
			})
			setFree(1 << 30)
			c.want(c.consume("dead", 0, nil), 0, 1, 100)
		})
	}
}
