// Package catalog holds all that a broker keeps apart from messages: users and
// their permissions, parameters, and the vhosts. It imports and exports them as
// definitions.
//
// A call that changes something returns once the change is on disk and in force.
// A refusal is a *wire.Error, NotFound or PreconditionFailed. The maps and slices
// in what a call returns are shared, and must not be changed.
package catalog

import (
	"cmp"
	"fmt"
	"sync"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/store"
)

// Options configures Open.
type Options struct {
	TopologyBytes            int64  // see vhost.Load
	AdminUser, AdminPassword string // the first administrator, in place of guest
	Definitions              []byte // a file to import; may be nil
	Logger                   *zap.Logger
}

// Catalog is safe for concurrent use.
type Catalog struct {
	vhosts   *vhost.Set
	verifier *auth.Verifier

	// changing is held for the whole of a change, through its sync. It guards what
	// is staged in the tables, and accessChanged.
	changing      sync.Mutex
	accessChanged func()

	// The rest is written under both locks and read under either, so a login never
	// waits for the disk.
	mu          sync.RWMutex
	accounts    map[string]*auth.Account
	users       table[*user]
	permissions table[*permission]
	topics      table[*topicPermission]
	parameters  table[*parameter]
	globals     table[*globalParameter]
	setups      table[*setup]
	tables      map[kind]anyTable
}

func newCatalog() *Catalog {
	c := &Catalog{verifier: auth.NewVerifier(), accessChanged: func() {}, accounts: map[string]*auth.Account{}}
	c.tables = map[kind]anyTable{
		userKind: &c.users, permissionKind: &c.permissions, topicKind: &c.topics,
		parameterKind: &c.parameters, globalKind: &c.globals, setupKind: &c.setups,
	}
	return c
}

// Open loads the catalog, and starts the store only then, so that a refusal of the
// directory changes no file.
func Open(s *store.Store, o Options) (*Catalog, error) {
	o.Logger = cmp.Or(o.Logger, zap.NewNop())
	c := newCatalog()
	first, err := readStartFile(o.Definitions)
	if err != nil {
		return nil, err
	}
	if err := s.Refusal(s.Definitions(c.load)); err != nil {
		return nil, fmt.Errorf("load users and parameters: %w", err)
	}
	if c.vhosts, err = vhost.Load(s, o.TopologyBytes, o.Logger); err != nil {
		return nil, err
	}
	for name := range c.users.rows {
		c.refreshAccount(name)
	}
	if err = s.Start(); err == nil {
		c.vhosts.Start()
		err = c.setUp(o, first)
	}
	if err != nil {
		c.Close()
		return nil, err
	}
	return c, nil
}

// Examine loads all as Open does, but past any damage, and has e read all that the
// vhosts hold. It finishes e.
func Examine(e *store.Examination) (store.Summary, error) {
	return vhost.Examine(e, newCatalog().load)
}

// load gives up on any damage, as a lost topic permission would allow every key.
func (c *Catalog) load(definition store.Definition, damage error) error {
	if len(definition.Name) > 0 && definition.Name[0] == 'v' {
		return nil
	}
	k, known := decodeKey(definition.Name)
	if !known {
		return fmt.Errorf("definition %q is of no known kind", definition.Name)
	}
	if damage == nil {
		damage = c.tables[k.kind].load(k, definition.Value)
	}
	if damage != nil {
		return fmt.Errorf("%s cannot be loaded: %w", k, damage)
	}
	return nil
}

// VHosts returns the vhosts. Add and delete them through the catalog.
func (c *Catalog) VHosts() *vhost.Set { return c.vhosts }

// Close lets go of the store. The front ends must have stopped.
func (c *Catalog) Close() { c.vhosts.Close() }

// OnAccessChange sets what is called when a user's rights have changed, or a user or
// a vhost is gone, before the call that did it returns. It must not change the catalog.
func (c *Catalog) OnAccessChange(notify func()) {
	c.changing.Lock()
	defer c.changing.Unlock()
	c.accessChanged = notify
}
