package bench

import (
	"fmt"
	"math/rand/v2"
	"strings"
)

const (
	// usualPoolBytes is far more than a broker compresses at once, so that it
	// gains nothing from the bodies coming round again.
	usualPoolBytes = 4 << 20

	noteOpening   = `,"note":"`
	noteClosing   = `"}`
	minEventBytes = len(eventOpening) + stampBytes + len(`"`) + len(noteOpening) + len(noteClosing)
)

var words = strings.Fields(`
	account address amber anchor approved autumn balance basket battery berlin blanket bottle bridge bronze cable
	camera cancelled candle canvas carrier cedar charger checkout coastal copper cotton coupon courier created
	credit customs damaged delayed deposit desk discount dublin engine express fabric filter fragile freight garden
	gift glass granite hammer harbour helmet invoice jacket kettle kitchen ladder lantern leather linen lisbon
	locker loyalty marble market meadow mirror mobile monitor nairobi notebook olive order osaka outlet packed
	pallet parcel partner payment pending pickup pillow printer quito receipt refund renewal reserved retail
	returned ribbon saddle sample scanner season sensor shipped signed silver speaker station steel storage summer
	supplier sydney tablet terminal ticket timber toronto tracking transfer trial upgrade urgent valley velvet
	verified voucher wallet walnut weekend window winter wireless wool`)

// bodyPool is bodies of one size, end to end, handed out in a cycle. Stamps are
// written into them in place, so a pool has one user at a time.
type bodyPool struct {
	bodies    []byte
	bodyBytes int
	position  int
}

// newBodyPools returns a pool for each publisher. They are the same every time,
// so two brokers get the same data.
func newBodyPools(publishers, bodyBytes, poolBytes int) []bodyPool {
	events := eventWriter{rand.New(rand.NewPCG(1, 2))}
	count := max(1, poolBytes/bodyBytes/publishers)
	pools := make([]bodyPool, publishers)
	for i := range pools {
		bodies := make([]byte, 0, count*bodyBytes)
		for range count {
			bodies = events.appendBody(bodies, bodyBytes)
		}
		pools[i] = bodyPool{bodies: bodies, bodyBytes: bodyBytes}
	}
	return pools
}

func (p *bodyPool) next() []byte {
	if p.position == len(p.bodies) {
		p.position = 0
	}
	p.position += p.bodyBytes
	return p.bodies[p.position-p.bodyBytes : p.position]
}

// eventWriter makes up JSON that looks like the events of a shop.
type eventWriter struct{ random *rand.Rand }

// appendBody appends a JSON value of exactly size bytes, with a blank stamp.
func (w eventWriter) appendBody(dst []byte, size int) []byte {
	if size < minEventBytes {
		return fmt.Appendf(dst, `"%*s"`, size-len(`""`), "")
	}
	end := len(dst) + size
	dst = fmt.Appendf(dst, `%s%*s"`, eventOpening, stampBytes, "")
	for index := 0; ; index++ {
		field := w.field(index)
		if len(dst)+len(field)+len(noteOpening)+len(noteClosing) > end {
			break
		}
		dst = append(dst, field...)
	}
	dst = append(dst, noteOpening...)
	for noteEnd := end - len(noteClosing); len(dst) < noteEnd; {
		word := w.word() + " "
		dst = append(dst, word[:min(len(word), noteEnd-len(dst))]...)
	}
	return append(dst, noteClosing...)
}

func (w eventWriter) field(index int) string {
	r := w.random
	switch index {
	case 0:
		return fmt.Sprintf(`,"type":"%s.%s"`, w.word(), w.word())
	case 1:
		return fmt.Sprintf(`,"trace":"%016x%016x"`, r.Uint64(), r.Uint64())
	case 2:
		return fmt.Sprintf(`,"customer":%d`, r.IntN(100_000_000))
	case 3:
		return fmt.Sprintf(`,"total":%d.%02d`, r.IntN(5000), r.IntN(100))
	}
	return fmt.Sprintf(`,"item%d":{"sku":"%08x","name":"%s %s","count":%d,"price":%d.%02d}`,
		index-3, r.Uint32(), w.word(), w.word(), 1+r.IntN(20), r.IntN(500), r.IntN(100))
}

func (w eventWriter) word() string { return words[w.random.IntN(len(words))] }
