package bench

import (
	"context"
	"fmt"
	"maps"
	"strconv"

	"github.com/sluicemq/sluice/internal/wire"
)

// admin declares and deletes a run's queues and exchanges.
type admin struct {
	run         *run
	conn        connection
	interrupted func() error
}

// administer lends work a connection. When ctx ends, the call in flight is left
// to finish: otherwise a declare could take effect after the clean-up.
func (r *run) administer(ctx context.Context, work func(*admin) error) error {
	return r.watchdog.guard(context.WithoutCancel(ctx), func(guarded context.Context, abandon context.CancelCauseFunc) error {
		stop := context.AfterFunc(ctx, func() { abandon(context.Cause(ctx)) })
		conn, err := r.connect(guarded)
		if !stop() {
			return context.Cause(ctx)
		}
		if err != nil {
			return err
		}
		defer conn.close()
		return work(&admin{run: r, conn: conn, interrupted: func() error { return context.Cause(ctx) }})
	})
}

func (a *admin) finish(action, name string, err error) error {
	if err != nil {
		return fmt.Errorf("%s %s: %w", action, name, err)
	}
	a.run.watchdog.feed()
	return a.interrupted()
}

func (a *admin) addExchange(kind string, durable bool) (string, error) {
	return a.addExchangeWith(kind, durable, nil)
}

func (a *admin) addExchangeWith(kind string, durable bool, arguments wire.Table) (string, error) {
	name := a.run.name + "-x" + strconv.Itoa(len(a.run.exchanges))
	a.run.exchanges = append(a.run.exchanges, name)
	return name, a.finish("declare exchange", name, a.conn.declareExchange(name, kind, durable, arguments))
}

func (a *admin) addQueue(kind queueType, extra wire.Table) (string, error) {
	return a.addQueueWith(wire.Table{"x-queue-type": string(kind)}, extra)
}

func (a *admin) addGroup(stream string, extra wire.Table) (string, error) {
	return a.addQueueWith(wire.Table{"x-source-stream": stream}, extra)
}

func (a *admin) addQueueWith(arguments, extra wire.Table) (string, error) {
	maps.Copy(arguments, extra)
	name := a.run.name + "-" + strconv.Itoa(len(a.run.queues))
	a.run.queues = append(a.run.queues, name)
	return name, a.finish("declare queue", name, a.conn.declareQueue(name, arguments))
}

func (a *admin) bind(queue, exchange, key string) error {
	return a.finish("bind queue", queue, a.conn.bind(queue, exchange, key))
}

// deleteAll starts with the exchanges, which take their bindings along in one step.
func (a *admin) deleteAll() error {
	for _, name := range a.run.exchanges {
		if err := a.finish("delete exchange", name, a.conn.deleteExchange(name)); err != nil {
			return err
		}
	}
	for _, name := range a.run.queues {
		if err := a.finish("delete queue", name, a.conn.deleteQueue(name)); err != nil {
			return err
		}
	}
	return nil
}
