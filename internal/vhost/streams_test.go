package vhost_test

import (
	"errors"
	"fmt"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"
	"github.com/google/go-cmp/cmp/cmpopts"

	"github.com/sluicemq/sluice/internal/message"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/queue"
	"github.com/sluicemq/sluice/stream"
)

func (h *host) publish(count int) {
	var origin vhost.Origin
	p := h.NewPublisher(h.admin)
	for range count {
		_, err := p.Publish(&message.Message{RoutingKey: []byte("events"), Properties: wire.Properties{0, 0}}, &origin)
		h.must(err)
	}
	h.must(h.Store().Wait(p.Submit(nil)))
}

var apartFromTime = cmpopts.IgnoreFields(stream.ReaderStatus{}, "Behind")

func (h *host) wantPositions(want ...stream.ReaderStatus) {
	h.t.Helper()
	got, err := h.Positions("events")
	if diff := cmp.Diff(want, got, apartFromTime); err != nil || diff != "" {
		h.t.Errorf("positions: %v\n%s", err, diff)
	}
}

func (h *host) wantGroups(want ...stream.ReaderStatus) {
	h.t.Helper()
	got, err := h.Groups("events")
	if diff := cmp.Diff(want, got, apartFromTime); err != nil || diff != "" {
		h.t.Errorf("groups: %v\n%s", err, diff)
	}
}

type delivered struct {
	offset, skipped uint64
	receipt         queue.Receipt
}

// reader is a consumer that takes messages only when it is asked to.
type reader struct {
	*vhost.Consumer
	host       *host
	room       chan struct{}
	deliveries chan delivered
}

func (h *host) read(name, tag string) *reader {
	r := &reader{host: h, room: make(chan struct{}, 1), deliveries: make(chan delivered, 1)}
	var err error
	r.Consumer, err = h.Consume(h.admin, vhost.ConsumerSpec{Queue: name, Tag: tag, OwnPrefetch: true}, r)
	h.must(err)
	return r
}

func (r *reader) Reserve(int) bool { return true }
func (r *reader) Release(int)      {}
func (r *reader) Credit() int      { return len(r.room) }
func (r *reader) Flush()           {}
func (r *reader) Cancelled(error)  {}

func (r *reader) Offer(d *queue.Delivery) bool {
	if len(r.room) == 0 {
		return false
	}
	<-r.room
	r.deliveries <- delivered{d.Offset, d.Skipped, d.Receipt}
	return true
}

func (r *reader) want(offset, skipped uint64) []queue.Receipt {
	t := r.host.t
	t.Helper()
	r.room <- struct{}{}
	r.Resume()
	select {
	case d := <-r.deliveries:
		if d.offset != offset || d.skipped != skipped {
			t.Fatalf("got offset %d after %d skipped, want %d after %d", d.offset, d.skipped, offset, skipped)
		}
		return []queue.Receipt{d.receipt}
	case <-time.After(time.Minute):
		t.Fatalf("offset %d was not delivered", offset)
		return nil
	}
}

func TestPositionsAreListedMovedAndDeleted(t *testing.T) {
	h := newHost(t, wire.Table{})
	live := h.read("events", "live")
	h.Cancel(h.read("events", "idle").Consumer)
	h.publish(10)
	live.Queue().Settle(live.want(0, 0))
	held := live.want(1, 0)
	live.Queue().Settle(live.want(2, 0))
	h.wantPositions(stream.ReaderStatus{Name: "idle", Lag: 10}, stream.ReaderStatus{Name: "live", Offset: 1, Lag: 9, Consumers: 1})

	// An answer from before the move does not settle the message's second delivery.
	h.must(h.MovePosition(h.admin, "events", "live", stream.AtOffset(1)))
	live.want(1, 0)
	live.Queue().Settle(held)
	h.must(h.MovePosition(h.admin, "events", "idle", stream.AtTime(time.Now().Add(time.Hour))))
	h.cutPower()
	h.wantPositions(stream.ReaderStatus{Name: "idle", Offset: 10}, stream.ReaderStatus{Name: "live", Offset: 1, Lag: 9})

	live = h.read("events", "live")
	h.must(h.DeletePosition(h.admin, "events", "live"))
	live.Queue().Settle(live.want(1, 0))
	h.must(h.MovePosition(h.admin, "events", "idle", stream.AtTime(time.Now().Add(-time.Hour))))
	h.cutPower()
	h.wantPositions(stream.ReaderStatus{Name: "idle", Lag: 10})

	h.wantCode(h.DeletePosition(h.admin, "events", "live"), wire.NotFound)
	h.wantCode(h.MovePosition(h.admin, "missing", "idle", stream.First), wire.NotFound)
}

func TestGroupIsListedAndRewound(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("workers", wire.Table{"x-source-stream": "events"})
	h.publish(2000)
	r := h.read("workers", "")
	r.want(0, 0)
	for offset := uint64(1); offset < 1500; offset++ {
		r.Queue().Settle(r.want(offset, 0))
	}
	h.wantGroups(stream.ReaderStatus{Name: "workers", Lag: 501, Consumers: 1})

	h.must(h.MoveGroup(h.admin, "events", "workers", stream.AtOffset(700)))
	r.want(700, 0)
	h.cutPower()
	h.wantGroups(stream.ReaderStatus{Name: "workers", Offset: 700, Lag: 1300})

	h.wantCode(h.MoveGroup(h.admin, "events", "events", stream.First), wire.NotFound)
	_, err := h.Groups("workers")
	h.wantCode(err, wire.PreconditionFailed)
}

