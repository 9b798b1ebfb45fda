package catalog

import (
	"errors"
	"fmt"
	"maps"
	"slices"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
)

// maxPasswordBytes leaves room in the frame that a client logs in with.
const maxPasswordBytes = 4096

type user struct {
	definitions.User
	password *auth.Password
}

func (u *user) key() key                     { return userKey(u.Name) }
func (u *user) definition() definitions.User { return u.User }

func (u *user) compile() (err error) {
	if u.Name == "" {
		return errNoName
	}
	if u.password == nil {
		if u.password, err = auth.ParsePassword(u.HashingAlgorithm, u.PasswordHash); err != nil {
			return err
		}
	}
	u.Password, u.PasswordHash, u.HashingAlgorithm = "", u.password.Hash(), u.password.Algorithm()
	for name := range u.Limits {
		if name != auth.MaxConnections && name != auth.MaxChannels {
			return fmt.Errorf("unknown limit %.60q: it must be %s or %s", name, auth.MaxConnections, auth.MaxChannels)
		}
	}
	return nil
}

// Users returns the users by name.
func (c *Catalog) Users() []definitions.User { return list(c, &c.users, (*user).definition) }

// User returns one user.
func (c *Catalog) User(name string) (definitions.User, error) {
	return find(c, &c.users, userKey(name), (*user).definition)
}

// PutUser creates or replaces a user, who keeps their permissions, and their limits
// if none are given. With neither a password nor a hash the user has no password.
func (c *Catalog) PutUser(u definitions.User) (created bool, err error) {
	return c.put(func() (bool, error) { return c.stageUser(u) })
}

func (c *Catalog) stageUser(given definitions.User) (created bool, err error) {
	old, exists := c.users.latest(userKey(given.Name))
	if !exists {
		old = &user{password: &noPassword}
	}
	u := &user{User: given}
	if u.Tags, u.Limits = slices.Clone(u.Tags), maps.Clone(u.Limits); u.Limits == nil {
		u.Limits = old.Limits
	}
	switch {
	case u.Password != "" && u.PasswordHash != "":
		return false, invalid(u.key(), errors.New("give a password or a password_hash, and not both"))
	case len(u.Password) > maxPasswordBytes:
		return false, invalid(u.key(), fmt.Errorf("the password is longer than %d bytes", maxPasswordBytes))
	case u.Password != "":
		u.password = old.password.Replace(u.Password)
	case u.PasswordHash == old.PasswordHash && u.HashingAlgorithm == old.HashingAlgorithm:
		u.password = old.password // which remembers its logins
	}
	return c.users.put(u)
}

// DeleteUser deletes a user with their permissions, and so closes their connections.
func (c *Catalog) DeleteUser(name string) error {
	return c.change(func() error { return c.stageUserDeletion(name) })
}

func (c *Catalog) stageUserDeletion(name string) error {
	c.removeDependents(func(k key) bool { return k.kind != parameterKind && k.user == name })
	return c.users.remove(userKey(name))
}

// removeDependents stages the deletion of entries that belong to a user or a vhost.
func (c *Catalog) removeDependents(doomed func(key) bool) {
	c.permissions.removeIf(doomed)
	c.topics.removeIf(doomed)
	c.parameters.removeIf(doomed)
}

// SetUserLimit sets auth.MaxConnections or auth.MaxChannels. A negative value is no limit.
func (c *Catalog) SetUserLimit(name, limit string, value int64) error {
	return c.editUserLimits(name, withLimit(limit, value))
}

// ClearUserLimit removes a limit, or with "" all of them.
func (c *Catalog) ClearUserLimit(name, limit string) error {
	return c.editUserLimits(name, withoutLimit(limit))
}

func (c *Catalog) editUserLimits(name string, edit limitsEdit) error {
	return c.change(func() error {
		old, exists := c.users.get(userKey(name))
		if !exists {
			return notFound(userKey(name))
		}
		edited := *old
		edited.Limits = edit(old.Limits)
		_, err := c.users.put(&edited)
		return err
	})
}

// limitsEdit returns an edited copy.
type limitsEdit func(map[string]int64) map[string]int64

func withLimit(name string, value int64) limitsEdit {
	return func(old map[string]int64) map[string]int64 {
		limits := withoutLimit(name)(old)
		limits[name] = value
		return limits
	}
}

func withoutLimit(name string) limitsEdit {
	return func(old map[string]int64) map[string]int64 {
		limits := map[string]int64{}
		if name != "" {
			maps.Copy(limits, old)
			delete(limits, name)
		}
		return limits
	}
}
