package bench

import (
	"context"
	"fmt"
	"sync"
	"time"
)

// traffic is the publishers and consumers of one run of a flow.
type traffic struct {
	flow   flow
	run    *run
	route  route
	bodies []bodyPool

	pacer      *pacer // nil unless publishers and consumers run together
	publishers []*publisher
	consumers  []*consumer
}

// measure leaves the connections open. A worker that fails calls fail, which
// ends ctx and with it all the others.
func (t *traffic) measure(ctx context.Context, fail context.CancelCauseFunc) (outcome, error) {
	if t.flow.timing == timeBoth {
		t.pacer = newPacer(len(t.route.queues), t.flow.bodyBytes)
	}
	if err := t.connectPublishers(ctx); err != nil {
		return outcome{}, err
	}
	defer t.watchPublishers(ctx, fail)()

	var workers sync.WaitGroup
	startedAt := t.run.now()
	if t.flow.timing != timeBoth {
		t.startPublishers(ctx, &workers, fail)
		workers.Wait()
	}
	if err := t.connectConsumers(ctx); err != nil {
		return outcome{}, err
	}
	if t.flow.timing == timeConsuming {
		startedAt = t.run.now() // deliveries may start before consume-ok is read
	}
	if err := t.subscribe(); err != nil {
		return outcome{}, err
	}
	if t.flow.timing == timeBoth {
		startedAt = t.run.now()
		t.startPublishers(ctx, &workers, fail)
	}
	for _, c := range t.consumers {
		workers.Go(func() { failOn(fail, "consumer", c.consume()) })
	}
	workers.Wait()
	return t.outcome(startedAt)
}

func failOn(fail context.CancelCauseFunc, role string, err error) {
	if err != nil {
		fail(fmt.Errorf("%s: %w", role, err))
	}
}

func (t *traffic) connectPublishers(ctx context.Context) error {
	f := t.flow
	for id, bodies := range t.bodies {
		conn, err := t.run.connect(ctx)
		if err != nil {
			return err
		}
		if err := conn.startPublishing(publishOptions{exchange: t.route.exchange, persistent: f.persistent, window: f.window}); err != nil {
			return fmt.Errorf("select confirms: %w", err)
		}
		p := &publisher{run: t.run, id: id, conn: conn, bodies: bodies, envelopes: t.route.newEnvelopes(), sampling: f.sampling(), pacer: t.pacer}
		if f.window > 0 {
			p.window = newConfirmWindow(f.window, f.sampling())
		}
		t.publishers = append(t.publishers, p)
	}
	return nil
}

// watchPublishers listens for those that never read, and would miss a refusal.
func (t *traffic) watchPublishers(ctx context.Context, fail context.CancelCauseFunc) (stop func()) {
	ctx, cancel := context.WithCancel(ctx)
	var watchers sync.WaitGroup
	for _, p := range t.publishers {
		if p.window == nil {
			watchers.Go(func() { failOn(fail, "publisher", p.conn.watch(ctx)) })
		}
	}
	return func() {
		cancel()
		watchers.Wait()
	}
}

func (t *traffic) startPublishers(ctx context.Context, workers *sync.WaitGroup, fail context.CancelCauseFunc) {
	for _, p := range t.publishers {
		workers.Go(func() { failOn(fail, "publisher", p.publish(ctx, t.flow.quota(t.run))) })
	}
}

func (t *traffic) connectConsumers(ctx context.Context) error {
	f := t.flow
	for id := range t.route.queues {
		conn, err := t.run.connect(ctx)
		if err != nil {
			return err
		}
		t.consumers = append(t.consumers, &consumer{
			run: t.run, id: id, conn: conn, options: f.consuming,
			checker: newChecker(f.publishers, f.bodyBytes, f.order(f.publishers)), sampling: f.sampling(), pacer: t.pacer,
		})
	}
	return nil
}

func (t *traffic) subscribe() error {
	for i, c := range t.consumers {
		if err := c.conn.startConsuming(t.route.queues[i], c.options); err != nil {
			return fmt.Errorf("consume from %s: %w", t.route.queues[i], err)
		}
	}
	return nil
}

func (t *traffic) outcome(startedAt time.Duration) (outcome, error) {
	result := outcome{completed: t.published()}
	if t.flow.timing != timeConsuming {
		for _, p := range t.publishers {
			result.elapsed = max(result.elapsed, p.finishedAt-startedAt)
			if p.window != nil {
				result.confirm.merge(p.window.latency)
			}
		}
	}
	for _, c := range t.consumers {
		if c.checker.count != result.completed {
			return outcome{}, fmt.Errorf("wrong count: %d published and %d delivered", result.completed, c.checker.count)
		}
		if t.flow.timing != timePublishing {
			result.elapsed = max(result.elapsed, c.finishedAt-startedAt)
			result.delivery.merge(c.latency)
		}
	}
	return result, nil
}

func (t *traffic) published() (total uint64) {
	for _, p := range t.publishers {
		total += p.sent
	}
	return total
}

// tally says how far the traffic got, once it has stopped.
func (t *traffic) tally() string {
	published := t.published()
	text := fmt.Sprintf("%d published", published)
	if t.flow.window > 0 {
		unconfirmed := 0
		for _, p := range t.publishers {
			unconfirmed += p.window.unconfirmed()
		}
		text += fmt.Sprintf(", %d unconfirmed", unconfirmed)
	}
	if len(t.consumers) > 0 {
		var undelivered uint64
		for _, c := range t.consumers {
			undelivered = max(undelivered, published-min(published, c.checker.count))
		}
		text += fmt.Sprintf(", %d undelivered", undelivered)
	}
	return text
}

func (t *traffic) close() {
	for _, p := range t.publishers {
		p.conn.close()
		t.run.watchdog.feed()
	}
	for _, c := range t.consumers {
		c.conn.close()
		t.run.watchdog.feed()
	}
}
