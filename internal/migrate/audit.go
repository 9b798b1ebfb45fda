package migrate

import (
	"context"
	"errors"
	"fmt"
	"time"

	amqp "github.com/rabbitmq/amqp091-go"
)

const (
	// RabbitMQ's queues report their counts every 5 seconds.
	staleCountTime = 15 * time.Second
	lingerTime     = 5 * time.Second
	recountPause   = 500 * time.Millisecond
)

var errArrivals = errors.New("more messages have reached it at the source since")

// recount asks the source what it has that is not at the target.
func (l *link) recount(ctx context.Context, source *amqp.Channel, o *Outcome) error {
	if o.Type == streamType {
		end, _, err := l.findEnd(ctx, o.Name)
		if err != nil {
			return err
		}
		o.Left = max(0, end-o.copied)
	} else {
		state, err := inspect(source, o.Name)
		// A quorum queue counts this run's consumer until it has stored its last ack.
		for deadline := time.Now().Add(lingerTime); err == nil && state.Consumers > 0 && o.Moved > 0 && time.Now().Before(deadline); {
			time.Sleep(quietTime)
			state, err = inspect(source, o.Name)
		}
		if err != nil {
			return err
		}
		if o.Left = int64(state.Messages); state.Consumers > 0 {
			return errConsumers(state.Consumers)
		}
	}
	if o.settled = true; o.Left > 0 {
		return errArrivals
	}
	return nil
}

// findStragglers looks for what AMQP does not show: messages that a client has taken
// with basic.get and not settled, and queues that were declared during the run.
func (m *migration) findStragglers(ctx context.Context) error {
	type key struct{ vhost, name string }
	outcomes := map[key]*Outcome{}
	for _, o := range m.report.Queues {
		outcomes[key{o.VHost, o.Name}] = o
	}
	for deadline := time.Now().Add(staleCountTime); ; {
		queues, err := m.listQueues(ctx)
		if err != nil {
			return err
		}
		held := map[*Outcome]int64{}
		for _, q := range queues {
			switch o := outcomes[key{q.VHost, q.Name}]; {
			case o == nil && (!q.Exclusive || q.Messages > 0):
				o = m.report.add(q)
				o.fail(errors.New("it was declared at the source during the run"))
				outcomes[key{q.VHost, q.Name}] = o
			case o != nil && o.Problem == "" && q.Unacked > 0 && q.Type != streamType && !q.isGroup():
				held[o] = q.Unacked
			}
		}
		// Until then they may be those that this run held.
		if len(held) == 0 || m.exactCounts || time.Now().After(deadline) {
			for o, unacked := range held {
				o.Left += unacked
				o.fail(fmt.Errorf("a client of the source holds %s unacknowledged", messages(unacked)))
			}
			return nil
		}
		select {
		case <-ctx.Done():
			return context.Cause(ctx)
		case <-time.After(recountPause):
		}
	}
}
