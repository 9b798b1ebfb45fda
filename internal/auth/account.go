package auth

import (
	"slices"
	"sync/atomic"
)

// The tags that mean something to the broker.
const (
	Administrator = "administrator"
	Monitoring    = "monitoring"
	PolicyMaker   = "policymaker"
	Management    = "management"
	Impersonator  = "impersonator"
)

// The names of a user's limits.
const (
	MaxConnections = "max-connections"
	MaxChannels    = "max-channels"
)

// NoLimit is the value of a limit that is not set.
const NoLimit = -1

// Profile is all that a user may do. Nobody changes one that an Account holds.
type Profile struct {
	Tags        []string
	Limits      map[string]int64
	Permissions map[string]Permission // by vhost
	Topics      map[TopicExchange]Permission
}

// TopicExchange is what a topic permission is about.
type TopicExchange struct{ VHost, Exchange string }

// Account is the live handle of one user: a change shows at once to all who hold
// it. It is safe for concurrent use, and reading takes no lock.
type Account struct {
	name    string
	profile atomic.Pointer[Profile]
}

var deletedProfile = &Profile{}

// NewAccount returns the handle of a user.
func NewAccount(name string, profile Profile) *Account {
	a := &Account{name: name}
	a.Update(profile)
	return a
}

// Update replaces all that the user may do.
func (a *Account) Update(profile Profile) { a.profile.Store(&profile) }

// Delete takes every right away. A later user of the same name has another Account.
func (a *Account) Delete() { a.profile.Store(deletedProfile) }

// Deleted reports whether the user is gone.
func (a *Account) Deleted() bool { return a.profile.Load() == deletedProfile }

// Name returns the name that the user logs in by.
func (a *Account) Name() string { return a.name }

// Tags returns the user's tags, which the caller must not change.
func (a *Account) Tags() []string { return a.profile.Load().Tags }

// HasTag reports whether the user has that very tag. No tag implies another.
func (a *Account) HasTag(tag string) bool { return slices.Contains(a.Tags(), tag) }

// Limits returns how many connections and channels the user may have in all, or NoLimit.
func (a *Account) Limits() (connections, channels int) {
	p := a.profile.Load()
	return p.limit(MaxConnections), p.limit(MaxChannels)
}

func (p *Profile) limit(name string) int {
	if value, set := p.Limits[name]; set && value >= 0 {
		return int(value)
	}
	return NoLimit
}

// MayEnter reports whether the user has a permission in the vhost, however narrow.
func (a *Account) MayEnter(vhost string) bool {
	_, found := a.profile.Load().Permissions[vhost]
	return found
}

// May reports whether the user has the right to an exchange or a queue. The
// default exchange goes by the name amq.default.
func (a *Account) May(vhost string, right Right, resource string) bool {
	return a.profile.Load().Permissions[vhost][right].Matches(resource)
}

// LimitsTopics reports whether MayUseTopic depends on the key for this exchange.
func (a *Account) LimitsTopics(vhost, exchange string) bool {
	_, limited := a.profile.Load().Topics[TopicExchange{vhost, exchange}]
	return limited
}

// MayUseTopic reports whether the user may publish with (Write) or bind by (Read) a
// key on a topic exchange. Without a topic permission for it, every key is allowed.
func (a *Account) MayUseTopic(vhost string, right Right, exchange string, key []byte) bool {
	permission, limited := a.profile.Load().Topics[TopicExchange{vhost, exchange}]
	return !limited || permission[right].matchesBytes(key)
}
