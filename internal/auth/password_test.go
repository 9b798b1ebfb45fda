package auth

import (
	"crypto/md5"
	"crypto/sha256"
	"crypto/sha512"
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"golang.org/x/crypto/bcrypt"
)

func encoded(salt string, rest []byte) string {
	return base64.StdEncoding.EncodeToString(append([]byte(salt), rest...))
}

func TestExportedHashesVerify(t *testing.T) {
	const salt, plain = "salt", "pässword"
	bySHA256, bySHA512, byMD5 := sha256.Sum256([]byte(salt+plain)), sha512.Sum512([]byte(salt+plain)), md5.Sum([]byte(salt+plain))
	byBcrypt, err := bcrypt.GenerateFromPassword([]byte(plain), bcrypt.MinCost)
	if err != nil {
		t.Fatal(err)
	}
	for algorithm, hash := range map[string]string{
		SHA256: encoded(salt, bySHA256[:]), SHA512: encoded(salt, bySHA512[:]), MD5: encoded(salt, byMD5[:]),
		Bcrypt: string(byBcrypt), Argon2id: HashPassword(plain).Hash(),
	} {
		for _, named := range []string{algorithm, ""} {
			p, err := ParsePassword(named, hash)
			if err != nil || p.Algorithm() != algorithm || p.Hash() != hash {
				t.Fatalf("%s named %q: got %v, %v", algorithm, named, p, err)
			}
			if !p.matches(plain) || p.matches(plain+"!") {
				t.Errorf("%s named %q does not tell the password from another", algorithm, named)
			}
		}
	}
	if p, err := ParsePassword("SHA256", "$5$"+encoded(salt, bySHA256[:])); err != nil || !p.matchesQuickly(plain) {
		t.Errorf("an early LavinMQ hash does not verify: %v", err)
	}
}

func TestHashesMadeElsewhereVerify(t *testing.T) {
	for algorithm, hash := range map[string]string{
		SHA256:   "BQ4YsrFmM1DnzCCNDppc7hRvFo/8DKIC2bMN9ptyJkyJups9",                     // by RabbitMQ 4.2.5
		Argon2id: "BwVvOnQnp5LmZTV1oqF1dMpVEnGYRdHY7mr8xNRAwDPOTcXYi6TZDP//kNmUchpiZeA=", // pins the stored form
	} {
		if p, err := ParsePassword(algorithm, hash); err != nil || !p.matches("pw") {
			t.Errorf("%s does not verify: %v", algorithm, err)
		}
	}
}

func TestUnusableHashesAreRefusedWithoutBeingQuoted(t *testing.T) {
	rest := make([]byte, argonSaltBytes+argonKeyBytes)
	for _, c := range []struct{ algorithm, hash, want string }{
		{SHA256, "not base64!", "not base64"},
		{SHA512, encoded("salt", make([]byte, 32)), "too short"},
		{SHA256, strings.Repeat("A", 1000), "longer than"},
		{Bcrypt, "$2a$31$" + strings.Repeat("a", 53), "cost of 31"},
		{Bcrypt, "$2a$04$short", "not one of bcrypt's"},
		{Argon2id, encoded("\xff\x01", rest), "1 to 32 MiB"},
		{Argon2id, encoded("\x07\xff", rest), "1 to 16 passes"},
		{Argon2id, encoded("\x00\x00", rest), "1 to 32 MiB"},
		{Argon2id, encoded("\x07\x05", nil), "wrong length"},
	} {
		_, err := ParsePassword(c.algorithm, c.hash)
		if err == nil || !strings.Contains(err.Error(), c.want) || strings.Contains(err.Error(), c.hash) {
			t.Errorf("%s %s: got %v, want %q", c.algorithm, c.hash, err, c.want)
		}
	}
	if _, err := ParsePassword("rot13", "AAAA"); !errors.Is(err, ErrUnknownAlgorithm) {
		t.Errorf("an unknown algorithm: got %v", err)
	}
}

func TestReplaceKeepsOnlyASlowHashOfTheSamePassword(t *testing.T) {
	p := HashPassword("one")
	if p.Replace("one") != p {
		t.Error("the same password got a new hash")
	}
	if other := p.Replace("two"); !other.matchesQuickly("two") || other.matchesQuickly("one") {
		t.Error("the old password outlives a new one")
	}
	if got := GuestHash().Replace(GuestPassword).Algorithm(); got != Argon2id {
		t.Errorf("a fast hash was replaced by %s", got)
	}
}
