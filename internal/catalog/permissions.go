package catalog

import (
	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/wire"
)

type permission struct {
	definitions.Permission
	compiled auth.Permission
}

func fullPermission(user, vhost string) *permission {
	return &permission{User: user, VHost: vhost, Configure: ".*", Write: ".*", Read: ".*"}
}

func (p *permission) key() key                           { return permissionKey(p.User, p.VHost) }
func (p *permission) definition() definitions.Permission { return p.Permission }

func (p *permission) compile() (err error) {
	p.compiled, err = auth.NewPermission(p.Configure, p.Write, p.Read)
	return err
}

type topicPermission struct {
	definitions.TopicPermission
	compiled auth.Permission
}

func (t *topicPermission) key() key {
	return key{kind: topicKind, user: t.User, vhost: t.VHost, name: t.Exchange}
}

func (t *topicPermission) definition() definitions.TopicPermission { return t.TopicPermission }

func (t *topicPermission) compile() (err error) {
	if t.Exchange == "" {
		return errNoName
	}
	t.compiled, err = auth.NewTopicPermission(t.User, t.VHost, t.Write, t.Read)
	return err
}

// Permissions returns all permissions, by user and vhost.
func (c *Catalog) Permissions() []definitions.Permission {
	return list(c, &c.permissions, (*permission).definition)
}

// Permission returns what a user may do in a vhost.
func (c *Catalog) Permission(user, vhost string) (definitions.Permission, error) {
	return find(c, &c.permissions, permissionKey(user, vhost), (*permission).definition)
}

// PutPermission sets what a user may do in a vhost.
func (c *Catalog) PutPermission(p definitions.Permission) (created bool, err error) {
	return putGrant(c, &c.permissions, &permission{Permission: p})
}

// DeletePermission shuts a user out of a vhost.
func (c *Catalog) DeletePermission(user, vhost string) error {
	return c.change(func() error { return c.permissions.remove(permissionKey(user, vhost)) })
}

// TopicPermissions returns all topic permissions, by user, vhost and exchange.
func (c *Catalog) TopicPermissions() []definitions.TopicPermission {
	return list(c, &c.topics, (*topicPermission).definition)
}

// PutTopicPermission sets which keys a user may use on an exchange, which need not exist.
func (c *Catalog) PutTopicPermission(t definitions.TopicPermission) (created bool, err error) {
	return putGrant(c, &c.topics, &topicPermission{TopicPermission: t})
}

// DeleteTopicPermissions lets a user use any key on an exchange, or with "" on all
// exchanges of the vhost.
func (c *Catalog) DeleteTopicPermissions(user, vhost, exchange string) error {
	return c.change(func() error {
		if c.topics.removeIf(func(k key) bool { return k.user == user && k.vhost == vhost && (exchange == "" || k.name == exchange) }) {
			return nil
		}
		return wire.Errorf(wire.NotFound, "no such topic permission of user %.255q in vhost %.255q", user, vhost)
	})
}

// putGrant puts an entry whose user and vhost must exist.
func putGrant[T entry](c *Catalog, t *table[T], grant T) (created bool, err error) {
	return c.put(func() (bool, error) {
		k := grant.key()
		if !c.hasUser(k.user) {
			return false, notFound(userKey(k.user))
		}
		if _, err := c.vhosts.Get(k.vhost); err != nil {
			return false, err
		}
		return t.put(grant)
	})
}

// hasUser counts what is staged.
func (c *Catalog) hasUser(name string) bool {
	_, exists := c.users.latest(userKey(name))
	return exists
}
