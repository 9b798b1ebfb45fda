package durability

import (
	"testing"

	amqp "github.com/rabbitmq/amqp091-go"
)

func TestWhichKeysARestartKeeps(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	c := connect(t, m.start())
	on := amqp.Table{"x-message-deduplication": true}
	must(t, c.ExchangeDeclare("x", "fanout", true, false, false, false, on))
	c.declare("behind", "x", "", nil)
	c.declare("transient", "", "", on)
	c.declare("consumed", "", "", on)
	c.declare("small", "", "", amqp.Table{"x-message-deduplication": true, "x-cache-size": 2})

	transient := numbered(0)
	transient.DeliveryMode = amqp.Transient
	must(t, c.confirmed("x", "", transient))
	must(t, c.confirmed("", "transient", transient))
	c.fill("consumed", 0, 1)
	ackEach(t, []amqp.Delivery{c.get("consumed")})
	c.fill("small", 0, 3)
	m.cutPower(0, nil)

	c = connect(t, m.start())
	must(t, c.confirmed("x", "", transient))
	wantHeld(c, "behind", "0")
	c.fill("transient", 0, 1)
	wantHeld(c, "transient", "0")
	c.fill("consumed", 0, 2)
	wantHeld(c, "consumed", "1")
	for _, n := range []int{2, 1, 0, 2, 1} { // 0 was forgotten, and now pushes 1 out
		c.fill("small", n, n+1)
	}
	wantHeld(c, "small", "0", "1", "2", "0", "1")
}
