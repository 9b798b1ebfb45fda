package catalog

import (
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/store"
)

// change makes what stage stages, all or nothing.
func (c *Catalog) change(stage func() error) error {
	return c.changeWith(stage, func(changes ...store.Change) error {
		s := c.vhosts.Store()
		return s.Wait(s.Apply(changes...))
	})
}

// changeWith has commit put the changes on disk, together with any of its own.
// Nobody sees them before they are synced.
func (c *Catalog) changeWith(stage func() error, commit func(...store.Change) error) error {
	c.changing.Lock()
	defer c.changing.Unlock()
	defer func() {
		for _, t := range c.tables {
			t.discard()
		}
	}()
	if err := stage(); err != nil {
		return err
	}
	var all store.Changes
	for _, t := range c.tables {
		changes, err := t.changes()
		if err != nil {
			return err
		}
		all = append(all, changes...)
	}
	if err := commit(all...); err != nil {
		return err
	}
	if c.install() {
		for _, v := range c.vhosts.All() {
			v.Reauthorize()
		}
		c.accessChanged()
	}
	return nil
}

// install puts what is staged in force, and reports whether that touches a user who
// may be connected.
func (c *Catalog) install() (accessChanged bool) {
	c.mu.Lock()
	defer c.mu.Unlock()
	touched := map[string]bool{}
	for _, t := range c.tables {
		for k := range t.stagedKeys() {
			touched[k.user] = true
		}
		t.install()
	}
	for name := range touched {
		accessChanged = accessChanged || c.accounts[name] != nil
		c.refreshAccount(name)
	}
	return accessChanged
}

func (c *Catalog) refreshAccount(name string) {
	u, exists := c.users.get(userKey(name))
	switch account := c.accounts[name]; {
	case exists && account != nil:
		account.Update(c.profile(u))
	case exists:
		c.accounts[name] = auth.NewAccount(name, c.profile(u))
	case account != nil:
		account.Delete()
		delete(c.accounts, name)
	}
}

func (c *Catalog) profile(u *user) auth.Profile {
	profile := auth.Profile{
		Tags: u.Tags, Limits: u.Limits,
		Permissions: map[string]auth.Permission{}, Topics: map[auth.TopicExchange]auth.Permission{},
	}
	for p := range c.permissions.ofUser(u.Name) {
		profile.Permissions[p.VHost] = p.compiled
	}
	for t := range c.topics.ofUser(u.Name) {
		profile.Topics[auth.TopicExchange{VHost: t.VHost, Exchange: t.Exchange}] = t.compiled
	}
	return profile
}

// put is change for a stage that reports whether it creates something.
func (c *Catalog) put(stage func() (bool, error)) (created bool, err error) {
	err = c.change(func() error {
		created, err = stage()
		return err
	})
	return created && err == nil, err
}

// find returns a part of one entry.
func find[T entry, Part any](c *Catalog, t *table[T], k key, part func(T) Part) (found Part, err error) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	e, exists := t.get(k)
	if !exists {
		return found, notFound(k)
	}
	return part(e), nil
}

// list returns a part of every entry.
func list[T entry, Part any](c *Catalog, t *table[T], part func(T) Part) []Part {
	c.mu.RLock()
	defer c.mu.RUnlock()
	return sorted(t, part)
}