func TestRewindKeepsAKeyWithItsWorker(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.declare("workers", wire.Table{"x-source-stream": "events", "x-order-by": "routing-key"})
	h.publish(3)
	r := h.read("workers", "")
	r.Queue().Settle(r.want(0, 0))
	held := r.want(1, 0)
	h.must(h.MoveGroup(h.admin, "events", "workers", stream.First))
	if found, err := h.Get(h.admin, "workers", false, nil, func(*queue.Queue, *queue.Delivery, uint64) {}); found || err != nil {
		t.Fatalf("the key went to a second worker: %v", err)
	}
	r.Queue().Requeue(held, false, 0)
	for offset := range uint64(3) {
		r.Queue().Settle(r.want(offset, 0))
	}
}

func TestOvertakingIsLoggedCountedAndReportedAfterACrash(t *testing.T) {
	h := newHost(t, wire.Table{"x-max-length": int64(10)})
	h.declare("workers", wire.Table{"x-source-stream": "events"})
	h.Cancel(h.read("events", "named").Consumer)
	h.publish(25)
	h.wantGroups(stream.ReaderStatus{Name: "workers", Offset: 15, Lag: 10})
	h.wantPositions(stream.ReaderStatus{Name: "named", Offset: 15, Lag: 10})
	h.declare("late", wire.Table{"x-source-stream": "events", "x-stream-offset": int64(3)})

	if counts := h.report("events").Stream.Counts; counts != (stream.Counts{Skipped: 30, StartsTooEarly: 1}) {
		t.Errorf("counted %+v", counts)
	}
	var lines []string
	for _, line := range h.log.All() {
		lines = append(lines, fmt.Sprint(line.ContextMap()))
	}
	if diff := cmp.Diff([]string{"map[reader:workers skipped:15 stream:events vhost:/]", "map[reader:named skipped:15 stream:events vhost:/]"}, lines); diff != "" {
		t.Errorf("the log:\n%s", diff)
	}

	h.cutPower()
	for _, r := range []*reader{h.read("workers", ""), h.read("events", "named")} {
		r.want(15, 15)
		r.want(16, 0)
	}
	h.read("late", "").want(15, 0)
}

func TestSkipsAreReportedUntilTheirDeliveryIsSettled(t *testing.T) {
	h := newHost(t, wire.Table{"x-max-length": int64(10)})
	r := h.read("events", "named")
	h.publish(10)
	var held []queue.Receipt
	for offset := range uint64(10) {
		held = append(held, r.want(offset, 0)...)
	}
	h.Cancel(r.Consumer)
	r.Queue().Requeue(held, true, 0)
	h.publish(5)
	h.wantPositions(stream.ReaderStatus{Name: "named", Offset: 5, Lag: 10})

	r = h.read("events", "named")
	r.Queue().Requeue(r.want(5, 5), true, 0)
	r.want(5, 5)
	r = h.read("events", "named")
	r.Queue().Settle(r.want(5, 5))
	h.read("events", "named").want(6, 0)
}

func TestRetentionDropsMessagesThatWaitForTheirKey(t *testing.T) {
	h := newHost(t, wire.Table{"x-max-length": int64(10)})
	h.declare("workers", wire.Table{"x-source-stream": "events", "x-order-by": "routing-key"})
	h.publish(10)
	r := h.read("workers", "")
	held := r.want(0, 0)
	if found, err := h.Get(h.admin, "workers", false, nil, nil); found || err != nil {
		t.Fatalf("the key went to a second worker: %v", err)
	}
	h.publish(6)
	h.wantGroups(stream.ReaderStatus{Name: "workers", Offset: 6, Lag: 11, Consumers: 1}) // one that was dropped is still with the consumer
	r.Queue().Settle(held)
	r.want(6, 5)
}

func TestCommitOnAPositionThatWasTakenOverIsRefused(t *testing.T) {
	h := newHost(t, wire.Table{})
	older := h.read("events", "named")
	h.publish(1)
	settlements := map[*queue.Queue][]queue.Receipt{older.Queue(): older.want(0, 0)}
	h.read("events", "named").want(0, 0)
	_, err := h.NewPublisher(h.admin).Commit(settlements)
	h.wantCode(err, wire.PreconditionFailed)
}

func TestKeyOfAMessageWhoseQueueHasGoneIsNotRemembered(t *testing.T) {
	h := newHost(t, wire.Table{})
	h.must(h.DeclareExchange(h.admin, vhost.ExchangeSpec{Name: "once", Type: "fanout", Arguments: wire.Table{"x-message-deduplication": true}}))
	keyed := wire.Properties{0, 0}.AppendWithHeaders(nil, nil, wire.Table{"x-deduplication-header": "key"}.Encode())
	p := h.NewPublisher(h.admin)
	for _, deleted := range []bool{true, false} {
		h.declare("q", nil)
		h.must(h.Bind(h.admin, vhost.BindingSpec{Source: "once", Destination: "q"}))
		_, err := p.Publish(&message.Message{Exchange: []byte("once"), Properties: keyed}, &vhost.Origin{})
		if h.must(err); deleted {
			_, err = h.DeleteQueue(h.admin, "q", false, false)
		}
		h.must(errors.Join(err, h.Store().Wait(p.Submit(nil))))
	}
	if status, err := h.InspectQueue(h.admin, "q"); err != nil || status.Messages != 1 {
		t.Errorf("the queue holds %d messages, want 1: %v", status.Messages, err)
	}
}
