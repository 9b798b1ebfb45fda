package auth

import (
	"crypto/hmac"
	"crypto/md5"
	"crypto/rand"
	"crypto/sha256"
	"crypto/sha512"
	"crypto/subtle"
	"encoding/base64"
	"errors"
	"fmt"
	"hash"
	"slices"
	"strings"
	"sync/atomic"

	"golang.org/x/crypto/argon2"
	"golang.org/x/crypto/bcrypt"
)

// The algorithms, as a definitions file names them.
const (
	Argon2id = "sluice_password_hashing_argon2id"
	SHA256   = "rabbit_password_hashing_sha256"
	SHA512   = "rabbit_password_hashing_sha512"
	MD5      = "rabbit_password_hashing_md5"
	Bcrypt   = "lavinmq_bcrypt"
)

// An Argon2id hash is the base64 of
//
//	MEBIBYTES PASSES SALT KEY    of 1, 1, 16 and 32 octets
//
// and not the usual string with dollar signs, as RabbitMQ refuses a whole file for
// one hash that is not base64.
const (
	// Of the settings that OWASP rates as equal, the one that takes least memory.
	argonMebibytes, argonPasses = 7, 5

	argonSaltBytes, argonKeyBytes = 16, 32
	rabbitSaltBytes               = 4

	// An imported hash must not let one login take seconds, or the broker's memory.
	maxArgonMebibytes, maxArgonPasses = 32, 16
	maxBcryptCost                     = 13
	maxHashBytes                      = 256
)

// ErrUnknownAlgorithm is the refusal of a hash that may be sound, but that Sluice cannot verify.
var ErrUnknownAlgorithm = errors.New("the hashing algorithm is not supported")

// digests are the algorithms whose hash is the base64 of SALT DIGEST(SALT PASSWORD).
var digests = map[string]func() hash.Hash{SHA256: sha256.New, SHA512: sha512.New, MD5: md5.New}

// Password is what is kept of a user's password. The zero Password matches nothing.
type Password struct {
	algorithm, hash string
	matches         func(plain string) bool

	// verified is the seal of the password once it has matched, so that the slow
	// hash is paid once. A new password is a new Password.
	verified atomic.Pointer[seal]
}

// seal is a MAC under a key that only this process has.
type seal [sha256.Size]byte

var sealKey = randomBytes(32)

func randomBytes(count int) []byte {
	random := make([]byte, count)
	_, _ = rand.Read(random) // never fails
	return random
}

// HashPassword takes tens of milliseconds. An empty password allows no login.
func HashPassword(plain string) *Password {
	if plain == "" {
		return &Password{}
	}
	settings := append([]byte{argonMebibytes, argonPasses}, randomBytes(argonSaltBytes)...)
	p := argonPassword(append(settings, argonKey(settings, plain)...))
	p.verified.Store(p.seal(plain))
	return p
}

// GuestHash returns a fast hash of guest's password, which is no secret to protect.
func GuestHash() *Password {
	salt := randomBytes(rabbitSaltBytes)
	return digestPassword(SHA256, append(salt, digest(SHA256, salt, GuestPassword)...))
}

// ParsePassword reads an exported hash. With no algorithm it goes by the form of
// the hash. Its errors never hold the hash.
func ParsePassword(algorithm, text string) (*Password, error) {
	if text == "" {
		return &Password{}, nil
	}
	if len(text) > maxHashBytes {
		return nil, fmt.Errorf("the password hash is longer than %d bytes", maxHashBytes)
	}
	raw, notBase64 := base64.StdEncoding.DecodeString(withoutCryptPrefix(text))
	switch algorithm = fullName(algorithm, text, len(raw)); {
	case algorithm == Bcrypt:
		return parseBcrypt(text)
	case algorithm != Argon2id && digests[algorithm] == nil:
		return nil, fmt.Errorf("%w: %.60q", ErrUnknownAlgorithm, algorithm)
	case notBase64 != nil:
		return nil, errors.New("the password hash is not base64")
	case algorithm == Argon2id:
		return parseArgon(raw)
	case len(raw) < digests[algorithm]().Size():
		return nil, fmt.Errorf("the password hash is too short for %s", algorithm)
	}
	return digestPassword(algorithm, raw), nil
}

// withoutCryptPrefix drops what early versions of LavinMQ put before a digest.
func withoutCryptPrefix(text string) string {
	if len(text) > 3 && slices.Contains([]string{"$1$", "$5$", "$6$"}, text[:3]) {
		return text[3:]
	}
	return text
}

