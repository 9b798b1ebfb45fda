package auth_test

import (
	"net/netip"
	"testing"

	"github.com/sluicemq/sluice/internal/auth"
)

func TestGuestLogsInFromLoopbackOnly(t *testing.T) {
	for _, tc := range []struct {
		user, password, from string
		allowed              bool
	}{
		{"guest", "guest", "127.0.0.1", true},
		{"guest", "guest", "::1", true},
		{"guest", "guest", "::ffff:127.0.0.1", true},
		{"guest", "guest", "192.0.2.1", false},
		{"guest", "guest", "::ffff:192.0.2.1", false},
		{"guest", "wrong", "127.0.0.1", false},
		{"other", "guest", "127.0.0.1", false},
	} {
		if err := auth.Check(tc.user, tc.password, netip.MustParseAddr(tc.from)); (err == nil) != tc.allowed {
			t.Errorf("%s/%s from %s: %v", tc.user, tc.password, tc.from, err)
		}
	}
}
