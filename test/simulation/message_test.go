package simulation

import (
	"bytes"
	"fmt"
	"math/rand/v2"
	"strconv"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

// messageID determines all of a message, so a model need remember nothing else.
// The low half counts a sender's messages, and the top bits are traits.
type messageID uint64

const (
	alwaysPersistent messageID = 1 << 63
	alwaysTransient  messageID = 1 << 62
	bulky            messageID = 1 << 61
	slight           messageID = 1 << 60 // fits within any limit

	orderKeys = 16
	// A body over this size is stored apart, and shared by its destinations.
	largestInlineBytes = 64 << 10
	largestBodyBytes   = 600 << 10
)

func firstID(random *rand.Rand, traits messageID) messageID {
	return messageID(random.Uint32N(1<<24))<<32 | traits
}

func (id messageID) sender() uint32 { return uint32(id >> 32) }
func (id messageID) String() string { return fmt.Sprintf("%x/%d", id.sender(), uint32(id)) }

// draw returns the message's own number below n, a different one for each topic.
func (id messageID) draw(topic uint64, n int) int {
	var source rand.PCG
	source.Seed(uint64(id), topic)
	return int(source.Uint64() % uint64(n))
}

func (id messageID) persistent() bool {
	return id&alwaysPersistent != 0 || (id&alwaysTransient == 0 && id.draw(1, 3) > 0)
}

func (id messageID) priority() uint8  { return uint8(id.draw(2, 5)) }
func (id messageID) orderKey() string { return strconv.Itoa(id.draw(3, orderKeys)) }

// bodies is what every body is cut from: noise, and then text that compresses.
var bodies = func() []byte {
	noise := make([]byte, 4*largestBodyBytes)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise)
	for n := 0; len(noise) < 6*largestBodyBytes; n++ {
		noise = fmt.Appendf(noise, `{"order":%d,"state":"paid"}`, n)
	}
	return noise
}()

func (id messageID) body() []byte {
	var size int
	switch class := id.draw(4, 1000); {
	case id&bulky != 0:
		size = id.draw(5, 3*largestInlineBytes)
	case id&slight != 0:
		size = id.draw(5, 100)
	case class < 2:
		size = largestInlineBytes + id.draw(5, largestBodyBytes-largestInlineBytes)
	case class < 10:
		size = largestInlineBytes - 1 + id.draw(5, 4)
	case class < 60:
		size = id.draw(5, 10<<10)
	case class < 950:
		size = id.draw(5, 400)
	}
	start := id.draw(6, len(bodies)-size)
	return bodies[start : start+size]
}

func bodyBytes(ids []messageID) (sum int) {
	for _, id := range ids {
		sum += len(id.body())
	}
	return sum
}

// route is where a message is published.
type route struct{ exchange, key string }

func (id messageID) publishing(to route) amqp.Publishing {
	name := strconv.FormatUint(uint64(id), 16)
	message := amqp.Publishing{
		MessageId: name, DeliveryMode: amqp.Transient, Priority: id.priority(), Body: id.body(),
		ContentType: "application/octet-stream", Timestamp: time.Unix(int64(id.draw(7, 1<<31))+1, 0),
		Headers: amqp.Table{"exchange": to.exchange, "key": to.key, "order-key": id.orderKey(), "x-deduplication-header": name},
	}
	if id.persistent() {
		message.DeliveryMode = amqp.Persistent
	}
	switch milliseconds := 1 + id.draw(8, 10); to.key {
	case delayedKey:
		message.Headers["x-delay"] = milliseconds
	case perishableKey:
		message.Expiration = strconv.Itoa(milliseconds)
	}
	return message
}

// received is a delivery that is known to be intact.
type received struct {
	amqp.Delivery
	id     messageID
	offset int64 // noOffset unless it is from a stream
}

const noOffset = -1

func (r received) text(header string) string {
	text, _ := r.Headers[header].(string)
	return text
}

func inspect(d amqp.Delivery) (received, error) {
	number, err := strconv.ParseUint(d.MessageId, 16, 64)
	if err != nil {
		return received{}, fmt.Errorf("%w: a message has the id %q, which nobody sent", errBroken, d.MessageId)
	}
	r := received{d, messageID(number), noOffset}
	if offset, inStream := d.Headers["x-stream-offset"].(int64); inStream {
		r.offset = offset
	}
	from := route{d.Exchange, d.RoutingKey}
	if _, died := d.Headers["x-death"]; died {
		from.exchange = r.text("x-first-death-exchange")
	}
	sent := r.id.publishing(from)
	if !bytes.Equal(d.Body, sent.Body) {
		return r, fmt.Errorf("%w: the body of %v has changed: %d bytes were sent, and %d came back", errBroken, r.id, len(sent.Body), len(d.Body))
	}
	intact := d.DeliveryMode == sent.DeliveryMode && d.Priority == sent.Priority &&
		d.ContentType == sent.ContentType && d.Timestamp.Equal(sent.Timestamp)
	delete(sent.Headers, "x-delay")
	for name, value := range sent.Headers {
		intact = intact && d.Headers[name] == value
	}
	if !intact {
		d.Body = nil
		return r, fmt.Errorf("%w: the route or the properties of %v have changed: %+v", errBroken, r.id, d)
	}
	return r, nil
}

func idsOf(all []received) []messageID {
	ids := make([]messageID, len(all))
	for i := range all {
		ids[i] = all[i].id
	}
	return ids
}

// sameIDs names the first difference.
func sameIDs(place string, got, want []messageID) error {
	for i := range max(len(got), len(want)) {
		if i >= len(got) || i >= len(want) || got[i] != want[i] {
			return fmt.Errorf("%w: %s holds %d messages and should hold %d: from number %d on it has %v, want %v", errBroken,
				place, len(got), len(want), i, got[i:min(i+3, len(got))], want[i:min(i+3, len(want))])
		}
	}
	return nil
}
