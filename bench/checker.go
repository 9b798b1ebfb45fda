package bench

import "fmt"

// checker holds one queue's deliveries to an order. Each publisher's sequences
// count up from 0 and end with a marked message, so the marks give the count.
type checker struct {
	bodyBytes  int
	publishers int
	order      order

	unfinished int    // publishers whose last message has yet to arrive
	announced  uint64 // what the other publishers sent
	count      uint64 // messages delivered, or rightly passed over by a filter
}

func newChecker(publishers, bodyBytes int, order order) checker {
	return checker{bodyBytes: bodyBytes, publishers: publishers, order: order, unfinished: publishers}
}

// accept returns the sequence of a body that may arrive now, with that many of
// the latest deliveries unacknowledged.
func (c *checker) accept(body []byte, unacked int) (uint64, error) {
	if len(body) != c.bodyBytes {
		return 0, fmt.Errorf("a body of %d bytes arrived, but those published have %d", len(body), c.bodyBytes)
	}
	text := stampIn(body)
	publisher, last := text.origin()
	if publisher >= c.publishers {
		return 0, fmt.Errorf("a message arrived that nobody published, stamped %q", text[:])
	}
	sequence := text.sequence()
	passedOver, err := c.order.admit(arrival{publisher: publisher, sequence: sequence, last: last, unacked: unacked})
	if err != nil {
		return 0, err
	}
	c.count += passedOver + 1
	if last {
		c.unfinished--
		c.announced += sequence + 1
	}
	return sequence, nil
}

func (c *checker) complete() bool { return c.unfinished <= 0 && c.count >= c.announced }
