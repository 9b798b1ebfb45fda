// Package vhost holds the namespaces of exchanges, queues and bindings, and the
// one path by which messages enter a queue. It checks each client's permissions.
// Front ends call it, and pass on the *wire.Error that it refuses a request with.
package vhost

import (
	"errors"
	"fmt"
	"math"
	"strings"
	"sync/atomic"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

const reservedPrefix = "amq."

// VHost is one namespace. It is safe for concurrent use.
type VHost struct {
	name      string
	number    uint64
	set       *Set
	store     *store.Store
	logger    *zap.Logger
	footprint *footprint // the set's

	// generation advances with every change that can alter a route, or the right to it.
	generation   atomic.Uint64
	metadata     atomic.Pointer[Metadata]
	backtracking atomic.Pointer[[]*policy] // those of policies whose patterns do
	deleted      atomic.Bool
	background   background
	traffic      traffic
	defaultFlow  flow

	// mu guards the topology. Routing holds it for reading. Nobody holds it while
	// waiting for a sync.
	mu          store.RWMutex
	exchanges   map[string]*exchangeNode
	queues      map[string]*queueNode
	replyQueues int            // among those; they are hidden, and count towards no limit
	policies    []*policy      // by precedence; replaced, never changed
	applied     []*policy      // policies, as the queues and exchanges last heard of them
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

func (s *Set) newVHost(name string) *VHost {
	v := &VHost{
		name: name, set: s, store: s.store, logger: s.logger.With(zap.String("vhost", name)), footprint: &s.footprint,
		exchanges: map[string]*exchangeNode{}, queues: map[string]*queueNode{},
	}
	v.mu.Store, v.admitting.Store, v.number, v.traffic.queues.Parent = s.store, s.store, v.nextNumber(), &s.traffic.queues
	v.setMetadata(&Metadata{})
	v.setPolicies(nil)
	v.addStandardExchanges()
	return v
}

// Name returns the name that clients open the vhost by.
func (v *VHost) Name() string { return v.name }

// Store returns the store whose tickets the vhost hands out.
func (v *VHost) Store() *store.Store { return v.store }

// Deleted reports whether the vhost is gone. A later one of its name is another.
func (v *VHost) Deleted() bool { return v.deleted.Load() }

func (v *VHost) close() {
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
	if v.Deleted() {
		return 0, noVHost(v.name)
	}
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

func (v *VHost) nextNumber() uint64 { return v.set.lastNumber.Add(1) }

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

// checkName refuses what AMQP could not name. Its front end drops line breaks.
func checkName(kind, name string) error {
	if name == "" || len(name) > math.MaxUint8 || strings.ContainsAny(name, "\r\n") {
		return wire.Errorf(wire.PreconditionFailed, "invalid %s name %.300q: it must be 1 to 255 bytes, without line breaks", kind, name)
	}
	return nil
}
