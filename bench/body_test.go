package bench

import (
	"encoding/json"
	"math/rand/v2"
	"testing"
	"time"

	"github.com/klauspost/compress/snappy"
)

func TestBodiesAreStampedJSONOfTheExactSize(t *testing.T) {
	events := eventWriter{rand.New(rand.NewPCG(1, 2))}
	want := stamp{publisher: 2047, sequence: 1<<36 - 3, last: true, sentAt: time.Hour + time.Microsecond}
	for size := minBodyBytes; size <= largeBodyBytes; size++ {
		body := events.appendBody(nil, size)
		text := stampIn(body)
		text.write(want)
		if len(body) != size || !json.Valid(body) {
			t.Fatalf("asked for %d bytes of JSON, got %d: %s", size, len(body), body)
		}
		got := stamp{sequence: text.sequence(), sentAt: text.sentAt()}
		if got.publisher, got.last = text.origin(); got != want {
			t.Fatalf("read stamp %+v, wrote %+v", got, want)
		}
	}
}

func TestBodiesDoNotFlatterCompression(t *testing.T) {
	for _, size := range []int{usualBodyBytes, largeBodyBytes} {
		chunk := newBodyPools(1, size, 64<<10)[0].bodies
		ratio := float64(len(chunk)) / float64(len(snappy.Encode(nil, chunk)))
		t.Logf("bodies of %d bytes compress %.2f to 1", size, ratio)
		if ratio > 3 {
			t.Error("that is more than real events would")
		}
	}
}
