package auth

import (
	"context"
	"errors"
	"net/netip"
	"runtime"
	"sync"
	"time"
)

// Why a login is refused. None says whether the user exists.
var (
	ErrBadLogin    = errors.New("unknown user or wrong password")
	ErrRemoteGuest = errors.New("user 'guest' can only connect from a loopback address")
	ErrBusy        = errors.New("too many logins are waiting to be checked")
)

const (
	maxSlowHashes = 4 // at once
	maxLoginWait  = 10 * time.Second
)

// Verifier checks passwords. Slow hashes get at most half of the processors, and
// addresses take turns at them, so a flood of bad logins holds up only the first
// logins from its own address. It is safe for concurrent use.
type Verifier struct {
	hashing turnstile

	mu    sync.Mutex
	lines map[netip.Prefix]*line // only those that someone is in
}

// line is the logins of one address, of which one at a time goes on to be hashed.
type line struct {
	head   turnstile
	length int // under Verifier.mu
}

// turnstile lets in as many as its capacity, in the order they came.
type turnstile chan struct{}

func (t turnstile) enter(ctx context.Context) bool {
	select {
	case t <- struct{}{}:
		return true
	case <-ctx.Done():
		return false
	}
}

func (t turnstile) leave() { <-t }

// NewVerifier returns a Verifier suited to this machine.
func NewVerifier() *Verifier {
	return &Verifier{
		hashing: make(turnstile, min(max(runtime.GOMAXPROCS(0)/2, 1), maxSlowHashes)),
		lines:   map[netip.Prefix]*line{},
	}
}

// Verify returns nil, ErrBadLogin or ErrBusy. For a user who does not exist, pass
// the zero Password.
func (v *Verifier) Verify(ctx context.Context, p *Password, plain string, from netip.Addr) error {
	if p.matchesQuickly(plain) {
		return nil
	}
	ctx, cancel := context.WithTimeout(ctx, maxLoginWait)
	defer cancel()
	origin := OriginOf(from)
	l := v.join(origin)
	defer v.part(origin, l)
	if !l.head.enter(ctx) {
		return ErrBusy
	}
	defer l.head.leave()
	// Of a pool of connections that open together, only the first needs the hash.
	if p.matchesQuickly(plain) {
		return nil
	}
	if !v.hashing.enter(ctx) {
		return ErrBusy
	}
	defer v.hashing.leave()
	if !p.matchesSlowly(plain) {
		return ErrBadLogin
	}
	return nil
}

// OriginOf takes an IPv6 network as one, as a single host may have all of it.
func OriginOf(from netip.Addr) netip.Prefix {
	from = from.Unmap().WithZone("")
	return netip.PrefixFrom(from, min(from.BitLen(), 64)).Masked()
}

func (v *Verifier) join(origin netip.Prefix) *line {
	v.mu.Lock()
	defer v.mu.Unlock()
	l := v.lines[origin]
	if l == nil {
		l = &line{head: make(turnstile, 1)}
		v.lines[origin] = l
	}
	l.length++
	return l
}

func (v *Verifier) part(origin netip.Prefix, l *line) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if l.length--; l.length == 0 {
		delete(v.lines, origin)
	}
}
