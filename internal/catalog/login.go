package catalog

import (
	"context"
	"net/netip"

	"github.com/sluicemq/sluice/internal/auth"
)

var noPassword auth.Password

// Login returns the account of a user who gave the right password, or one of the
// refusals of package auth. It is cheap but for a user's first login, and for a
// wrong password. Guest needs local.
func (c *Catalog) Login(ctx context.Context, name, password string, from netip.Addr, local bool) (*auth.Account, error) {
	if name == auth.GuestUser && !local {
		return nil, auth.ErrRemoteGuest
	}
	_, stored := c.credentials(name)
	if err := c.verifier.Verify(ctx, stored, password, from); err != nil {
		return nil, err
	}
	// The password may have changed while this login waited for its turn.
	account, current := c.credentials(name)
	if current.Hash() != stored.Hash() {
		return nil, auth.ErrBadLogin
	}
	return account, nil
}

// LoginExternal returns the account of a user whom a certificate has vouched for.
func (c *Catalog) LoginExternal(name string, local bool) (*auth.Account, error) {
	if name == auth.GuestUser && !local {
		return nil, auth.ErrRemoteGuest
	}
	if account, _ := c.credentials(name); account != nil {
		return account, nil
	}
	return nil, auth.ErrBadLogin
}

func (c *Catalog) credentials(name string) (*auth.Account, *auth.Password) {
	c.mu.RLock()
	defer c.mu.RUnlock()
	if u, exists := c.users.get(userKey(name)); exists {
		return c.accounts[name], u.password
	}
	return nil, &noPassword
}
