package vhost

import (
	"fmt"
	"maps"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"go.uber.org/zap"
	"go.uber.org/zap/zapcore"

	"github.com/sluicemq/sluice/internal/wire"
	"github.com/sluicemq/sluice/store"
)

// DefaultName is the vhost that a new broker has.
const DefaultName = "/"

const logLinesPerSecond = 10

// Set is all the vhosts of one store, and the limits that they share. It is safe
// for concurrent use.
type Set struct {
	store  *store.Store
	logger *zap.Logger

	footprint  footprint
	traffic    traffic
	lastNumber atomic.Uint64 // of a node or a binding
	closing    atomic.Bool
	moving     chan struct{} // holds a token for each mover; see move
	redriving  sync.Mutex    // bounds the memory of redrives to one batch

	// changing is taken before any VHost.mu, and only its holder takes several.
	changing sync.Mutex

	mu     sync.RWMutex // taken last of all
	vhosts map[string]*VHost
}

func newSet(s *store.Store, mostBytes int64, logger *zap.Logger) *Set {
	set := &Set{store: s, moving: make(chan struct{}, maxMovers), vhosts: map[string]*VHost{}}
	set.footprint.mostBytes = mostBytes
	// A slow reader of a busy stream is overtaken many times a second.
	set.logger = logger.WithOptions(zap.WrapCore(func(core zapcore.Core) zapcore.Core {
		return zapcore.NewSamplerWithOptions(core, time.Second, logLinesPerSecond, 0)
	}))
	return set
}

// Load returns the vhosts with their durable topology as the store has it, and
// changes nothing. Clients can add to the topology until it takes about mostBytes
// of memory.
func Load(s *store.Store, mostBytes int64, logger *zap.Logger) (*Set, error) {
	set := newSet(s, mostBytes, logger)
	if err := s.Refusal(s.Definitions(set.restore)); err != nil {
		set.Close()
		return nil, fmt.Errorf("load the vhosts: %w", err)
	}
	return set, nil
}

// Start lets expiry and delays begin. The store must have started.
func (s *Set) Start() {
	for _, v := range s.All() {
		v.mu.Lock()
		v.setPolicies(v.policies)
		v.applied = v.policies // each queue was loaded with its own
		for _, x := range v.exchanges {
			v.configureExchange(x)
		}
		v.define()
		v.mu.Unlock()
	}
}

// Store returns the store whose tickets the vhosts hand out.
func (s *Set) Store() *store.Store { return s.store }

// BeginClose says that consumers are about to leave because the broker is
// stopping, which must not auto-delete their queues.
func (s *Set) BeginClose() { s.closing.Store(true) }

// Close lets go of the store. The front ends must have stopped.
func (s *Set) Close() {
	for _, v := range s.All() {
		v.close()
	}
}

// Get returns the vhost of that name.
func (s *Set) Get(name string) (*VHost, error) {
	s.mu.RLock()
	defer s.mu.RUnlock()
	if v := s.vhosts[name]; v != nil {
		return v, nil
	}
	return nil, noVHost(name)
}

func noVHost(name string) error { return wire.Errorf(wire.NotFound, "vhost %s not found", name) }

// All lists the vhosts by name.
func (s *Set) All() []*VHost {
	s.mu.RLock()
	defer s.mu.RUnlock()
	return slices.SortedFunc(maps.Values(s.vhosts), func(a, b *VHost) int { return strings.Compare(a.name, b.name) })
}

func (s *Set) add(v *VHost) {
	s.mu.Lock()
	defer s.mu.Unlock()
	s.vhosts[v.name] = v
}

// Put creates a vhost or changes its metadata, in one commit with also.
func (s *Set) Put(name string, edit func(*Metadata), also ...store.Change) (created bool, err error) {
	count, ticket, err := s.merge([]Definitions{{Name: name, Edit: edit}}, also)
	if err != nil {
		return false, err
	}
	return count > 0, s.store.Wait(ticket)
}

// Delete deletes a vhost and all that is in it, in one commit with also.
func (s *Set) Delete(name string, also ...store.Change) error {
	s.changing.Lock()
	defer s.changing.Unlock()
	v, err := s.Get(name)
	if err != nil {
		return err
	}
	if v.metadata.Load().Protected {
		return wire.Errorf(wire.PreconditionFailed, "vhost '%s' is protected from deletion", name)
	}
	defer v.background.stop()
	return v.change(func() error {
		s.mu.Lock()
		delete(s.vhosts, name)
		s.mu.Unlock()
		v.removeAll()
		v.staged = append(v.staged, also...)
		return nil
	})
}

func (v *VHost) removeAll() {
	v.deleted.Store(true)
	for _, q := range v.queues {
		v.removeQueue(q)
	}
	for _, x := range v.exchanges {
		v.removeExchange(x)
	}
	for _, p := range v.policies {
		v.stage(settingDefinition, p.definitionName(), nil)
	}
	v.setPolicies(nil)
	v.stage(settingDefinition, metadataName, nil)
	v.footprint.add(-v.metadata.Load().footprint())
}
