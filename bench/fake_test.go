package bench

import (
	"bytes"
	"context"
	"sync"
	"time"

	"github.com/sluicemq/sluice/internal/wire"
)

// fakeBroker routes by queue name and confirms at once. It serves flows with
// one publisher.
type fakeBroker struct {
	// tamper returns what to enqueue in place of a published body.
	tamper     func(body []byte) [][]byte
	confirmErr error

	mu        sync.Mutex // guards the rest
	queues    map[string]*fakeQueue
	exchanges map[string]bool
	declared  []string // the host and queue type of every queue declared
	acks      []fakeAck
}

type fakeAck struct {
	tag      uint64
	multiple bool
}

type fakeQueue struct {
	bodies [][]byte
	filled chan struct{}
}

func newFakeBroker() *fakeBroker {
	return &fakeBroker{
		tamper:    func(body []byte) [][]byte { return [][]byte{body} },
		queues:    map[string]*fakeQueue{},
		exchanges: map[string]bool{},
	}
}

func (b *fakeBroker) run(ctx context.Context, plan Plan) (Report, error) {
	return plan.carryOut(ctx, func(ctx context.Context, address *Address) (connection, error) {
		return &fakeConnection{fakeBroker: b, ctx: ctx, host: address.uri.Host}, ctx.Err()
	})
}

func (b *fakeBroker) locked(change func()) error {
	b.mu.Lock()
	defer b.mu.Unlock()
	change()
	return nil
}

type fakeConnection struct {
	*fakeBroker
	ctx                  context.Context
	host                 string
	consuming            *fakeQueue
	published, delivered uint64
}

func (c *fakeConnection) declareExchange(name, _ string, _ bool, _ wire.Table) error {
	return c.locked(func() { c.exchanges[name] = true })
}

func (c *fakeConnection) declareQueue(name string, arguments wire.Table) error {
	return c.locked(func() {
		c.queues[name] = &fakeQueue{filled: make(chan struct{}, 1)}
		c.declared = append(c.declared, c.host+" "+arguments["x-queue-type"].(string))
	})
}

func (c *fakeConnection) deleteQueue(name string) error {
	return c.locked(func() { delete(c.queues, name) })
}

func (c *fakeConnection) deleteExchange(name string) error {
	return c.locked(func() { delete(c.exchanges, name) })
}

func (c *fakeConnection) publish(to *envelope, body []byte) error {
	c.published++
	return c.locked(func() {
		queue := c.queues[string(to.key)]
		queue.bodies = append(queue.bodies, c.tamper(bytes.Clone(body))...)
		select {
		case queue.filled <- struct{}{}:
		default:
		}
	})
}

func (c *fakeConnection) awaitConfirms(confirm func(uint64, bool) error) error {
	if c.confirmErr != nil {
		return c.confirmErr
	}
	return confirm(c.published, true)
}

func (c *fakeConnection) startConsuming(queue string, _ consumeOptions) error {
	return c.locked(func() { c.consuming = c.queues[queue] })
}

func (c *fakeConnection) receive(deliver deliveryHandler) error {
	select {
	case <-c.consuming.filled:
		return c.stopConsuming(deliver)
	case <-c.ctx.Done():
		return c.ctx.Err()
	}
}

func (c *fakeConnection) stopConsuming(deliver deliveryHandler) error {
	var bodies [][]byte
	_ = c.locked(func() { bodies, c.consuming.bodies = c.consuming.bodies, nil })
	for _, body := range bodies {
		c.delivered++
		if err := deliver(c.delivered, body); err != nil {
			return err
		}
	}
	return nil
}

func (c *fakeConnection) ack(tag uint64, multiple bool) error {
	return c.locked(func() { c.acks = append(c.acks, fakeAck{tag, multiple}) })
}

func (*fakeConnection) watch(ctx context.Context) error {
	<-ctx.Done()
	return nil
}

func (*fakeConnection) product() string                      { return "Fake" }
func (*fakeConnection) bind(_, _, _ string) error            { return nil }
func (*fakeConnection) startPublishing(publishOptions) error { return nil }
func (c *fakeConnection) flush() error                       { return c.ctx.Err() }
func (*fakeConnection) close()                               {}

// tinyPlan publishes little more than one batch in each run.
func tinyPlan(address string, workloads ...string) Plan {
	return Plan{
		Workloads:    must(Select(workloads)),
		Broker:       must(ParseAddress(address)),
		Client:       RawClient,
		Duration:     time.Millisecond,
		Runs:         1,
		StallTimeout: time.Minute,
		poolBytes:    16 << 10,
	}
}

func must[T []Workload | *Address](value T, err error) T {
	if err != nil {
		panic(err)
	}
	return value
}
