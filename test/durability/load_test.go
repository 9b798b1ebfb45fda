package durability

import (
	"bytes"
	"encoding/binary"
	"errors"
	"fmt"
	"maps"
	"math/rand/v2"
	"slices"
	"sync"
	"testing"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// Each message goes to two streams and three queues. While the load runs, one
// consumer follows the first stream and another works on the last queue.
const (
	loadExchange   = "amq.fanout"
	followedStream = "followed"
	otherStream    = "unread"
	workedQueue    = "worked"

	publishers        = 3
	unconfirmedWindow = 100
)

var errConfirmedLost = errors.New("confirmed messages are lost")

// Each check requeues all that it looks at, so the default delivery limit is lifted.
var idleQueues = map[string]amqp.Table{"classic": nil, "quorum": {"x-queue-type": "quorum", "x-delivery-limit": -1}}

type messageID struct{ publisher, sequence uint32 }

func (id messageID) body() []byte {
	size := 8 << (id.sequence % 6)
	if id.sequence%150 == 149 {
		size = 300 << 10
	}
	return bytes.Repeat(binary.BigEndian.AppendUint32(binary.BigEndian.AppendUint32(nil, id.publisher), id.sequence), size/8)
}

func idOf(body []byte) messageID {
	return messageID{binary.BigEndian.Uint32(body), binary.BigEndian.Uint32(body[4:])}
}

// observed is what clients have been told.
type observed struct {
	confirmed map[uint32]uint32   // how many, by publisher
	atOffset  map[int64]messageID // in the followed stream
	delivered map[messageID]bool  // from the worked queue
	acked     map[messageID]bool
}

type load struct {
	t       *testing.T
	clients sync.WaitGroup
	nextID  uint32

	mu       sync.Mutex
	seen     observed
	confirms int
}

// crashRepeatedly starts a broker, loads it, crashes it at a random moment and
// checks the next one. It returns the first broken promise.
func crashRepeatedly(t *testing.T, random *rand.Rand, start starter) error {
	l := &load{t: t, seen: observed{map[uint32]uint32{}, map[int64]messageID{}, map[messageID]bool{}, map[messageID]bool{}}}
	for round := 0; ; round++ {
		url, crash := start()
		c := connect(t, url)
		if round == 0 {
			declareLoad(c)
		}
		if err := l.check(c); err != nil || round == *crashes {
			crash()
			return err
		}
		<-l.start(url, 200+random.IntN(1000))

		// A simulated broker runs on after its disk is copied, so only what clients
		// heard before then is a promise. A later ack merely excuses a message.
		l.mu.Lock()
		promised := observed{maps.Clone(l.seen.confirmed), maps.Clone(l.seen.atOffset), maps.Clone(l.seen.delivered), l.seen.acked}
		l.mu.Unlock()
		crash()
		l.clients.Wait()
		l.seen = promised
	}
}

func declareLoad(c *client) {
	c.declare(followedStream, loadExchange, "", streamType)
	c.declare(otherStream, loadExchange, "", streamType)
	c.declare(workedQueue, loadExchange, "", nil)
	for name, arguments := range idleQueues {
		c.declare(name, loadExchange, "", arguments)
	}
}

// start returns a channel that is closed after so many confirms. The clients run
// until the broker goes.
func (l *load) start(url string, confirms int) <-chan struct{} {
	l.consume(connect(l.t, url), followedStream, func(d *amqp.Delivery) bool {
		offset, _ := d.Headers["x-stream-offset"].(int64)
		l.seen.atOffset[offset] = idOf(d.Body)
		return true
	})
	l.consume(connect(l.t, url), workedQueue, func(d *amqp.Delivery) bool {
		id := idOf(d.Body)
		l.seen.delivered[id] = true
		// Holding a few back leaves chunks half settled.
		l.seen.acked[id] = d.Redelivered || id.sequence%10 != 0
		return l.seen.acked[id]
	})
	enough := make(chan struct{})
	finish := sync.OnceFunc(func() { close(enough) })
	stalled := time.AfterFunc(patience, func() {
		l.t.Error("confirms have stalled")
		finish()
	})
	l.confirms = 0
	var connected []*client
	for range publishers {
		connected = append(connected, connect(l.t, url))
	}
	for _, c := range connected {
		l.nextID++
		l.publish(c, l.nextID, func() {
			if l.confirms++; l.confirms == confirms {
				stalled.Stop()
				finish()
			}
		})
	}
	return enough
}

func (l *load) consume(c *client, queue string, note func(*amqp.Delivery) (ack bool)) {
	must(l.t, c.Qos(500, 0, false))
	deliveries, err := c.Consume(queue, "", false, false, false, false, nil)
	must(l.t, err)
	l.clients.Go(func() {
		for d := range deliveries {
			l.mu.Lock()
			ack := note(&d)
			l.mu.Unlock()
			if ack {
				_ = d.Ack(false) // fails once the broker has gone
			}
		}
	})
}

func (l *load) publish(c *client, publisher uint32, confirmed func()) {
	window := make(chan *amqp.DeferredConfirmation, unconfirmedWindow)
	l.clients.Go(func() {
		defer close(window)
		for id := (messageID{publisher: publisher}); ; id.sequence++ {
			pending, err := c.PublishWithDeferredConfirm(loadExchange, "", false, false, amqp.Publishing{DeliveryMode: amqp.Persistent, Body: id.body()})
			if err != nil {
				return
			}
			window <- pending
		}
	})
	l.clients.Go(func() {
		for pending := range window {
			if pending.Wait() {
				l.mu.Lock()
				l.seen.confirmed[publisher] = uint32(pending.DeliveryTag)
				confirmed()
				l.mu.Unlock()
			}
		}
	})
}

func idsOf(deliveries []amqp.Delivery) (ids []messageID, err error) {
	for i := range deliveries {
		id := idOf(deliveries[i].Body)
		if !bytes.Equal(deliveries[i].Body, id.body()) {
			return nil, fmt.Errorf("the body of %v has changed", id)
		}
		ids = append(ids, id)
	}
	return ids, nil
}

func (l *load) check(c *client) error {
	all, err := l.checkStream(c.look(followedStream, true))
	if err != nil {
		return err
	}
	for _, name := range append(slices.Sorted(maps.Keys(idleQueues)), otherStream) {
		if ids, err := idsOf(c.look(name, name == otherStream)); err != nil {
			return fmt.Errorf("%s: %w", name, err)
		} else if !slices.Equal(ids, all) {
			return fmt.Errorf("%s holds %d messages that are not the stream's %d", name, len(ids), len(all))
		}
	}
	return l.checkWorked(c.look(workedQueue, false), all)
}

func (l *load) checkStream(deliveries []amqp.Delivery) ([]messageID, error) {
	all, err := idsOf(deliveries)
	if err != nil {
		return nil, err
	}
	found := map[uint32]uint32{}
	for offset, id := range all {
		if header := deliveries[offset].Headers["x-stream-offset"]; header != int64(offset) {
			return nil, fmt.Errorf("message %d has offset %v", offset, header)
		}
		if id.sequence != found[id.publisher] {
			return nil, fmt.Errorf("%v is out of order at offset %d", id, offset)
		}
		found[id.publisher]++
	}
	for publisher, confirmed := range l.seen.confirmed {
		if found[publisher] < confirmed {
			return nil, fmt.Errorf("%w: publisher %d had %d, and %d are left", errConfirmedLost, publisher, confirmed, found[publisher])
		}
	}
	for offset, id := range l.seen.atOffset {
		if offset >= int64(len(all)) || all[offset] != id {
			return nil, fmt.Errorf("offset %d no longer names %v", offset, id)
		}
	}
	for offset, id := range all {
		l.seen.atOffset[int64(offset)] = id
	}
	return all, nil
}

func (l *load) checkWorked(deliveries []amqp.Delivery, all []messageID) error {
	for _, id := range all {
		if len(deliveries) == 0 || idOf(deliveries[0].Body) != id {
			if !l.seen.acked[id] {
				return fmt.Errorf("%v was never acknowledged, and is missing or out of order", id)
			}
			continue
		}
		if l.seen.delivered[id] && !deliveries[0].Redelivered {
			return fmt.Errorf("%v came back without the redelivered flag", id)
		}
		l.seen.delivered[id], deliveries = true, deliveries[1:]
	}
	if len(deliveries) > 0 {
		return fmt.Errorf("%v is in the worked queue and not in the stream", idOf(deliveries[0].Body))
	}
	return nil
}
