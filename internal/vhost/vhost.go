// Package vhost is one namespace of exchanges, queues and bindings, and the one
// path by which messages enter its queues. Front ends call it, and pass on the
// *wire.Error that it refuses a request with.
package vhost

import (
	"errors"
	"fmt"
	"strings"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const (
	reservedPrefix    = "amq."
	logLinesPerSecond = 10
)

// VHost is safe for concurrent use.
type VHost struct {
	name   string
	store  *store.Store
	logger *zap.Logger

	// generation advances with every change that can alter a route.
	generation atomic.Uint64
	background background
	closing    atomic.Bool
	moving     chan struct{} // holds a token for each mover; see move

	// mu guards the topology. Routing holds it for reading. Nobody holds it while
	// waiting for a sync.
	mu          store.RWMutex
	exchanges   map[string]*exchangeNode
	queues      map[string]*queueNode
	footprint   footprint
	lastNumber  uint64         // of a node or a binding
	staged      []store.Change // by the change in progress
	starts      []func()       // of what the change in progress has created
	lastDefined store.Ticket

	// admitting puts the batches that meet a gate in order. It
	// guards every window, and is taken after mu and before a queue's lock.
	admitting store.Mutex
}

// node is what exchanges and queues share: either can be a binding's destination.
type node struct {
	name    string
	number  uint64 // orders destinations, so that duplicates meet
	durable bool
	inbound map[*binding]struct{}
	window  *window // nil without deduplication

	exchange *exchangeNode // one of the two is set
	queue    *queueNode
}

// RingName implements exchange.Destination.
func (n *node) RingName() string { return n.kind() + ":" + n.name }

func (n *node) kind() string {
	if n.exchange != nil {
		return kindExchange
	}
	return kindQueue
}

const (
	kindExchange = "exchange"
	kindQueue    = "queue"
)

func newVHost(name string, s *store.Store, logger *zap.Logger) *VHost {
	v := &VHost{name: name, store: s, exchanges: map[string]*exchangeNode{}, queues: map[string]*queueNode{}}
	v.mu.Store, v.admitting.Store, v.moving = s, s, make(chan struct{}, maxMovers)
	// A slow reader of a busy stream is overtaken many times a second.
	v.logger = logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, logLinesPerSecond, 0)
	}))
	return v
}

// Open returns the vhost with its durable topology as the store has it. It starts
// the store once that is loaded, so a refusal changes no file. Clients can add
// to the topology until it takes about mostBytes of memory.
func Open(name string, s *store.Store, mostBytes int64, logger *zap.Logger) (*VHost, error) {
	v := newVHost(name, s, logger)
	v.footprint.mostBytes = mostBytes
	// As one edit, so that expiry and delays start only once all is loaded.
	_, err := v.edit(func() error {
		err := v.addStandardExchanges()
		if err == nil {
			err = s.Refusal(s.Definitions(v.restore))
		}
		if err == nil {
			err = s.Start()
		}
		if err != nil {
			v.starts = nil
		}
		return err
	})
	if err != nil {
		v.Close()
		return nil, fmt.Errorf("load vhost %q: %w", name, err)
	}
	return v, nil
}

// Name returns the name that clients open the vhost by.
func (v *VHost) Name() string { return v.name }

// Store returns the store whose tickets the vhost hands out.
func (v *VHost) Store() *store.Store { return v.store }

// BeginClose says that consumers are about to leave because the broker is
// stopping, which must not auto-delete their queues.
func (v *VHost) BeginClose() { v.closing.Store(true) }

// Close lets go of the store. The front ends must have stopped.
func (v *VHost) Close() {
	v.background.stop()
	v.mu.Lock()
	defer v.mu.Unlock()
	for _, q := range v.queues {
		q.close()
	}
	for _, x := range v.exchanges {
		if x.delayer != nil {
			x.delayer.stop()
		}
	}
}

// change runs edit under the lock, and returns once the topology that edit saw
// or made is on disk. Even a declare that changes nothing waits, as the one that
// it repeats may still be syncing.
func (v *VHost) change(edit func() error) error {
	ticket, err := v.edit(edit)
	if err != nil {
		return err
	}
	return v.store.Wait(ticket)
}

func (v *VHost) edit(edit func() error) (store.Ticket, error) {
	v.mu.Lock()
	defer v.mu.Unlock()
	err := edit()
	v.define()
	return v.lastDefined, err
}

// define puts what is staged in one commit. It runs before the lock is released,
// so a queue's definition is ahead of its first message.
func (v *VHost) define() {
	if len(v.staged) > 0 {
		v.lastDefined = max(v.lastDefined, v.store.Apply(v.staged...))
		v.staged = nil
	}
	for _, start := range v.starts {
		start()
	}
	v.starts = nil
}

func (v *VHost) nextNumber() uint64 {
	v.lastNumber++
	return v.lastNumber
}

// The texts below follow RabbitMQ's, because applications match on them.

func (v *VHost) describe(kind, name string) string {
	return fmt.Sprintf("%s '%s' in vhost '%s'", kind, name, v.name)
}

func (v *VHost) notFound(kind, name string) error {
	return wire.Errorf(wire.NotFound, "no %s", v.describe(kind, name))
}

// invalidArgument reports the first *wire.ArgumentError in err.
func (v *VHost) invalidArgument(kind, name string, err error) error {
	problem, ok := errors.AsType[*wire.ArgumentError](err)
	if !ok {
		return err
	}
	return wire.Errorf(wire.PreconditionFailed, "invalid arg '%s' for %s: %s", problem.Name, v.describe(kind, name), problem.Reason)
}

// checkSame refuses a declare whose properties differ from the current ones.
func (v *VHost) checkSame(n *node, properties []string, received, current wire.Table) error {
	for _, property := range properties {
		got, want := wire.Table{"": received[property]}, wire.Table{"": current[property]}
		if string(got.Encode()) != string(want.Encode()) {
			return wire.Errorf(wire.PreconditionFailed, "inequivalent arg '%s' for %s: received %s but current is %s",
				property, v.describe(n.kind(), n.name), describeValue(received, property), describeValue(current, property))
		}
	}
	return nil
}

func describeValue(table wire.Table, name string) string {
	if table[name] == nil {
		return "none"
	}
	return fmt.Sprintf("'%v'", table[name])
}

func checkNewName(kind, name string) error {
	if strings.HasPrefix(name, reservedPrefix) {
		return wire.Errorf(wire.AccessRefused, "%s name '%s' contains reserved prefix 'amq.*'", kind, name)
	}
	return nil
}
