package bench

import "time"

// A stamp identifies a message. It is written in base-64 digits,
//
//	publisher×2 + last (2) | sequence (6) | microseconds (6)
//
// so that with its quotes it is a JSON value of 16 bytes, the smallest body.
type stamp struct {
	publisher int
	sequence  uint64
	last      bool          // the publisher sends nothing after this
	sentAt    time.Duration // since the run began; exact only where latency is sampled
}

const (
	stampBytes   = 14
	minBodyBytes = stampBytes + len(`""`)
	eventOpening = `{"id":"`

	stampDigits = "ABCDEFGHIJKLMNOPQRSTUVWXYZabcdefghijklmnopqrstuvwxyz0123456789-_"
)

var digitValues = func() (values [256]uint8) {
	for value, digit := range []byte(stampDigits) {
		values[digit] = uint8(value)
	}
	return values
}()

type stampText [stampBytes]byte

// stampIn returns the part of a body that holds its stamp.
func stampIn(body []byte) *stampText {
	if len(body) < minEventBytes {
		return (*stampText)(body[len(`"`):])
	}
	return (*stampText)(body[len(eventOpening):])
}

func (t *stampText) write(s stamp) {
	origin := s.publisher << 1
	if s.last {
		origin |= 1
	}
	t[0], t[1] = stampDigits[origin>>6&63], stampDigits[origin&63]
	writeDigits((*[6]byte)(t[2:]), s.sequence)
	writeDigits((*[6]byte)(t[8:]), uint64(s.sentAt.Microseconds()))
}

func (t *stampText) origin() (publisher int, last bool) {
	origin := int(digitValues[t[0]])<<6 | int(digitValues[t[1]])
	return origin >> 1, origin&1 == 1
}

func (t *stampText) sequence() uint64 { return readDigits((*[6]byte)(t[2:])) }

func (t *stampText) sentAt() time.Duration {
	return time.Duration(readDigits((*[6]byte)(t[8:]))) * time.Microsecond
}

// writeDigits and readDigits are unrolled because they run for every message.
func writeDigits(d *[6]byte, n uint64) {
	d[0], d[1], d[2] = stampDigits[n>>30&63], stampDigits[n>>24&63], stampDigits[n>>18&63]
	d[3], d[4], d[5] = stampDigits[n>>12&63], stampDigits[n>>6&63], stampDigits[n&63]
}

func readDigits(d *[6]byte) uint64 {
	return uint64(digitValues[d[0]])<<30 | uint64(digitValues[d[1]])<<24 | uint64(digitValues[d[2]])<<18 |
		uint64(digitValues[d[3]])<<12 | uint64(digitValues[d[4]])<<6 | uint64(digitValues[d[5]])
}