// fullName accepts the short names that LavinMQ does, such as SHA256.
func fullName(algorithm, text string, rawBytes int) string {
	for _, full := range []string{SHA256, SHA512, MD5, Bcrypt} {
		if _, short, _ := strings.CutLast(full, "_"); strings.EqualFold(algorithm, short) {
			return full
		}
	}
	switch {
	case algorithm != "":
		return algorithm
	case strings.HasPrefix(text, "$2"):
		return Bcrypt
	case rawBytes == rabbitSaltBytes+md5.Size:
		return MD5
	case rawBytes == rabbitSaltBytes+sha512.Size:
		return SHA512
	case rawBytes == 2+argonSaltBytes+argonKeyBytes:
		return Argon2id
	}
	return SHA256
}

func parseBcrypt(text string) (*Password, error) {
	cost, err := bcrypt.Cost([]byte(text))
	if err != nil {
		return nil, errors.New("the password hash is not one of bcrypt's")
	}
	if cost > maxBcryptCost {
		return nil, fmt.Errorf("the password hash has a cost of %d, and the limit is %d", cost, maxBcryptCost)
	}
	return &Password{algorithm: Bcrypt, hash: text, matches: func(plain string) bool {
		return bcrypt.CompareHashAndPassword([]byte(text), []byte(plain)) == nil
	}}, nil
}

func parseArgon(raw []byte) (*Password, error) {
	if len(raw) != 2+argonSaltBytes+argonKeyBytes {
		return nil, fmt.Errorf("the password hash has the wrong length for %s", Argon2id)
	}
	if raw[0] < 1 || raw[0] > maxArgonMebibytes || raw[1] < 1 || raw[1] > maxArgonPasses {
		return nil, fmt.Errorf("the password hash must take 1 to %d MiB and 1 to %d passes", maxArgonMebibytes, maxArgonPasses)
	}
	return argonPassword(raw), nil
}

func argonPassword(raw []byte) *Password {
	return keyedPassword(Argon2id, raw, argonKeyBytes, argonKey)
}

func argonKey(settings []byte, plain string) []byte {
	return argon2.IDKey([]byte(plain), settings[2:], uint32(settings[1]), uint32(settings[0])<<10, 1, argonKeyBytes)
}

func digestPassword(algorithm string, raw []byte) *Password {
	return keyedPassword(algorithm, raw, digests[algorithm]().Size(), func(salt []byte, plain string) []byte {
		return digest(algorithm, salt, plain)
	})
}

func digest(algorithm string, salt []byte, plain string) []byte {
	h := digests[algorithm]()
	h.Write(salt)
	h.Write([]byte(plain))
	return h.Sum(nil)
}

// keyedPassword is a hash that ends in a key, which derive makes from the rest of it.
func keyedPassword(algorithm string, raw []byte, keyBytes int, derive func(rest []byte, plain string) []byte) *Password {
	rest, key := raw[:len(raw)-keyBytes], raw[len(raw)-keyBytes:]
	return &Password{algorithm: algorithm, hash: base64.StdEncoding.EncodeToString(raw), matches: func(plain string) bool {
		return subtle.ConstantTimeCompare(derive(rest, plain), key) == 1
	}}
}

// Hash returns what ParsePassword reads, or "" if there is no password.
func (p *Password) Hash() string { return p.hash }

// Algorithm returns the name that goes with Hash.
func (p *Password) Algorithm() string {
	if p.hash == "" {
		return SHA256 // RabbitMQ names its default, too
	}
	return p.algorithm
}

// Replace returns p itself if it is already a slow hash of plain, so that setting
// the same password again changes nothing. Otherwise it hashes plain.
func (p *Password) Replace(plain string) *Password {
	if p.algorithm == Argon2id && (p.remembers(plain) || p.matches(plain)) {
		return p
	}
	return HashPassword(plain)
}

func (p *Password) seal(plain string) *seal {
	mac := hmac.New(sha256.New, sealKey)
	mac.Write([]byte(p.hash))
	mac.Write([]byte(plain))
	return (*seal)(mac.Sum(nil))
}

func (p *Password) remembers(plain string) bool {
	offered, verified := p.seal(plain), p.verified.Load()
	return verified != nil && hmac.Equal(offered[:], verified[:])
}

// matchesQuickly says yes if it can without a slow hash.
func (p *Password) matchesQuickly(plain string) bool {
	if plain == "" {
		return false
	}
	if digests[p.algorithm] != nil {
		return p.matches(plain)
	}
	return p.remembers(plain)
}

// matchesSlowly takes at least one Argon2id hash to say no, whatever p is, so the
// time does not tell whether there is such a user.
func (p *Password) matchesSlowly(plain string) bool {
	if plain != "" && p.matches != nil && p.matches(plain) {
		p.verified.Store(p.seal(plain))
		return true
	}
	if plain == "" || p.algorithm != Argon2id {
		HashPassword("a decoy")
	}
	return false
}
