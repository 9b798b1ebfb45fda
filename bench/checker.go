package bench

import "fmt"

// checker holds one queue's deliveries to the order of each publisher.
// Sequences count up from 0 and end with a marked message, so once all of those
// are in, the count is right too.
type checker struct {
	bodyBytes  int
	due        []uint64 // the next sequence of each publisher
	unfinished int      // publishers whose last message has yet to arrive
	count      uint64
}

func newChecker(publishers, bodyBytes int) checker {
	return checker{bodyBytes: bodyBytes, due: make([]uint64, publishers), unfinished: publishers}
}

// accept returns the sequence of a body that is the next of its publisher.
func (c *checker) accept(body []byte) (uint64, error) {
	if len(body) != c.bodyBytes {
		return 0, fmt.Errorf("a body of %d bytes arrived, but those published have %d", len(body), c.bodyBytes)
	}
	text := stampIn(body)
	publisher, last := text.origin()
	if publisher >= len(c.due) {
		return 0, fmt.Errorf("a message arrived that nobody published, stamped %q", text[:])
	}
	sequence, due := text.sequence(), c.due[publisher]
	if sequence < due {
		return 0, fmt.Errorf("duplicate: message %d of publisher %d arrived again", sequence, publisher)
	}
	if sequence > due {
		return 0, fmt.Errorf("lost or out of order: message %d of publisher %d arrived when %d was due", sequence, publisher, due)
	}
	c.due[publisher]++
	c.count++
	if last {
		c.unfinished--
	}
	return sequence, nil
}

func (c *checker) complete() bool { return c.unfinished <= 0 }
