package catalog

import (
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/store"
)

// PutVHost creates a vhost or edits its metadata; edit may be nil. As in RabbitMQ, the
// user who creates a vhost may do all in it.
func (c *Catalog) PutVHost(name string, edit func(*vhost.Metadata), creator string) (created bool, err error) {
	err = c.changeWith(func() error {
		if c.hasVHost(name) || !c.hasUser(creator) {
			return nil
		}
		_, err := c.permissions.put(fullPermission(creator, name))
		return err
	}, func(also ...store.Change) error {
		created, err = c.vhosts.Put(name, edit, also...)
		return err
	})
	return created, err
}

// DeleteVHost deletes a vhost with all that it holds and all permissions in it, and
// so closes its connections: each has a permission there.
func (c *Catalog) DeleteVHost(name string) error {
	return c.changeWith(func() error {
		c.removeDependents(func(k key) bool { return k.vhost == name })
		return nil
	}, func(also ...store.Change) error { return c.vhosts.Delete(name, also...) })
}

func (c *Catalog) hasVHost(name string) bool {
	_, err := c.vhosts.Get(name)
	return err == nil
}

// SetVHostLimit sets vhost.MaxConnections or vhost.MaxQueues. A negative value is no limit.
func (c *Catalog) SetVHostLimit(name, limit string, value int64) error {
	return c.editVHostLimits(name, withLimit(limit, value))
}

// ClearVHostLimit removes a limit, or with "" all of them.
func (c *Catalog) ClearVHostLimit(name, limit string) error {
	return c.editVHostLimits(name, withoutLimit(limit))
}

func (c *Catalog) editVHostLimits(name string, edit limitsEdit) error {
	// The lock keeps Put from bringing back a vhost that has just been deleted.
	c.changing.Lock()
	defer c.changing.Unlock()
	_, err := c.vhosts.Get(name)
	if err == nil {
		_, err = c.vhosts.Put(name, func(m *vhost.Metadata) { m.Limits = edit(m.Limits) })
	}
	return err
}
