package auth

import (
	"crypto/sha256"
	"errors"
	"net/netip"
	"slices"
	"sync"
	"testing"
	"testing/synctest"
)

var here, there = netip.MustParseAddr("192.0.2.1"), netip.MustParseAddr("192.0.2.2")

// slowPassword is "right", and calls hashing in place of a slow hash.
func slowPassword(hashing func(plain string)) *Password {
	return &Password{algorithm: Argon2id, hash: "hash", matches: func(plain string) bool {
		hashing(plain)
		return plain == "right"
	}}
}

func TestAnEmptyPasswordOrHashNeverLogsIn(t *testing.T) {
	ofNothing := sha256.Sum256([]byte("salt"))
	for _, p := range []*Password{{}, HashPassword(""), digestPassword(SHA256, append([]byte("salt"), ofNothing[:]...))} {
		for _, plain := range []string{"", "a decoy"} {
			if err := NewVerifier().Verify(t.Context(), p, plain, here); !errors.Is(err, ErrBadLogin) {
				t.Errorf("hash %q, password %q: got %v", p.Hash(), plain, err)
			}
		}
	}
}

func TestLoginsThatComeTogetherShareOneSlowHash(t *testing.T) {
	hashes := 0
	v, p := NewVerifier(), slowPassword(func(string) { hashes++ })
	var logins sync.WaitGroup
	for range 50 {
		logins.Go(func() {
			if err := v.Verify(t.Context(), p, "right", here); err != nil {
				t.Error(err)
			}
		})
	}
	logins.Wait()
	if err := v.Verify(t.Context(), p, "wrong", here); !errors.Is(err, ErrBadLogin) || hashes != 2 || len(v.lines) > 0 {
		t.Errorf("got %v after %d hashes, with %d lines left", err, hashes, len(v.lines))
	}
}

func TestAFloodHoldsUpOnlyItsOwnAddress(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := NewVerifier()
		v.hashing = make(turnstile, 1)
		known := slowPassword(func(string) {})
		known.matchesSlowly("right")
		var order []string
		release := make(chan struct{})
		p := slowPassword(func(plain string) {
			<-release
			order = append(order, plain)
		})
		var logins sync.WaitGroup
		for range 20 {
			logins.Go(func() { _ = v.Verify(t.Context(), p, "wrong", here) })
		}
		synctest.Wait()
		if err := v.Verify(t.Context(), known, "right", here); err != nil {
			t.Errorf("a verified user: %v", err)
		}
		logins.Go(func() { _ = v.Verify(t.Context(), p, "right", there) })
		synctest.Wait()
		close(release)
		logins.Wait()
		if turn := slices.Index(order, "right"); turn != 1 {
			t.Errorf("the other address had turn %d", turn)
		}
	})
}

func TestEveryRefusalWaitsForASlowHash(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		v := NewVerifier()
		v.hashing = make(turnstile) // never has room
		for _, p := range []*Password{{}, GuestHash(), slowPassword(nil)} {
			if err := v.Verify(t.Context(), p, "wrong", here); !errors.Is(err, ErrBusy) {
				t.Errorf("%s: got %v", p.Algorithm(), err)
			}
		}
	})
}

func BenchmarkVerify(b *testing.B) {
	v, p := NewVerifier(), HashPassword("right")
	for _, c := range []struct {
		name, plain string
		stored      *Password
	}{{"remembered", "right", p}, {"wrong", "wrong", p}, {"wrong-imported", "wrong", GuestHash()}, {"unknown-user", "wrong", &Password{}}} {
		b.Run(c.name, func(b *testing.B) {
			for b.Loop() {
				_ = v.Verify(b.Context(), c.stored, c.plain, here)
			}
		})
	}
}
