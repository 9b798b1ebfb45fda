package bench

import (
	"slices"
	"testing"
)

const drawnMessages = 100_000

func sequencesWhere(keep func(sequence uint64) bool) (sequences []uint64) {
	for sequence := range uint64(drawnMessages) {
		if keep(sequence) {
			sequences = append(sequences, sequence)
		}
	}
	return sequences
}

func stampedBody(sequence, last uint64) []byte {
	body := make([]byte, minBodyBytes)
	stampIn(body).write(stamp{sequence: sequence, last: sequence == last})
	return body
}

// check passes messages to a new checker, each with that many unacknowledged before it.
func check(order order, sequences []uint64, unacked int) (checker, error) {
	c := newChecker(1, minBodyBytes, order)
	for _, sequence := range sequences {
		if _, err := c.accept(stampedBody(sequence, drawnMessages-1), unacked); err != nil {
			return c, err
		}
	}
	return c, nil
}

func TestExactlyTheMatchesMustArrive(t *testing.T) {
	matches := sequencesWhere(func(s uint64) bool { return shopOf(s, s == drawnMessages-1) == wantedShop })
	if len(matches) < 900 || len(matches) > 1100 {
		t.Errorf("%d of %d match, want about 1%%", len(matches), drawnMessages)
	}
	if c, err := check(byMatch(1), matches, 0); err != nil || !c.complete() || c.count != drawnMessages {
		t.Errorf("got error %v and a count of %d, want all %d accounted for", err, c.count, drawnMessages)
	}
	for want, sequences := range map[string][]uint64{
		"lost":       slices.Delete(slices.Clone(matches), len(matches)-2, len(matches)-1),
		"duplicate":  {matches[0], matches[0]},
		"unfiltered": {matches[0], matches[0] + 1},
	} {
		_, err := check(byMatch(1), sequences, 0)
		requireError(t, err, want)
	}
}

func TestOnlyMessagesWithDifferentKeysMayOvertake(t *testing.T) {
	delayed := sequencesWhere(func(s uint64) bool { return customerOf(s) == customerOf(0) })
	others := sequencesWhere(func(s uint64) bool { return customerOf(s) != customerOf(0) })
	if c, err := check(byKey(1), others, 0); err != nil || c.complete() {
		t.Errorf("got error %v and complete %t while a key's messages are missing", err, c.complete())
	}
	if c, err := check(byKey(1), slices.Concat(others, delayed), 0); err != nil || !c.complete() {
		t.Errorf("got error %v and complete %t with every message in", err, c.complete())
	}

	oneBetween := []uint64{delayed[0], others[0], delayed[1]}
	if _, err := check(byKey(1), oneBetween, 1); err != nil {
		t.Errorf("an acknowledged key was still held: %v", err)
	}
	_, err := check(byKey(1), oneBetween, 2)
	requireError(t, err, "key not held")
	_, err = check(byKey(1), []uint64{delayed[1], delayed[0]}, 0)
	requireError(t, err, "out of order")
	_, err = check(byKey(1), []uint64{delayed[0], delayed[0]}, 0)
	requireError(t, err, "duplicate: ")
}

func TestOnlyMessagesWithDifferentPrioritiesMayOvertake(t *testing.T) {
	low := sequencesWhere(func(s uint64) bool { return priorityOf(s) == 0 })
	others := sequencesWhere(func(s uint64) bool { return priorityOf(s) != 0 })
	if c, err := check(byPriority(1), slices.Concat(others, low), 0); err != nil || !c.complete() {
		t.Errorf("got error %v and complete %t with every message in", err, c.complete())
	}
	if c, err := check(byPriority(1), slices.Concat(others, low[1:]), 0); err != nil || c.complete() {
		t.Errorf("got error %v and complete %t while a message is missing", err, c.complete())
	}
	_, err := check(byPriority(1), []uint64{low[1], low[0]}, 0)
	requireError(t, err, "out of order")
	_, err = check(byPriority(1), []uint64{low[0], low[0]}, 0)
	requireError(t, err, "duplicate: ")
}
