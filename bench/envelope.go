package bench

import (
	"fmt"
	"math/bits"
	"strconv"

	"github.com/sluicemq/sluice/internal/wire"
)

// envelope is what a broker routes, filters, orders and expires a message by.
type envelope struct {
	key        []byte
	headers    wire.RawTable
	priority   uint8 // 0 is not sent
	expiration string
}

// envelopeFunc returns a message's envelope, valid until the next call.
type envelopeFunc func(sequence uint64, last bool) *envelope

func constant(e envelope) func() envelopeFunc {
	return func() envelopeFunc { return func(uint64, bool) *envelope { return &e } }
}

func constantKey(key string) func() envelopeFunc { return constant(envelope{key: []byte(key)}) }

func uniqueKeys(prefixes []string) envelopeFunc {
	// A prime step visits every prefix, in an order unlike that of the bindings.
	const step = 7919
	var e envelope
	return func(sequence uint64, _ bool) *envelope {
		prefix := prefixes[sequence*step%uint64(len(prefixes))]
		e.key = strconv.AppendUint(append(e.key[:0], prefix...), sequence, 16)
		return &e
	}
}

const (
	customers  = 10_000
	shops      = 100
	wantedShop = 42
	priorities = 5
)

func customerOf(sequence uint64) uint64 { return draw(sequence, customers) }

func priorityOf(sequence uint64) uint8 { return uint8(draw(sequence, priorities)) }

// shopOf gives the last message to the wanted shop, so that a filtered consumer
// learns when the scan has reached the end.
func shopOf(sequence uint64, last bool) uint64 {
	if last {
		return wantedShop
	}
	return draw(sequence, shops)
}

// draw picks one of count values at random, but always the same for a sequence,
// so a consumer knows a message's envelope without parsing it. The mix is SplitMix64's.
func draw(sequence, count uint64) uint64 {
	x := (sequence + 1) * 0x9e3779b97f4a7c15
	x = (x ^ x>>30) * 0xbf58476d1ce4e5b9
	x = (x ^ x>>27) * 0x94d049bb133111eb
	value, _ := bits.Mul64(x, count)
	return value
}

func shopName(shop uint64) string { return fmt.Sprintf("shop%02d", shop) }

func customerKeys() envelopeFunc {
	var e envelope
	return func(sequence uint64, _ bool) *envelope {
		e.key = strconv.AppendUint(append(e.key[:0], "customer."...), customerOf(sequence), 10)
		return &e
	}
}

func randomPriorities(key string) envelopeFunc {
	e := envelope{key: []byte(key)}
	return func(sequence uint64, _ bool) *envelope {
		e.priority = priorityOf(sequence)
		return &e
	}
}

// randomExpirations gives each message 10 to 19 minutes, so that none expires
// and the deadlines are out of order.
func randomExpirations(key string) envelopeFunc {
	var envelopes [10]envelope
	for i := range envelopes {
		envelopes[i] = envelope{key: []byte(key), expiration: strconv.Itoa((10 + i) * millisPerMinute)}
	}
	return func(sequence uint64, _ bool) *envelope { return &envelopes[draw(sequence, uint64(len(envelopes)))] }
}

func shopKeys() envelopeFunc {
	return perShop(func(name string) envelope { return envelope{key: []byte("order." + name + ".placed")} })
}

func shopHeaders() envelopeFunc {
	return perShop(func(name string) envelope {
		return envelope{key: []byte("order.placed"), headers: wire.Table{"x-stream-filter-value": name}.Encode()}
	})
}

func perShop(address func(name string) envelope) envelopeFunc {
	var envelopes [shops]envelope
	for shop := range uint64(shops) {
		envelopes[shop] = address(shopName(shop))
	}
	return func(sequence uint64, last bool) *envelope { return &envelopes[shopOf(sequence, last)] }
}
