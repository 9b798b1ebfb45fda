// Package auth decides who may log in.
package auth

import (
	"crypto/subtle"
	"net/netip"
)

// The one user. Its password is no secret, so it works from loopback only.
const (
	GuestUser     = "guest"
	GuestPassword = "guest"
)

// Check returns nil if user may log in with that password from that address.
func Check(user, password string, from netip.Addr) error {
	if subtle.ConstantTimeCompare([]byte(password), []byte(GuestPassword)) != 1 || user != GuestUser {
		return ErrBadLogin
	}
	if !from.IsLoopback() {
		return ErrRemoteGuest
	}
	return nil
}
