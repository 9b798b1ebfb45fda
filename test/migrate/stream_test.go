package migrate

import (
	"slices"
	"strings"
	"testing"

	"github.com/sluicemq/sluice/internal/apiclient"
	"github.com/sluicemq/sluice/internal/migrate"
)

func TestStreamCatchesUpPastNewMessages(t *testing.T) {
	w := newWorld(t)
	w.from.declare("s", stream)
	w.from.declare("empty", stream)
	w.from.fill("s", 0, 50)
	w.finish()
	w.to.fill("s", 1000, 1150)
	w.from.fill("s", 50, 80)
	same(t, "moved", w.finish().Moved, 30)
	same(t, "bodies", w.to.bodies("s", stream), slices.Concat(numbers(0, 50), numbers(1000, 1150), numbers(50, 80)))
}

// RabbitMQ skips an offset at each new segment.
func TestStreamCopyCarriesItsOldOffset(t *testing.T) {
	w := newWorld(t)
	w.from.declare("s", object{"x-queue-type": "stream", "x-stream-max-segment-size-bytes": 100})
	for n := range 10 {
		w.from.fill("s", n, n+1)
		if n == 4 {
			w.finish()
		}
	}
	w.finish()
	copies := w.to.read("s", object{"x-stream-offset": "first"})
	same(t, "copies", len(copies), 10)
	for _, copied := range copies {
		same(t, "the body at its old offset", w.from.readOne("s", copied.Headers[migrate.OffsetHeader].(int64)), string(copied.Body))
	}
}

func TestAnotherStreamOfThatNameIsRefused(t *testing.T) {
	for name, length := range map[string]int{"shorter": 3, "longer": 30} {
		t.Run(name, func(t *testing.T) {
			w := newWorld(t)
			w.from.declare("s", stream)
			w.from.fill("s", 0, 10)
			w.finish()
			noError(t, w.from.api.Delete(t.Context(), apiclient.API("queues", w.vhost, "s")))
			w.from.declare("s", stream)
			w.from.fill("s", 100, 100+length)
			same(t, "moved", w.leaves("s", "another stream").Moved, 0)
		})
	}
}

func TestPurgedStreamIsNotCopiedTwice(t *testing.T) {
	w := newWorld(t)
	w.from.declare("s", stream)
	w.from.fill("s", 0, 10)
	w.finish()
	_, err := w.to.channel().QueuePurge("s", false)
	noError(t, err)
	w.leaves("s", "delete the stream there")
	noError(t, w.to.api.Delete(t.Context(), apiclient.API("queues", w.vhost, "s")))
	same(t, "moved", w.finish().Moved, 10)
}

func TestTighterRetentionIsNamed(t *testing.T) {
	w := newWorld(t)
	w.from.declare("s", stream)
	w.from.fill("s", 10, 60)
	w.limitTarget(object{"max-length-bytes": 20})
	if text := printed(w.finish()); !strings.Contains(text, "keeps only the newest 10 messages") {
		t.Fatalf("got:\n%s", text)
	}
}
