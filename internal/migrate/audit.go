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

var (
	errArrivals  = errors.New("more messages have reached it at the source since")
	errExclusive = errors.New("it is exclusive, so only the connection that declared it can read it")
)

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

// outOfReach counts a queue's messages that AMQP does not show, and says why.
func (q queueInfo) outOfReach() (int64, error) {
	switch {
	case q.Type == streamType || q.isGroup():
	case q.Exclusive && q.Messages > 0:
		return q.Messages, errExclusive
	case q.Unacked > 0:
		return q.Unacked + q.DeadLetters, fmt.Errorf("a client of the source holds %s unacknowledged", messages(q.Unacked))
	case q.DeadLetters > 0:
		return q.DeadLetters, fmt.Errorf("it holds %s that died, until a queue behind its dead-letter exchange takes them", messages(q.DeadLetters))
	}
	return 0, nil
}

// findStragglers looks for messages that are out of reach, and for queues that were declared during the run.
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
		held := map[*Outcome]queueInfo{}
		for _, q := range queues {
			switch o := outcomes[key{q.VHost, q.Name}]; {
			case o == nil && (!q.Exclusive || q.Messages > 0):
				o = m.report.add(q)
				o.fail(errors.New("it was declared at the source during the run"))
				outcomes[key{q.VHost, q.Name}] = o
			case o != nil && o.Problem == "":
				if count, _ := q.outOfReach(); count > 0 {
					held[o] = q
				}
			}
		}
		// Until then they may be those that this run held.
		if len(held) == 0 || m.exactCounts || time.Now().After(deadline) {
			for o, q := range held {
				count, why := q.outOfReach()
				o.Left += count
				o.fail(why)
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
