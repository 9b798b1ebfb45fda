package durability

import (
	"errors"
	"fmt"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/cockroachdb/pebble/v2/vfs"
	amqp "github.com/rabbitmq/amqp091-go"
)

var (
	errPositionLost  = errors.New("a stored position was lost")
	errPositionAhead = errors.New("a position passed an unsettled message")

	trackedFromFirst = amqp.Table{"x-stream-offset": "first", "x-stream-automatic-offset-tracking": true}
)

func declareEvents(c *client) {
	c.declare("events", "", "", streamType)
	c.declare("elsewhere", "", "", nil)
	c.fill("events", 0, 200*(*crashes+1))
}

func wantPosition(got, atLeast, atMost int) error {
	switch {
	case got < atLeast:
		return fmt.Errorf("%w: resumed at %d, want at least %d", errPositionLost, got, atLeast)
	case got > atMost:
		return fmt.Errorf("%w: resumed at %d, want at most %d", errPositionAhead, got, atMost)
	}
	return nil
}

// resume starts the named consumer, and takes its full prefetch.
func resume(t *testing.T, url string) (*client, []amqp.Delivery) {
	t.Helper()
	c, held := connect(t, url), make([]amqp.Delivery, 100)
	deliveries := c.mustConsume("events", "billing", len(held), trackedFromFirst)
	for i := range held {
		if held[i] = c.next(deliveries); numberOf(held[i]) != numberOf(held[0])+i {
			t.Fatalf("%s follows %s", held[i].Body, held[i-1].Body)
		}
	}
	return c, held
}

func ackEach(t *testing.T, deliveries []amqp.Delivery) {
	t.Helper()
	for _, d := range deliveries {
		must(t, d.Ack(false))
	}
}

// checkPositions has a consumer die, and then the broker, over and over.
func checkPositions(t *testing.T, random *rand.Rand, start starter) error {
	stored, unsettled := 0, 0
	for round := 0; ; round++ {
		url, crash := start()
		if round == 0 {
			declareEvents(connect(t, url))
		}
		c, held := resume(t, url)
		first := numberOf(held[0])
		if err := wantPosition(first, stored, unsettled); err != nil || round == *crashes {
			crash()
			return err
		}
		ackEach(t, held[:40])
		c.count("events") // the acks have arrived
		must(t, c.sock.Close())

		c, held = resume(t, url)
		if err := wantPosition(numberOf(held[0]), first+40, first+40); err != nil {
			crash()
			return err
		}
		// The confirm covers the acks before it. Those after it may be lost, and one
		// message among them is never acked.
		gap := 40 + random.IntN(3)*random.IntN(20)
		ackEach(t, held[:40])
		c.publish("", "elsewhere", amqp.Persistent, "")
		ackEach(t, held[gap+1:])
		ackEach(t, held[40:gap])
		if random.IntN(2) == 0 {
			c.count("events")
		}
		stored, unsettled = numberOf(held[40]), numberOf(held[gap])
		crash()
	}
}

func TestPositionsNeverSkip(t *testing.T) {
	t.Parallel()
	underEachCrash(t, checkPositions)
}

func TestPositionsAreLostWithoutTheSync(t *testing.T) {
	t.Parallel()
	wantBroken(t, checkPositions(t, newRandom(t), powerCutsWithoutSync(t, declareEvents)), errPositionLost)
}

func TestConsumeOkStoresThePosition(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	c := connect(t, m.start())
	c.declare("s", "", "", streamType)
	c.fill("s", 0, 3)
	c.mustConsume("s", "billing", 1, nil)
	m.cutPower(0, nil)

	c = connect(t, m.start())
	c.fill("s", 3, 5)
	deliveries := c.mustConsume("s", "billing", 1, nil)
	c.fill("s", 5, 6)
	must(t, wantPosition(numberOf(c.next(deliveries)), 3, 3))
}

func TestAcksReachTheDiskOfAnIdleBroker(t *testing.T) {
	t.Parallel()
	m := newMachine(t)
	url := m.start()
	declareEvents(connect(t, url))
	_, held := resume(t, url)
	ackEach(t, held[:40])
	for deadline := time.Now().Add(patience); ; {
		c, stop := bootCopy(t, m.disk.CrashClone(vfs.CrashCloneCfg{}))
		err := wantPosition(numberOf(c.next(c.mustConsume("events", "billing", 1, trackedFromFirst))), 40, 40)
		if stop(); !errors.Is(err, errPositionLost) || time.Now().After(deadline) {
			must(t, err)
			return
		}
	}
}
