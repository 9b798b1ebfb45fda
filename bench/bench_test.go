package bench

import (
	"context"
	"errors"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
)

const fakeAddress = "amqp://ours"

func requireError(t *testing.T, err error, want string) {
	t.Helper()
	if err == nil || !strings.Contains(err.Error(), want) {
		t.Fatalf("got error %v, want one with %q", err, want)
	}
}

func requireCleanedUp(t *testing.T, broker *fakeBroker) {
	t.Helper()
	if len(broker.queues)+len(broker.exchanges) > 0 {
		t.Errorf("%d queues and %d exchanges were left behind", len(broker.queues), len(broker.exchanges))
	}
}

func TestAFaultyBrokerFailsTheRun(t *testing.T) {
	const victim = 5
	var held []byte
	faults := []struct {
		name, want string
		tamper     func(body []byte, sequence uint64, last bool) [][]byte
	}{
		{"loss", "lost or out of order: message 6 of publisher 0 arrived when 5 was due",
			func(body []byte, sequence uint64, _ bool) [][]byte {
				if sequence == victim {
					return nil
				}
				return [][]byte{body}
			}},
		{"duplicate", "duplicate: message 5 ", func(body []byte, sequence uint64, _ bool) [][]byte {
			if sequence == victim {
				return [][]byte{body, body}
			}
			return [][]byte{body}
		}},
		{"duplicate of the last", "duplicate", func(body []byte, _ uint64, last bool) [][]byte {
			if last {
				return [][]byte{body, body}
			}
			return [][]byte{body}
		}},
		{"reordering", "out of order", func(body []byte, sequence uint64, _ bool) [][]byte {
			switch sequence {
			case victim:
				held = body
				return nil
			case victim + 1:
				return [][]byte{body, held}
			}
			return [][]byte{body}
		}},
		{"truncation", "a body of 3 bytes", func(body []byte, _ uint64, _ bool) [][]byte { return [][]byte{body[:3]} }},
		{"stranger", "nobody published", func(body []byte, _ uint64, _ bool) [][]byte {
			stampIn(body).write(stamp{publisher: 9})
			return [][]byte{body}
		}},
	}
	for _, fault := range faults {
		for _, workload := range []string{"transient-16b", "durable", "stream-append", "drain"} {
			t.Run(fault.name+"/"+workload, func(t *testing.T) {
				broker := newFakeBroker()
				broker.tamper = func(body []byte) [][]byte {
					_, last := stampIn(body).origin()
					return fault.tamper(body, stampIn(body).sequence(), last)
				}
				_, err := broker.run(t.Context(), tinyPlan(fakeAddress, workload))
				requireError(t, err, fault.want)
				requireCleanedUp(t, broker)
			})
		}
	}
}

func TestLosingTheLastMessageIsAStall(t *testing.T) {
	broker := newFakeBroker()
	broker.tamper = func(body []byte) [][]byte {
		if _, last := stampIn(body).origin(); last {
			return nil
		}
		return [][]byte{body}
	}
	plan := tinyPlan(fakeAddress, "transient-16b")
	plan.StallTimeout = 500 * time.Millisecond
	_, err := broker.run(t.Context(), plan)
	requireError(t, err, "stalled")
	requireError(t, err, ", 1 undelivered")
	requireCleanedUp(t, broker)
}

func TestAFailureKeepsEarlierResults(t *testing.T) {
	broker := newFakeBroker()
	broker.confirmErr = errNacked
	report, err := broker.run(t.Context(), tinyPlan(fakeAddress, "declare", "durable", "transient"))
	if !errors.Is(err, errNacked) || len(report.Results) != 1 {
		t.Errorf("got %d results and error %v, want one and a nack", len(report.Results), err)
	}
	requireCleanedUp(t, broker)
}

func TestAnInterruptedRunCleansUp(t *testing.T) {
	ctx, interrupt := context.WithCancel(t.Context())
	defer interrupt()
	broker := newFakeBroker()
	broker.tamper = func(body []byte) [][]byte {
		interrupt()
		return [][]byte{body}
	}
	plan := tinyPlan(fakeAddress, "durable")
	plan.Duration = time.Hour
	if _, err := broker.run(ctx, plan); !errors.Is(err, context.Canceled) {
		t.Errorf("got error %v, want a cancellation", err)
	}
	requireCleanedUp(t, broker)
}

func TestSidesAlternateAndOnlyThePeerGetsAQuorumQueue(t *testing.T) {
	broker := newFakeBroker()
	plan := tinyPlan(fakeAddress, "single")
	plan.Peer, plan.Runs = must(ParseAddress("amqp://theirs")), 2
	if _, err := broker.run(t.Context(), plan); err != nil {
		t.Fatal(err)
	}
	want := []string{"ours classic", "theirs quorum", "ours classic", "theirs quorum"}
	if diff := cmp.Diff(want, broker.declared); diff != "" {
		t.Error(diff)
	}
}

func TestAcknowledgements(t *testing.T) {
	for workload, every := range map[string]uint64{"transient": 0, "durable": 1, "drain": 100} {
		t.Run(workload, func(t *testing.T) {
			broker := newFakeBroker()
			report, err := broker.run(t.Context(), tinyPlan(fakeAddress, workload))
			if err != nil {
				t.Fatal(err)
			}
			total := report.Results[0].Broker.Runs[0].Completed
			var want []fakeAck
			for tag := every; every > 0 && tag < total+every; tag += every {
				want = append(want, fakeAck{min(tag, total), every > 1})
			}
			if diff := cmp.Diff(want, broker.acks, cmp.AllowUnexported(fakeAck{})); diff != "" {
				t.Error(diff)
			}
		})
	}
}

// lockstepConnection delivers a message only once all before it are acknowledged.
type lockstepConnection struct {
	connection
	last, delivered, acked uint64
}

func (c *lockstepConnection) receive(deliver deliveryHandler) error {
	if c.acked < c.delivered {
		return errors.New("deadlock: the consumer waits with a message unacknowledged")
	}
	c.delivered++
	return deliver(c.delivered, stampedBody(c.delivered-1, c.last))
}

func (c *lockstepConnection) ack(tag uint64, _ bool) error {
	c.acked = tag
	return nil
}

func (*lockstepConnection) flush() error                        { return nil }
func (*lockstepConnection) stopConsuming(deliveryHandler) error { return nil }

func TestAnOrderedGroupsConsumerAcksBeforeItWaits(t *testing.T) {
	f := must(Select([]string{"group-ordered"}))[0].scenario.(flow)
	c := &consumer{run: &run{}, conn: &lockstepConnection{last: 250}, options: f.consuming, checker: newChecker(1, minBodyBytes, f.order(1))}
	if err := c.consume(); err != nil {
		t.Error(err)
	}
}
