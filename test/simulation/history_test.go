package simulation

import (
	"fmt"
	"sync"

	amqp "github.com/rabbitmq/amqp091-go"
)

// history is the model of a stream that keeps everything.
type history struct {
	stream  string
	audited int64 // the stream's end at the last audit

	mu   sync.Mutex
	seen map[int64]messageID // by offset
}

func newHistory(stream string) *history {
	return &history{stream: stream, seen: map[int64]messageID{}}
}

// see holds the broker to an offset that it has shown.
func (h *history) see(r received) error {
	h.mu.Lock()
	defer h.mu.Unlock()
	if earlier, seen := h.seen[r.offset]; seen && earlier != r.id {
		return fmt.Errorf("%w: offset %d of %s named %v, and now names %v", errBroken, r.offset, h.stream, earlier, r.id)
	}
	h.seen[r.offset] = r.id
	return nil
}

// audit returns what has arrived since the last one. It reads some of the older
// messages again, and now and then all of them.
func (h *history) audit(c *client) ([]received, error) {
	count, err := c.count(h.stream)
	if err != nil {
		return nil, err
	}
	end := int64(count)
	for offset, id := range h.seen {
		if offset >= end {
			return nil, fmt.Errorf("%w: offset %d of %s named %v, and the stream now ends at %d", errBroken, offset, h.stream, id, end)
		}
	}
	from := max(0, h.audited-c.random.Int64N(10))
	if oneIn(c.random, 50) {
		from = 0
	}
	all, err := c.peek(h.stream, "", int(end-from), amqp.Table{"x-stream-offset": from})
	if err != nil {
		return nil, err
	}
	for i, r := range all {
		if want := from + int64(i); r.offset != want {
			return nil, fmt.Errorf("%w: %s has offset %d where %d belongs", errBroken, h.stream, r.offset, want)
		}
		if err := h.see(r); err != nil {
			return nil, err
		}
	}
	arrived := all[h.audited-from:]
	h.audited = end
	return arrived, nil
}
