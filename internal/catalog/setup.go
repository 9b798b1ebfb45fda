package catalog

import (
	"fmt"
	"maps"
	"slices"

	"go.uber.org/zap"

	"github.com/sluicemq/sluice/internal/auth"
	"github.com/sluicemq/sluice/internal/definitions"
	"github.com/sluicemq/sluice/internal/vhost"
	"github.com/sluicemq/sluice/store"
)

// setup records that a directory has had its first user, so that a deleted guest or
// first administrator stays deleted.
type setup struct {
	Administrator string   `json:"administrator"`    // the last one made from settings
	Earlier       []string `json:"earlier,omitzero"` // and the others
}

var setupKey = key{kind: setupKind}

func (*setup) key() key       { return setupKey }
func (*setup) compile() error { return nil }

func (s *setup) hasMade(name string) bool {
	return name == s.Administrator || slices.Contains(s.Earlier, name)
}

func (s *setup) with(name string) *setup {
	earlier := append(slices.Clone(s.Earlier), s.Administrator)
	return &setup{name, slices.DeleteFunc(earlier, func(other string) bool { return other == "" || other == name })}
}

func readStartFile(text []byte) (source, error) {
	if text == nil {
		return source{File: &definitions.File{}}, nil
	}
	file, err := readSource(text)
	return file, inStartFile(err)
}

func inStartFile(err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("the definitions file cannot be imported: %s", reason(err))
}

// setUp makes the first user and imports the file, in one commit: a start that fails
// leaves a new directory new.
func (c *Catalog) setUp(o Options, file source) error {
	in := c.newImport(file, "")
	var first string
	err := c.changeWith(func() (err error) {
		// What a salvage has left of a lost user or vhost must not pass to a namesake.
		c.removeDependents(func(k key) bool {
			return !c.hasVHost(k.vhost) || k.kind != parameterKind && !c.hasUser(k.user)
		})
		_, used := c.setups.get(setupKey)
		isNew := !used && len(c.users.rows) == 0
		if first, err = c.stageFirstUser(o, isNew && len(file.Users) == 0); err != nil {
			return err
		}
		if isNew && (first != "" || len(file.VHosts) == 0) {
			in.plan(vhost.DefaultName)
		}
		in.fromSettings = o.AdminUser
		if err := in.stage(); err != nil {
			return inStartFile(err)
		}
		return c.admitEverywhere(first, in)
	}, func(also ...store.Change) error {
		if o.Definitions != nil {
			return inStartFile(in.commit(also...))
		}
		return in.commit(also...)
	})
	if err != nil {
		return err
	}
	if first != "" && o.AdminUser != "" {
		o.Logger.Info("made the first administrator, in place of guest", zap.String("user", first))
	}
	for _, notice := range in.unsupported {
		o.Logger.Warn("not all of the definitions file has an effect", zap.String("detail", notice))
	}
	return nil
}

// stageFirstUser returns the name of the user that it makes, if any. Settings make an
// administrator once for each name, and again if there is none left.
func (c *Catalog) stageFirstUser(o Options, wantsGuest bool) (name string, err error) {
	done, used := c.setups.get(setupKey)
	if !used {
		done = &setup{}
	}
	administrator := definitions.Tags{auth.Administrator}
	switch {
	case o.AdminUser != "" && (!done.hasMade(o.AdminUser) || !c.hasAdministrator()):
		name, done = o.AdminUser, done.with(o.AdminUser)
		_, err = c.stageUser(definitions.User{Name: name, Password: o.AdminPassword, Tags: administrator})
		if err == nil && name != auth.GuestUser && c.hasUser(auth.GuestUser) {
			err = c.stageUserDeletion(auth.GuestUser)
		}
	case wantsGuest:
		name = auth.GuestUser
		_, err = c.users.put(&user{Name: name, Tags: administrator, password: auth.GuestHash()})
	}
	if err == nil {
		_, err = c.setups.put(done)
	}
	return name, err
}

func (c *Catalog) hasAdministrator() bool {
	for _, account := range c.accounts {
		if account.HasTag(auth.Administrator) {
			return true
		}
	}
	return false
}

// admitEverywhere gives a user all rights in each vhost where they have none.
func (c *Catalog) admitEverywhere(name string, in *importer) error {
	if name == "" {
		return nil
	}
	vhosts := slices.Collect(maps.Keys(in.plans))
	for _, v := range c.vhosts.All() {
		vhosts = append(vhosts, v.Name())
	}
	for _, vhost := range vhosts {
		if _, has := c.permissions.latest(permissionKey(name, vhost)); has {
			continue
		}
		if _, err := c.permissions.put(fullPermission(name, vhost)); err != nil {
			return err
		}
	}
	return nil
}
