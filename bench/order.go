package bench

import "fmt"

// order says which message may arrive next. None admits a message twice.
type order interface {
	// admit returns how many messages were rightly left out before this one.
	admit(a arrival) (passedOver uint64, err error)
}

// arrival is a delivery as an order sees it.
type arrival struct {
	publisher int
	sequence  uint64
	last      bool
	unacked   int // how many of the deliveries just before it are unacknowledged
}

func (a arrival) repeated() error {
	return fmt.Errorf("duplicate: message %d of publisher %d arrived again", a.sequence, a.publisher)
}

func (a arrival) overtook(due uint64) error {
	return fmt.Errorf("lost or out of order: message %d of publisher %d arrived when %d was due", a.sequence, a.publisher, due)
}

// publisherOrder wants every message, in the order of its publisher.
type publisherOrder struct {
	due []uint64 // the next sequence of each publisher
}

func byPublisher(publishers int) order { return &publisherOrder{due: make([]uint64, publishers)} }

func (o *publisherOrder) admit(a arrival) (uint64, error) {
	switch due := o.due[a.publisher]; {
	case a.sequence < due:
		return 0, a.repeated()
	case a.sequence > due:
		return 0, a.overtook(due)
	}
	o.due[a.publisher]++
	return 0, nil
}

// matchOrder wants exactly those of one publisher's messages that are for the
// wanted shop, in order.
type matchOrder struct {
	scanned uint64 // every sequence below this is accounted for
}

func byMatch(int) order { return &matchOrder{} }

func (o *matchOrder) admit(a arrival) (uint64, error) {
	if a.sequence < o.scanned {
		return 0, a.repeated()
	}
	if shopOf(a.sequence, a.last) != wantedShop {
		return 0, fmt.Errorf("unfiltered: message %d arrived, which does not match", a.sequence)
	}
	for sequence := o.scanned; sequence < a.sequence; sequence++ {
		if shopOf(sequence, false) == wantedShop {
			return 0, a.overtook(sequence)
		}
	}
	passedOver := a.sequence - o.scanned
	o.scanned = a.sequence + 1
	return passedOver, nil
}

// keyOrder wants one publisher's messages in order for each customer, and each
// only after the one before it was acknowledged. A loss shows in the count.
type keyOrder struct {
	deliveries uint64
	latest     [customers]keyDelivery
}

type keyDelivery struct {
	number   uint64 // counts deliveries from 1; 0 before the key's first
	sequence uint64
}

func byKey(int) order { return &keyOrder{} }

func (o *keyOrder) admit(a arrival) (uint64, error) {
	o.deliveries++
	latest := &o.latest[customerOf(a.sequence)]
	switch {
	case latest.number == 0:
	case a.sequence == latest.sequence:
		return 0, a.repeated()
	case a.sequence < latest.sequence:
		return 0, fmt.Errorf("duplicate or out of order: message %d arrived after %d, which has the same key", a.sequence, latest.sequence)
	case o.deliveries-latest.number <= uint64(a.unacked):
		return 0, fmt.Errorf("key not held: message %d arrived before the ack of %d, which has the same key", a.sequence, latest.sequence)
	}
	*latest = keyDelivery{number: o.deliveries, sequence: a.sequence}
	return 0, nil
}

// priorityOrder wants one publisher's messages in order within each priority.
// A loss shows in the count.
type priorityOrder struct {
	passed [priorities]uint64 // no sequence below this may still arrive
}

func byPriority(int) order { return &priorityOrder{} }

func (o *priorityOrder) admit(a arrival) (uint64, error) {
	passed := &o.passed[priorityOf(a.sequence)]
	switch {
	case a.sequence+1 == *passed:
		return 0, a.repeated()
	case a.sequence < *passed:
		return 0, fmt.Errorf("duplicate or out of order: message %d arrived after %d, which has the same priority", a.sequence, *passed-1)
	}
	*passed = a.sequence + 1
	return 0, nil
}
