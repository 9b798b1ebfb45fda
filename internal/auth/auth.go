// Package auth checks passwords, and says what a user may do.
package auth

// The user that a new broker has. Its password is no secret, so it works from
// loopback only.
const (
	GuestUser     = "guest"
	GuestPassword = "guest"
)
